"""Runs any command on behalf of a caller, who may be limited or need a second lead."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from amends.engine.actors import NO_LIMITS, THE_ENGINE, Actor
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


class _OnBehalf(Wrapper[R], frozen=True):
    caller: Actor

    def prepare(self, batch: Batch) -> Callable[[], R]:
        action = self._as_caller(batch, partial(self.command.prepare, batch))
        return partial(self._as_caller, batch, action)

    def _as_caller(self, batch: Batch, action: Callable[[], Any]) -> Any:
        batch.caller = self.caller
        try:
            return action()
        finally:
            batch.caller = THE_ENGINE


def on_behalf_of(caller: Actor, command: Command[R]) -> Command[R]:
    """The command is refused if it would start or touch a case, or a job, outside their limits."""
    is_plain = caller.limits == NO_LIMITS and caller.four_eyes is None
    return command if is_plain else _OnBehalf(command, caller)
