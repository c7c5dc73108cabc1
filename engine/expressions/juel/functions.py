"""JUEL's functions and the methods of `execution`. Each takes the context first."""

from datetime import UTC
from typing import Any

import msgspec

from amends.engine.expressions.base import Context, ExpressionError
from amends.engine.expressions.juel import dates
from amends.engine.expressions.juel.methods import Method
from amends.engine.expressions.values import describe, parse_decimal, to_text

_DECODER = msgspec.json.Decoder(float_hook=parse_decimal)
_MISSING = object()


def _now(context: Context) -> str:
    return dates.write(context.now.astimezone(UTC))


def _json(_: Context, value: Any) -> Any:
    try:
        return _DECODER.decode(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ExpressionError(f"{describe(value)} is not JSON: {error}") from None


def _lookup(context: Context, name: Any, default: Any) -> Any:
    try:
        return context.lookup(to_text(name))
    except KeyError:
        return default


def _name(value: Any) -> str:
    if name := to_text(value):
        return name
    raise ExpressionError("a variable needs a name")


FUNCTIONS: dict[str, Method] = {"now": _now, "dateTime": _now, "S": _json, "JSON": _json}

EXECUTION: dict[str, Method] = {
    **dict.fromkeys(
        ("getVariable", "getVariableLocal"), lambda context, name: _lookup(context, name, None)
    ),
    "hasVariable": lambda context, name: _lookup(context, name, _MISSING) is not _MISSING,
    "getVariables": lambda context: {name: context.lookup(name) for name in context.names()},
    "setVariable": lambda context, name, value: context.assign(_name(name), value),
    "setVariableLocal": lambda context, name, value: context.assign_local(_name(name), value),
    "getBusinessKey": lambda context: context.business_key,
    "getProcessBusinessKey": lambda context: context.business_key,
    "getProcessInstanceId": lambda context: context.case_id,
}
