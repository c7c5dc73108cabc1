"""Functions that turn text into numbers, ranges and JSON values, and back."""

import re
from typing import Any

from amends.client.values import checked, decode, encode
from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.feel import operators, temporal
from amends.engine.expressions.feel.functions.signatures import Defined
from amends.engine.expressions.feel.syntax import Node, Parser
from amends.engine.expressions.feel.tokens import Names
from amends.engine.expressions.feel.values import DECIMAL128, Range, as_text, kind_of, to_json

_NUMERAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_LITERALS = {
    "date": temporal.parse_date,
    "time": temporal.parse_time,
    "date and time": temporal.parse_date_time,
    "duration": temporal.parse_duration,
}


def _number(text: str, grouping: str | None = None, point: str | None = None) -> Any:
    if grouping not in (None, " ", ",", ".") or point not in (None, ",", "."):
        raise ValueError("the separators must be a space, a comma or a period")
    if grouping and grouping == point:
        raise ValueError("the two separators must differ")
    plain = text.replace(grouping or "", "").replace(point or ".", ".").strip()
    if not _NUMERAL.fullmatch(plain):
        raise ValueError(f"{text!r:.80} is not a number")
    return DECIMAL128.create_decimal(plain)


def _range(text: str) -> Range:
    try:
        node = Parser(text, Names(_LITERALS), {}).expression()
    except ExpressionError as error:
        raise ValueError(error) from None
    if node.kind == "range":
        start, end = map(_literal, node.parts)
        if kind_of(start) == kind_of(end) and operators.compare(start, "<=", end):
            return Range(start, end, *node.value)
    raise ValueError(f"{text!r:.80} is not a rising range of two literals")


def _literal(node: Node) -> Any:
    match node:
        case Node("constant", value):
            return value
        case Node("negative", _, [Node("constant", value)]):
            return operators.negative(value)
        case Node("call", _, [Node("name", name), Node("constant", str(text))]) if (
            name in _LITERALS
        ):
            return _LITERALS[name](text)
    return None


DEFINED: Defined = {
    "string(from: any)": lambda value: None if value is None else as_text(value),
    "number(from: string, grouping separator?: string|null, decimal separator?: string|null)": (
        _number
    ),
    "number(from: number)": lambda number: number,
    # It only marks a value that an agent is to give.
    "fromAi(value: any, description?: any, type?: any, schema?: any, options?: any)": (
        lambda value, *_: value
    ),
    "range(from: string)": _range,
    "to json(value: any)": lambda value: encode(to_json(value)).decode(),
    "from json(value: string)": lambda text: checked("value", decode(text))[0],
}
