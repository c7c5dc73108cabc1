"""What one evaluation of a decision remembers as it goes."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, cast

from amends.engine.expressions.feel.iteration import Evaluator, Scope
from amends.engine.expressions.feel.run import Run, current
from amends.engine.expressions.feel.types import ANY, Misfit, Type

if TYPE_CHECKING:
    from amends.engine.decisions.graph import Element
    from amends.engine.decisions.tables import Table

Row = dict[str, Any]
"""The outputs of one rule, by name."""


class Deciding(Run):
    """The standard goes on with null after a failure. So does this, and keeps the first cause."""

    __slots__ = (
        "absent",
        "failure",
        "inputs",
        "matched",
        "place",
        "qualified",
        "rows",
        "rows_of",
        "variables",
    )

    def __init__(self, variables: Mapping[str, Any], now: datetime | None) -> None:
        super().__init__(now)
        self.variables = variables
        self.qualified: dict[tuple[str, str], Any] = {}
        """Inputs by namespace and name, as a test case can give those of an imported file."""
        self.inputs: dict[str, Any] = {}
        """The variables that were read."""
        self.absent: list[str] = []
        """Those that were asked for in vain."""
        self.matched: dict[Table, set[int]] = {}
        """The numbers of the rules that matched. Under FIRST, only the first."""
        self.rows: list[Row] = []
        """Of the table that was evaluated last."""
        self.rows_of: dict[Element, list[Row]] = {}
        self.place = ""
        """The name of the decision that is being evaluated."""
        self.failure: str | None = None

    def fail(self, cause: str) -> None:
        self.failure = self.failure or f"'{self.place}' failed: {cause}."

    def read(self, name: str) -> Any:
        """Raises KeyError."""
        try:
            value = self.inputs[name] = self.variables[name]
        except KeyError:
            self.absent.append(name)
            raise
        return value

    def tried(self, evaluator: Evaluator, scope: Scope, what: str) -> tuple[Any, str | None]:
        """The value, and a cause if it rests on a missing variable or is null from a fault."""
        outer, self.fault, self.missing = (self.fault, self.missing), None, None
        value, cause = evaluator(scope), None
        if self.missing:
            cause = f"there is no variable '{self.missing}'"
        elif value is None and self.fault:
            cause = f"{what} has no value, because {self.fault}"
        self.fault, self.missing = outer
        return value, cause

    def explained(self, evaluator: Evaluator, scope: Scope, what: str) -> Any:
        """As `tried`, but such a cause is a failure of the decision."""
        value, cause = self.tried(evaluator, scope, what)
        if cause:
            self.fail(cause)
        return value

    def coerced(self, kind: Type, value: Any, what: str) -> Any:
        try:
            return value if kind is ANY else kind.coerce(value)
        except Misfit as misfit:
            self.fail(f"{what} does not fit its type: {misfit}")
            return None


deciding = cast("Callable[[], Deciding]", current)
