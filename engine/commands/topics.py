"""Pausing a topic, and resuming it."""

from collections.abc import Callable

from amends.engine.actors import Limits
from amends.engine.commands.base import Command, required_reason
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
            topics.pause(
                batch.connection, batch.database.dialect, topic, batch.now, self.by, reason
            )
            batch.paused_topics.add(topic)

        return apply


class ResumeTopic(Command[None], frozen=True):
    topic: str

    def prepare(self, batch: Batch) -> Callable[[], None]:
        topic = checked_name("A topic", self.topic)
        _check_may_steer(batch.caller.limits, topic)

        def apply() -> None:
            topics.resume(batch.connection, topic)
            batch.paused_topics.discard(topic)
            batch.news.any_topic = True

        return apply
