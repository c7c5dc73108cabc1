"""The built-in functions of DMN 1.5, and those that Camunda adds."""

from amends.engine.expressions.feel.functions import (
    contexts,
    conversions,
    lists,
    numbers,
    ranges,
    strings,
    times,
)
from amends.engine.expressions.feel.functions.signatures import functions_of

FUNCTIONS = functions_of(
    contexts.DEFINED
    | conversions.DEFINED
    | lists.DEFINED
    | numbers.DEFINED
    | ranges.DEFINED
    | strings.DEFINED
    | times.DEFINED
)
UNSTEADY = frozenset(("now", "today", "random number", "uuid", "assert"))
"""Those that cannot be worked out ahead of an evaluation."""
