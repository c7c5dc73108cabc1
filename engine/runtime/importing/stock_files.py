"""Reads a serialized workflow as plain data.

The stock deserializer is not used: it builds a workflow around `eval`, and its upgrades of older
files evaluate what they find there.
"""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from io import BytesIO
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field
from SpiffWorkflow import TaskState

from amends.engine.errors import Invalid
from amends.engine.expressions.python.results import iso_duration
from amends.engine.runtime.runaways import MAX_NESTING
from amends.engine.runtime.values import Values, admit

MAX_BYTES = 64 * 2**20
MAX_TASKS = 20_000
OPEN = TaskState.WAITING | TaskState.READY | TaskState.STARTED | TaskState.ERROR
_OF_SPIFFWORKFLOW_1 = ("1.0", "1.1")
_YEAR_3000 = 32_503_680_000


class _Delta(Struct):
    updates: dict[str, Any] = {}
    deletions: list[str] = []


class _Task(Struct):
    task_spec: str
    state: int
    children: list[str]
    last_state_change: Annotated[float, Meta(ge=0, le=_YEAR_3000)]
    internal_data: dict[str, Any] = {}
    data: dict[str, Any] = {}
    delta: _Delta | None = None


class _TaskSpec(Struct):
    typename: str
    spec: str | None = None
    condition: Any = None


class _Spec(Struct):
    name: str
    task_specs: dict[str, _TaskSpec]
    data_objects: dict[str, Any] = {}


class _Workflow(Struct, kw_only=True):
    root: str
    tasks: dict[str, _Task]
    data: dict[str, Any] = {}
    correlations: dict[str, dict[str, Any]] = {}


class _File(_Workflow, kw_only=True):
    spec: _Spec
    subprocess_specs: dict[str, _Spec | None] = {}
    subprocesses: dict[str, _Workflow] = {}
    serializer_version: str | None = None
    success: bool = True
    bpmn_events: list[Any] = []
    bpmn_messages: list[Any] = []


class StockTask(Struct, eq=False):
    id: str
    name: str
    """Of its spec."""
    kind: str
    """The class of its spec."""
    state: int
    at: datetime
    """When it came into this state."""
    data: dict[str, Any]
    internal: dict[str, Any]
    parent: StockTask | None
    """The task before it. For the first of a subprocess, the task that runs that."""
    children: list[StockTask] = field(default_factory=list)
    inside: StockScope | None = None

    @property
    def is_instance(self) -> bool:
        return self.name.endswith(" [child]")

    @property
    def element_id(self) -> str:
        return self.name.removesuffix(" [child]")


class StockScope(Struct):
    name: str
    tasks: list[StockTask]
    """Those that have been reached, each after its parent."""
    data_objects: dict[str, Any]


class StockWorkflow:
    def __init__(self, source: bytes | Mapping[str, Any]) -> None:
        self._file = file = _read(source)
        if file.serializer_version in _OF_SPIFFWORKFLOW_1:
            raise Invalid("SpiffWorkflow 1 has saved it. Load and save it with version 2 or 3.")
        workflows = [file, *file.subprocesses.values()]
        if sum(len(each.tasks) for each in workflows) > MAX_TASKS:
            raise Invalid(f"It has more than {MAX_TASKS:,} tasks.")
        self._seen: set[str] = set()
        self.top = self._scope(file, file.spec, None, 0)
        if not (file.success and any(task.state & OPEN for task in self.top.tasks)):
            raise Invalid("It has ended.")
        self.process_key = file.spec.name
        # SpiffWorkflow 3 drops the task `Root` from a file of version 2, and keeps this one.
        self.id = next((task.id for task in self.top.tasks if task.name == "Start"), file.root)
        self.started_at = min(task.at for task in self.top.tasks)
        self.unsent_events = len(file.bpmn_events) + len(file.bpmn_messages)
        self.own_data = {
            name: value
            for name, value in file.data.items()
            if name != "data_objects" and name not in file.spec.data_objects
        }
        """What a program has put in `workflow.data`."""
        self.correlations = {
            name: value
            for workflow in workflows
            for values in workflow.correlations.values()
            for name, value in values.items()
        }

    @property
    def has_loops_until(self) -> bool:
        """In SpiffWorkflow 2, a loop's condition says when it stops."""
        specs = [self._file.spec, *filter(None, self._file.subprocess_specs.values())]
        return self._file.serializer_version == "1.2" and any(
            each.typename == "StandardLoopTask" and each.condition
            for spec in specs
            for each in spec.task_specs.values()
        )

    def _scope(
        self, saved: _Workflow, spec: _Spec, owner: StockTask | None, depth: int
    ) -> StockScope:
        if depth >= MAX_NESTING:
            raise Invalid(f"Its subprocesses are nested more than {MAX_NESTING - 1} deep.")
        held = saved.data.get("data_objects", saved.data)  # The latter in SpiffWorkflow 2.
        names = spec.data_objects if isinstance(held, dict) else ()
        scope = StockScope(spec.name, [], {name: held[name] for name in names if name in held})
        pending: list[tuple[str, StockTask | None]] = [(saved.root, None)]
        for task_id, parent in pending:
            found = saved.tasks.get(task_id)
            if found is None or task_id in self._seen or found.task_spec not in spec.task_specs:
                raise Invalid(f"Its tree of tasks is broken at {task_id!r:.80}.")
            self._seen.add(task_id)
            is_due = parent is not None and parent.state == TaskState.COMPLETED
            if found.state == TaskState.FUTURE and is_due:
                raise Invalid(
                    f"An exception has kept its branch at {found.task_spec!r:.80} from beginning. "
                    "Reset it to the step before that one, and save it again."
                )
            if found.state < TaskState.WAITING:
                continue  # Only predicted.
            task_spec = spec.task_specs[found.task_spec]
            task = StockTask(
                task_id,
                found.task_spec,
                task_spec.typename,
                found.state,
                datetime.fromtimestamp(found.last_state_change, UTC),
                _data_of(found, parent),
                found.internal_data,
                parent or owner,
            )
            scope.tasks.append(task)
            if parent is not None:
                parent.children.append(task)
            pending += [(child, task) for child in found.children]
            inner_spec = self._file.subprocess_specs.get(task_spec.spec or "")
            if inner_spec and (inner := self._file.subprocesses.get(task_id)):
                task.inside = self._scope(inner, inner_spec, task, depth + 1)
        return scope


def _read(source: bytes | Mapping[str, Any]) -> _File:
    try:
        if isinstance(source, bytes):
            if source.startswith(b"\x1f\x8b"):
                source = gzip.GzipFile(fileobj=BytesIO(source)).read(MAX_BYTES + 1)
            if len(source) > MAX_BYTES:
                raise Invalid(f"It is larger than {MAX_BYTES // 2**20} MB.")
            source = json.loads(source, parse_float=Decimal)
        return msgspec.convert(source, _File)
    except (ValueError, OSError, EOFError, zlib.error, RecursionError, ArithmeticError) as error:
        raise Invalid(f"It is no workflow that SpiffWorkflow has serialized: {error}") from None


def _data_of(task: _Task, parent: StockTask | None) -> dict[str, Any]:
    """Newer releases save only what differs from the task before."""
    if parent is None or task.delta is None or task.data:
        return task.data
    if not (task.delta.updates or task.delta.deletions):
        return parent.data
    data = parent.data | task.delta.updates
    for name in task.delta.deletions:
        data.pop(name, None)
    return data


def as_variables(data: Mapping[str, Any]) -> Values:
    """Raises Invalid for a value that a case cannot hold."""
    try:
        return {name: admit(name, _plain(name, value)) for name, value in data.items()}
    except RecursionError:
        raise Invalid("One of its variables is nested too deep.") from None


def holds_a_time(value: Any) -> bool:
    """Whether a `datetime` or `timedelta` is in it, which a case holds as text."""
    if isinstance(value, dict):
        return value.get("typename") in ("datetime", "timedelta") or holds_a_time([*value.values()])
    return isinstance(value, list) and any(map(holds_a_time, value))


def _plain(name: str, value: Any) -> Any:
    """The stock serializer marks what is not JSON with a `typename`."""
    if isinstance(value, list):
        return [_plain(name, each) for each in value]
    if not isinstance(value, dict):
        return value
    if "typename" not in value:
        return {key: _plain(name, each) for key, each in value.items()}
    if value["typename"] in ("datetime", "UUID") and isinstance(value.get("value"), str):
        return value["value"]
    if value["typename"] == "timedelta":
        with suppress(KeyError, TypeError, OverflowError):
            return iso_duration(timedelta(value["days"], value["seconds"]))
    raise Invalid(f"The variable '{name}' holds a {value['typename']!s:.80}, which is not JSON.")
