"""Functions of contexts, booleans and null."""

from typing import Any

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.feel.functions.signatures import Defined
from amends.engine.expressions.feel.operators import same
from amends.engine.expressions.feel.run import step
from amends.engine.expressions.feel.temporal import DateTime, Time
from amends.engine.expressions.feel.values import kind_of


def _value_at(context: Any, keys: list[Any]) -> Any:
    for key in keys:
        context = context.get(key) if type(context) is dict and type(key) is str else None
    return context if keys else None


def _put(context: Any, keys: list[Any], value: Any) -> dict[str, Any]:
    if not keys or type(keys[0]) is not str or type(context) is not dict:
        raise ValueError("the keys must be strings that lead through contexts")
    key, *rest = keys
    return {**context, key: _put(context.get(key, {}), rest, value) if rest else value}


def _put_one(context: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    return {**context, key: value}


def _context(entries: list[Any]) -> dict[str, Any]:
    made = {}
    for entry in entries:
        if type(entry) is not dict or type(entry.get("key")) is not str or "value" not in entry:
            raise ValueError("each entry needs a key and a value")
        if entry["key"] in made:
            raise ValueError(f"the key {entry['key']!r:.80} is there twice")
        made[entry["key"]] = entry["value"]
    return made


def _merge(contexts: list[Any]) -> dict[str, Any]:
    if any(type(each) is not dict for each in contexts):
        raise ValueError("only contexts can be merged")
    merged = {}
    for each in contexts:
        step(len(each))
        merged.update(each)
    return merged


def _is(one: Any, other: Any) -> bool:
    """Unlike `=`, it tells the same moment in two zones apart."""
    if type(one) in (Time, DateTime):
        return bool(one == other)
    return kind_of(one) == kind_of(other) and same(one, other)


def _assert(value: Any, condition: Any, cause: str = "the condition is not fulfilled") -> Any:
    if condition is not True:
        raise ExpressionError(f"an assertion failed: {cause:.500}")
    return value


DEFINED: Defined = {
    "not(negand: boolean)": lambda value: not value,
    "is(value1: any, value2: any)": _is,
    "is defined(value: any)": lambda value: value is not None,
    "get or else(value: any, default: any)": lambda value, other: other if value is None else value,
    "assert(value: any, condition: any, cause?: string)": _assert,
    "get value(m: context, key: string)": dict.get,
    "get value(context: context, key: string)": dict.get,
    "get value(context: context, keys: list)": _value_at,
    **{
        f"get entries({name}: context)": lambda context: [
            {"key": key, "value": value} for key, value in context.items()
        ]
        for name in ("m", "context")
    },
    "context(entries: list)": _context,
    "context put(context: context, key: string, value: any)": _put_one,
    "context put(context: context, keys: list, value: any)": _put,
    "put(context: context, key: string, value: any)": _put_one,
    "context merge(*contexts: list)": _merge,
    "put all(*contexts: list)": _merge,
}
