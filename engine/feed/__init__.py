"""Events for other systems: a cursor feed over the history, and webhooks that follow it."""

from amends.engine.feed.cursors import MAX_PAGE, EventPage, read_events
from amends.engine.feed.events import Disclosure, Event, EventData
from amends.engine.runtime.event_types import event_type

__all__ = ["MAX_PAGE", "Disclosure", "Event", "EventData", "EventPage", "event_type", "read_events"]
