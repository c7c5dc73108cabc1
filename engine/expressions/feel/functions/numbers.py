"""Functions of numbers, and of lists of them."""

import decimal
import random
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from amends.engine.expressions.feel.functions.signatures import Defined
from amends.engine.expressions.feel.operators import NUMBERS, calculate
from amends.engine.expressions.feel.temporal import Months, Span
from amends.engine.expressions.feel.values import DAYS_AND_TIME, YEARS_AND_MONTHS, described
from amends.engine.expressions.feel.values import DECIMAL128 as EXACT

_MODES = ("UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN")


def _rounded(mode: str, given: Any, scale: Any = 0) -> Decimal:
    if not -6111 <= scale <= 6176:
        raise ValueError("the scale must be from -6111 to 6176")
    number, places = Decimal(given), int(scale)
    if number.adjusted() + places >= EXACT.prec - 1 and -int(number.as_tuple().exponent) <= places:
        return number
    return number.quantize(Decimal((0, (1,), -places)), mode, EXACT)


def _rounded_by(number: Any, scale: Any, mode: str) -> Decimal:
    if mode.upper() == "UNNECESSARY" and _rounded(decimal.ROUND_UP, number, scale) == number:
        mode = "UP"
    if mode.upper() not in _MODES:
        raise ValueError(f"the rounding mode must be one of {', '.join(_MODES)}")
    return _rounded(f"ROUND_{mode.upper()}", number, scale)


def _modulo(dividend: Any, divisor: Any) -> Decimal:
    rest = Fraction(dividend) % Fraction(divisor)
    return EXACT.divide(rest.numerator, rest.denominator)


def _log(number: Any) -> Decimal:
    if number <= 0:
        raise ArithmeticError
    return EXACT.ln(number)


def _of_numbers(run: Callable[[list[Any]], Any], if_empty: Any = None) -> Callable[..., Any]:
    def checked(items: list[Any]) -> Any:
        for item in items:
            if type(item) not in NUMBERS:
                raise ValueError(f"{described(item)} is not a number")
        return run(items) if items else if_empty

    return checked


def _total(items: list[Any]) -> Any:
    return reduce(EXACT.add, items)


def _sum(items: list[Any]) -> Any:
    if items and all(type(each) is type(items[0]) in (Months, Span) for each in items):
        return reduce(lambda total, each: calculate(total, "+", each), items)
    return _of_numbers(_total)(items)


def _mean(items: list[Any]) -> Decimal:
    return EXACT.divide(_total(items), len(items))


def _median(items: list[Any]) -> Decimal:
    return _mean(sorted(items)[(len(items) - 1) // 2 : len(items) // 2 + 1])


def _deviation(items: list[Any]) -> Decimal:
    mean = _mean(items)
    gaps = (EXACT.subtract(each, mean) for each in items)
    squares = _total([EXACT.multiply(gap, gap) for gap in gaps])
    return EXACT.sqrt(EXACT.divide(squares, len(items) - 1))


def _modes(items: list[Any]) -> list[Any]:
    counts = Counter(items)
    most = max(counts.values())
    return sorted(number for number, count in counts.items() if count == most)


DEFINED: Defined = {
    "decimal(n: number, scale: number)": partial(_rounded, decimal.ROUND_HALF_EVEN),
    "decimal(n: number, scale: number, mode: string)": _rounded_by,
    "floor(n: number, scale?: number)": partial(_rounded, decimal.ROUND_FLOOR),
    "ceiling(n: number, scale?: number)": partial(_rounded, decimal.ROUND_CEILING),
    "round up(n: number, scale?: number)": partial(_rounded, decimal.ROUND_UP),
    "round down(n: number, scale?: number)": partial(_rounded, decimal.ROUND_DOWN),
    "round half up(n: number, scale?: number)": partial(_rounded, decimal.ROUND_HALF_UP),
    "round half down(n: number, scale?: number)": partial(_rounded, decimal.ROUND_HALF_DOWN),
    "abs(n: number)": EXACT.abs,
    f"abs(n: {YEARS_AND_MONTHS})": lambda length: Months(abs(length.count)),
    f"abs(n: {DAYS_AND_TIME})": lambda length: Span(abs(length.nanos)),
    "modulo(dividend: number, divisor: number)": _modulo,
    "sqrt(number: number)": EXACT.sqrt,
    "log(number: number)": _log,
    "exp(number: number)": EXACT.exp,
    "odd(number: number)": lambda number: Fraction(number) % 2 == 1,
    "even(number: number)": lambda number: Fraction(number) % 2 == 0,
    "random number()": lambda: Decimal(str(random.random())),
    "sum(*list: list)": _sum,
    "product(*list: list)": _of_numbers(partial(reduce, EXACT.multiply)),
    "mean(*list: list)": _of_numbers(_mean),
    "median(*list: list)": _of_numbers(_median),
    "stddev(*list: list)": _of_numbers(_deviation),
    "mode(*list: list)": _of_numbers(_modes, []),
}
