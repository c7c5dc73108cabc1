"""Variables for an expression that is evaluated outside any running step."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from amends.engine.expressions import ExpressionError


@dataclass(frozen=True)
class Standalone:
    """A read-only `Context`: for a start timer, a start condition or a form's default."""

    variables: Mapping[str, Any]
    now: datetime
    business_key: str | None = None
    case_id: str = ""

    def lookup(self, name: str) -> Any:
        return self.variables[name]

    def names(self) -> Iterable[str]:
        return self.variables.keys()

    def assign(self, name: str, value: Any) -> None:
        raise ExpressionError(f"The variable '{name}' cannot be set here.")

    assign_local = assign

    def unassign(self, name: str) -> None:
        self.assign(name, None)
