"""Whether the work that nobody watches gets done: timers, and the jobs of each topic."""

from datetime import datetime, timedelta

from msgspec import Struct

from amends.engine.background.scheduler import BEAT_SECONDS
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.transactions.reader import Reader
from amends.models.db.database import Database
from amends.models.work import heartbeat, overview, topics
from amends.webapp.accounts import User
from amends.webapp.visibility import visible_processes

STOPPED_AFTER = timedelta(seconds=3 * BEAT_SECONDS)
UNSERVED_AFTER = timedelta(minutes=2)


class BackgroundState(Struct):
    runs: bool
    last_seen: datetime | None


class Pause(Struct):
    paused_at: datetime
    paused_by: str | None
    reason: str


class Topic(Struct):
    topic: str
    waiting: int = 0
    running: int = 0
    failed: int = 0
    pause: Pause | None = None
    unserved_since: datetime | None = None
    """Set if a job has been on offer for some time, and no worker holds any."""


def background_state(database: Database) -> BackgroundState:
    with database.read() as connection:
        last_seen, now = heartbeat.last(connection)
    return BackgroundState(last_seen is not None and now - last_seen < STOPPED_AFTER, last_seen)


def topic_states(reader: Reader, user: User) -> list[Topic]:
    """Those that need a look come first."""
    connection = reader.connection
    states = {
        element.topic.source: Topic(element.topic.source)
        for row in visible_processes(reader, user)
        for element in reader.version(row.id).elements.values()
        if isinstance(element, JobTask) and element.topic.is_literal
    }
    at_work = overview.topics_at_work(connection)
    for row in overview.job_counts(connection, user.processes):
        state = states[row.topic] = Topic(row.topic, row.waiting, row.running, row.failed)
        if row.waiting and reader.now - row.available_since >= UNSERVED_AFTER:
            state.unserved_since = None if row.topic in at_work else row.available_since
    for row in topics.paused(connection):
        if row.topic in states or user.processes is None:
            state = states.setdefault(row.topic, Topic(row.topic))
            state.pause = Pause(row.paused_at, row.paused_by, row.reason)
            state.unserved_since = None
    return sorted(states.values(), key=lambda s: (not s.unserved_since, not s.pause, s.topic))
