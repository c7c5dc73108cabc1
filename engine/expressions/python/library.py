"""What Python may use without an import: the modules and functions that SpiffArena offers."""

import ast
import builtins
import re
import uuid
from collections.abc import Callable
from datetime import UTC, timezone
from datetime import datetime as Moment  # noqa: N812  A parameter has its name.
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Struct

from amends.engine.expressions.base import Context

_MODULES = {
    **{name: f"import {name}" for name in ("decimal", "random", "re", "time")},
    "uuid": "class __Uuid:\n    def uuid4(self):\n        return __uuid4()\nuuid = __Uuid()",
}
_MODULES_LACKING = ("calendar", "dateparser", "pytz")
_IN_THE_PRELUDE = ("datetime", "timedelta", "Decimal")
_METHODS_OF_VALUES = {*dir(str), *dir(list), *dir(dict)}
"""With one of these after it, a name such as `time` is a variable."""


class People(Struct, omit_defaults=True):
    """Who has acted in a case. It is kept only where a model may ask."""

    initiator: str | None = None
    latest: str | None = None
    doers: dict[str, str] = {}
    """Who did each task last, by `process/task`."""


def _people(context: Context) -> People:
    return getattr(context, "people", None) or People()


def _user(name: str | None) -> dict[str, str]:
    return dict.fromkeys(("id", "username", "display_name"), name or "system")


def _current_user(context: Context) -> dict[str, str]:
    people = _people(context)
    return _user(people.latest or people.initiator)


def _last_user(
    context: Context, bpmn_process_identifier: str, task_bpmn_identifier: str
) -> dict[str, str]:
    task = f"{bpmn_process_identifier}/{task_bpmn_identifier}"
    if (name := _people(context).doers.get(task)) is None:
        raise ValueError(f"nobody has done the task {task:.200}")
    return _user(name)


def _process_info(context: Context) -> dict[str, Any]:
    key = getattr(context, "process_key", None)
    return {"process_instance_id": context.case_id, "process_model_identifier": key}


def _variable(context: Context, name: str, default: Any = None) -> Any:
    try:
        return context.lookup(name)
    except KeyError:
        return default


def _local_time(context: Context, datetime: Moment | str, timezone: str = "US/Eastern") -> Moment:
    moment = Moment.fromisoformat(datetime) if isinstance(datetime, str) else datetime
    moment = moment if moment.tzinfo else moment.replace(tzinfo=context.now.tzinfo or UTC)
    try:
        return _at_fixed_offset(moment.astimezone(ZoneInfo(timezone)))
    except (ZoneInfoNotFoundError, OSError, ValueError):
        raise ValueError(f"there is no time zone {timezone!r:.80}") from None


def _at_fixed_offset(moment: Moment) -> Moment:
    """The sandbox knows no zones."""
    offset = moment.utcoffset()
    assert offset is not None
    return moment.replace(tzinfo=timezone(offset, moment.tzname() or ""))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "get_current_user": _current_user,
    "get_process_initiator_user": lambda context: _user(_people(context).initiator),
    "get_last_user_completing_task": _last_user,
    "get_toplevel_process_info": _process_info,
    "get_process_info": _process_info,
    "get_task_data_value": _variable,
    "get_current_task_data": lambda context: {n: context.lookup(n) for n in context.names()},
    "get_localtime": _local_time,
    "sanitize_for_md": lambda context, text: re.sub(r"\|", r"\\|", text),
}


class Uses:
    """What one piece of code takes from the library, and what it would need that is not there."""

    def __init__(self, tree: ast.AST) -> None:
        nodes = list(ast.walk(tree))
        own = {name for node in nodes for name in _bound_by(node)}
        called = {n.func.id for n in nodes if isinstance(n, ast.Call) and type(n.func) is ast.Name}
        modules = {
            node.value.id
            for node in nodes
            if isinstance(node, ast.Attribute)
            and isinstance(node.value, ast.Name)
            and (node.attr not in _METHODS_OF_VALUES or (node.value.id, node.attr) == _RE_SPLIT)
        }
        self.imports = "\n".join(_MODULES[name] for name in sorted(modules & _MODULES.keys()))
        self._functions = called & _FUNCTIONS.keys()
        unknown = called - own - {*_FUNCTIONS, *_IN_THE_PRELUDE, *vars(builtins)}
        self.lacking = (
            *(f"function {name}()" for name in sorted(unknown)),
            *(f"module {name}" for name in _MODULES_LACKING if name in modules - own),
        )

    def functions(self, context: Context) -> dict[str, Callable[..., Any]]:
        """They run outside the sandbox, and only read."""
        asked = {name: partial(_FUNCTIONS[name], context) for name in self._functions}
        return {**asked, "__uuid4": lambda: str(uuid.uuid4())}


_RE_SPLIT = "re", "split"


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            return [name]
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.alias(name, alias):
            return [alias or name]
    return []
