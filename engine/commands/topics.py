"""Pausing a topic and resuming it, and saying whether its jobs may be repeated."""

from collections.abc import Callable

from amends.engine.actors import Limits
from amends.engine.commands.base import Command, checked_reason, required_reason
from amends.engine.errors import Conflict, Phrase
from amends.engine.runtime.names import checked_name
from amends.engine.transactions.batch import Batch
from amends.models.work import topics


def _check_may_steer(limits: Limits, topic: str) -> None:
    limits.check_topic(topic)
    limits.check_all_processes()


class PauseTopic(Command[None], frozen=True):
    topic: str
    reason: str
    by: str | None = None

    def prepare(self, batch: Batch) -> Callable[[], None]:
        topic, reason = checked_name("A topic", self.topic), required_reason(self.reason)
        _check_may_steer(batch.caller.limits, topic)

        def apply() -> None:
            if not _is_paused(batch, topic):
                topics.note(batch.connection, topic, "paused", batch.now, self.by, reason)
            topics.pause(
                batch.connection, batch.database.dialect, topic, batch.now, self.by, reason
            )
            batch.paused_topics.add(topic)

        return apply


class ResumeTopic(Command[None], frozen=True):
    topic: str
    reason: str | None = None
    by: str | None = None

    def prepare(self, batch: Batch) -> Callable[[], None]:
        topic, reason = checked_name("A topic", self.topic), checked_reason(self.reason)
        _check_may_steer(batch.caller.limits, topic)

        def apply() -> None:
            if _is_paused(batch, topic):
                topics.note(batch.connection, topic, "resumed", batch.now, self.by, reason)
            topics.resume(batch.connection, topic)
            batch.paused_topics.discard(topic)
            batch.news.any_topic = True

        return apply


class DeclareTopic(Command[None], frozen=True):
    topic: str
    is_safe: bool
    reason: str
    by: str | None = None

    def prepare(self, batch: Batch) -> Callable[[], None]:
        topic, reason = checked_name("A topic", self.topic), required_reason(self.reason)
        _check_may_steer(batch.caller.limits, topic)

        def apply() -> None:
            batch.database.dialect.lock(batch.connection, "topic changes")
            if batch.is_declared_safe(topic) != self.is_safe:
                change = topics.DECLARED_SAFE if self.is_safe else topics.WITHDRAWN
                topics.note(batch.connection, topic, change, batch.now, self.by, reason)
            elif not self.is_safe:
                raise Conflict(Phrase("%(topic)s is not declared safe to repeat.", topic=topic))

        return apply


def _is_paused(batch: Batch, topic: str) -> bool:
    """Locks first, so that two leads at once leave one record."""
    batch.database.dialect.lock(batch.connection, "topic changes")
    return any(row.topic == topic for row in topics.paused(batch.connection))
