"""Remembers the types that a client gave its variables, so that the next one gets them back."""

from collections.abc import Callable
from typing import TypeVar

from amends.engine.commands.callers import Wrapper
from amends.engine.runtime.values import Types
from amends.engine.transactions.batch import Batch

R = TypeVar("R")


class WithTypes(Wrapper[R], frozen=True):
    """Notes them in each case that the command changes."""

    types: Types

    def prepare(self, batch: Batch) -> Callable[[], R]:
        action = self.command.prepare(batch)

        def apply() -> R:
            before = {case.id: case.changes for case in batch.cases.values()}
            result = action()
            for case in batch.cases.values() if result is not False else ():
                if case.changes != before.get(case.id, 0):
                    merged = {**case.types, **self.types}
                    case.types = {name: stated for name, stated in merged.items() if stated}
            return result

        return apply
