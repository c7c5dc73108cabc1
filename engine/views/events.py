"""The event feed, within the caller's limit."""

from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.feed import MAX_PAGE, Disclosure, EventPage, read_events

__all__ = ["MAX_PAGE", "Disclosure", "EventPage", "read"]


@needs(Permission.OVERSEE)
def read(door: Door, after: str | None, limit: int, disclosure: Disclosure) -> EventPage:
    page = read_events(door.engine, after, limit, disclosure)
    page.events = [each for each in page.events if door.by.limits.has_process(each.data.process)]
    return page
