"""The plain implementations of `Expression`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from amends.engine.expressions.base import Context, ExpressionError

Evaluator = Callable[[Context], Any]


@dataclass(frozen=True, slots=True)
class Compiled:
    source: str
    run: Evaluator = field(repr=False, compare=False)
    is_literal: bool = False
    lacking: tuple[str, ...] = ()
    """The functions and modules that it uses and that are not there, so that it must fail."""

    def evaluate(self, context: Context) -> Any:
        try:
            return self.run(context)
        except RecursionError:
            raise ExpressionError("a value is nested too deeply") from None


@dataclass(frozen=True)
class Constant:
    value: Any
    source = ""
    is_literal = False

    def evaluate(self, context: Context) -> Any:
        return self.value


def literal(text: str) -> Compiled:
    return Compiled(text, lambda _: text, is_literal=True)
