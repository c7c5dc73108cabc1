"""Runs any command for a caller who is limited to some topics or processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from amends.engine.actors import NO_LIMITS, Limits
from amends.engine.commands.base import Command
from amends.engine.transactions.batch import Batch

R = TypeVar("R")


class Wrapper(Command[R], frozen=True):
    command: Command[R]

    @property
    def picks_its_cases(self) -> bool:  # type: ignore[override]
        return self.command.picks_its_cases

    @property
    def is_answer(self) -> bool:  # type: ignore[override]
        return self.command.is_answer


class _Limited(Wrapper[R], frozen=True):
    limits: Limits

    def prepare(self, batch: Batch) -> Callable[[], R]:
        with self._holding(batch):
            action = self.command.prepare(batch)

        def apply() -> R:
            with self._holding(batch):
                return action()

        return apply

    @contextmanager
    def _holding(self, batch: Batch) -> Iterator[None]:
        batch.limits = self.limits
        try:
            yield
        finally:
            batch.limits = NO_LIMITS


def within(limits: Limits, command: Command[R]) -> Command[R]:
    """The command is refused if it would start or touch a case, or a job, outside `limits`."""
    return command if limits == NO_LIMITS else _Limited(command, limits)
