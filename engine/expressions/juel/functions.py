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


def _task(context: Context) -> dict[str, Any]:
    if not isinstance(task := _lookup(context, "task", None), dict):
        raise ExpressionError("there is no task here")
    return task


def _getter(name: str) -> Method:
    return lambda context: _task(context).get(name)


def _setter(name: str) -> Method:
    def change(context: Context, value: Any) -> None:
        if "eventName" not in (task := _task(context)):
            raise ExpressionError("only a task listener can change a task")
        context.assign("task", task | {name: value})

    return change


def _lister(name: str, *, adds: bool) -> Method:
    def change(context: Context, given: Any) -> None:
        named = given if isinstance(given, list) else [given]
        others = [each for each in _task(context).get(name) or () if each not in named]
        _setter(name)(context, others + named if adds else others)

    return change


_SETTABLE = ("assignee", "priority", "dueDate", "followUpDate", "name", "description")
TASK_PROPERTIES = (*_SETTABLE, "id", "eventName", "taskDefinitionKey", "processInstanceId")
TASK: dict[str, Method] = {
    **{f"get{name[0].upper()}{name[1:]}": _getter(name) for name in TASK_PROPERTIES},
    **{f"set{name[0].upper()}{name[1:]}": _setter(name) for name in _SETTABLE},
    **{
        f"{verb}Candidate{kind}{plural}": _lister(f"candidate{kind}s", adds=verb == "add")
        for kind in ("User", "Group")
        for verb, plural in (("add", ""), ("add", "s"), ("delete", ""))
    },
}
"""The methods of a listener's `task`, which is a map of its settings. JavaScript has them too."""
