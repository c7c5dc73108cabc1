"""What one evaluation of a decision remembers as it goes."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, cast

from amends.engine.expressions.feel.iteration import Evaluator, Scope
from amends.engine.expressions.feel.run import Run, current
from amends.engine.expressions.feel.types import ANY, Misfit, Type

if TYPE_CHECKING:
    from amends.engine.decisions.tables import Table

Row = dict[str, Any]
"""The outputs of one rule, by name."""


class Deciding(Run):
    """The standard goes on with null after a failure. So does this, and keeps the first cause."""

    __slots__ = ("failure", "inputs", "matched", "place", "rows", "variables")

    def __init__(self, variables: Mapping[str, Any], now: datetime | None) -> None:
        super().__init__(now)
        self.variables = variables
        self.inputs: dict[str, Any] = {}
        """The variables that were read."""
        self.matched: dict[Table, set[int]] = {}
        """The numbers of the rules that matched. Under FIRST, only the first."""
        self.rows: list[Row] = []
        """Of the table that was evaluated last."""
        self.place = ""
        """The name of the decision that is being evaluated."""
        self.failure: str | None = None

    def fail(self, cause: str) -> None:
        self.failure = self.failure or f"'{self.place}' failed: {cause}."

    def read(self, name: str) -> Any:
        """Raises KeyError."""
        value = self.inputs[name] = self.variables[name]
        return value

    def explained(self, evaluator: Evaluator, scope: Scope, what: str) -> Any:
        """Null is a failure where a fault caused it, and so is a missing variable."""
        outer, self.fault = self.fault, None
        value = evaluator(scope)
        if self.missing:
            self.fail(f"there is no variable '{self.missing}'")
        elif value is None and self.fault:
            self.fail(f"{what} has no value, because {self.fault}")
        self.fault = outer
        return value

    def coerced(self, kind: Type, value: Any, what: str) -> Any:
        try:
            return value if kind is ANY else kind.coerce(value)
        except Misfit as misfit:
            self.fail(f"{what} does not fit its type: {misfit}")
            return None


deciding = cast("Callable[[], Deciding]", current)
