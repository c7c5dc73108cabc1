"""What every expression language offers the engine, and what it gets from it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Protocol


class ExpressionError(Exception):
    """An expression cannot be read or evaluated. The message names the cause."""


class UndefinedVariable(ExpressionError):
    """The expression reads a variable that the case does not have."""


class Context(Protocol):
    """The variables that one step sees. Values are JSON, and are never changed in place."""

    @property
    def business_key(self) -> str | None: ...

    @property
    def case_id(self) -> str: ...

    @property
    def now(self) -> datetime: ...

    def lookup(self, name: str) -> Any:
        """The nearest variable of that name; raises KeyError if there is none."""

    def names(self) -> Iterable[str]: ...

    def assign(self, name: str, value: Any) -> None: ...

    def assign_local(self, name: str, value: Any) -> None: ...

    def unassign(self, name: str) -> None: ...


class Expression(Protocol):
    @property
    def source(self) -> str: ...

    @property
    def is_literal(self) -> bool:
        """True for plain text with nothing to evaluate: the value is `source`."""

    def evaluate(self, context: Context) -> Any: ...
