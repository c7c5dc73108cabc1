"""Whether the work that nobody watches gets done: timers, and the jobs of each topic."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from amends.engine.access.principals import Permission
from amends.engine.actors import NO_LIMITS
from amends.engine.door import Door, needs
from amends.engine.expressions import Expression
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.views.incidents import IncidentKey, is_unmarked
from amends.engine.views.rows import Paged, Position, from_row, paged
from amends.models.work import abandoned_threads, heartbeat, incident_groups, overview, topics

STOPPED_AFTER = timedelta(seconds=3 * heartbeat.BEAT_SECONDS)
UNSERVED_AFTER = timedelta(minutes=2)


class BackgroundState(Struct):
    runs: bool
    last_seen: datetime | None


class Pause(Struct):
    paused_at: datetime
    paused_by: str | None
    reason: str


class TopicChange(Struct):
    topic: str
    change: Literal["paused", "resumed", "declared_safe", "safe_withdrawn"]
    at: datetime
    actor: str | None
    reason: str | None


class Topic(Struct):
    topic: str
    waiting: int = 0
    running: int = 0
    failed: int = 0
    available_since: datetime | None = None
    pause: Pause | None = None
    unserved_since: datetime | None = None
    """Set if a job has been on offer for some time, and no worker holds any."""
    abandoned_threads: int = 0
    """Handlers that are past their time-out and still run, on all nodes and workers."""
    declared_safe: TopicChange | None = None
    """Set if its steps may be repeated where their model does not say."""


@needs(Permission.OVERSEE)
def background_state(door: Door) -> BackgroundState:
    with door.reading() as viewer:
        last_seen, now = heartbeat.last(viewer.connection)
    return BackgroundState(last_seen is not None and now - last_seen < STOPPED_AFTER, last_seen)


@needs(Permission.OVERSEE)
def list_topics(door: Door) -> list[Topic]:
    """Those that need a look come first."""
    with door.reading() as viewer:
        connection = viewer.connection
        named = (topic for row in viewer.deployed() for topic in topics_of(viewer.version(row.id)))
        states = {each.source: Topic(each.source) for each in named if each.is_literal}
        at_work = overview.topics_at_work(connection)
        for row in overview.job_counts(connection, viewer.limit):
            state = states[row.topic] = from_row(Topic, row)
            if row.waiting and viewer.now - row.available_since >= UNSERVED_AFTER:
                state.unserved_since = None if row.topic in at_work else row.available_since
        for row in topics.paused(connection):
            if row.topic in states or viewer.limit is None:
                state = states.setdefault(row.topic, Topic(row.topic))
                state.pause, state.unserved_since = from_row(Pause, row), None
        for topic, count in abandoned_threads.by_topic(connection, viewer.now).items():
            if topic in states or viewer.limit is None:
                states.setdefault(topic, Topic(topic)).abandoned_threads = count
        for topic, row in topics.declared_safe(connection).items():
            if topic in states or viewer.limit is None:
                states.setdefault(topic, Topic(topic)).declared_safe = from_row(TopicChange, row)
    theirs = (each for each in states.values() if door.by.limits.has_topic(each.topic))
    return sorted(
        theirs, key=lambda s: (not (s.unserved_since or s.abandoned_threads), not s.pause, s.topic)
    )


@needs(Permission.OVERSEE)
def explained_incidents(door: Door, topic: str) -> list[IncidentKey]:
    """Those that are open only because nobody had said that this topic is safe to repeat."""
    with door.reading() as viewer:
        topic = checked_name("A topic", topic)
        return [
            IncidentKey(row.case_id, row.step, row.number)
            for row in incident_groups.of_unknown_outcome(viewer.connection, topic, viewer.limit)
            if is_unmarked(viewer, row)
        ]


def topics_of(process: Process) -> list[Expression]:
    return [each.topic for each in process.elements.values() if isinstance(each, JobTask)]


@needs(Permission.OVERSEE)
def changes(door: Door, position: Position) -> Paged[TopicChange]:
    """Who has done what to which topic, newest first."""
    only = None if door.by.limits == NO_LIMITS else [each.topic for each in list_topics(door)]
    with door.reading() as viewer:
        page = topics.changes(viewer.connection, only, position)
        return paged(viewer, page, (from_row(TopicChange, row) for row in page.rows))
