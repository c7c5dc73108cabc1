"""The stock serializer, with a converter that saves a workflow whole: models, case and undo."""

import re
import zlib
from base64 import b64decode, b64encode
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
from SpiffWorkflow.bpmn.serializer import BpmnWorkflowSerializer
from SpiffWorkflow.bpmn.serializer.helpers.bpmn_converter import BpmnConverter

from amends.client.values import encode
from amends.engine.deployment.files import File
from amends.engine.runtime import state
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Thrown, UndoRow
from amends.engine.runtime.state import SavedCase, SavedToken
from amends.engine.runtime.values import Packed, admit_all
from amends.engine.runtime.work import CaseState
from amends.engine.spiff.host import MemoryHost
from amends.engine.spiff.models import models_of
from amends.engine.spiff.refusals import NotSupported
from amends.engine.spiff.workflow import AmendsWorkflow

VERSION = "amends-1"
_DIGEST = re.compile(rb'"([0-9a-f]{64})"')


class SavedWorkflow(msgspec.Struct, omit_defaults=True):
    """What the server keeps in the rows of a case."""

    id: str
    business_key: str | None
    state: CaseState
    started_at: datetime
    ended_at: datetime | None
    timezone: str
    case: SavedCase
    instances: list[SavedToken] = []
    undo_records: list[UndoRow] = []
    entered: dict[int, Packed] = {}
    internal: dict[int, Packed] = {}
    """The `internal_data` of tasks. Only the program uses it."""
    causes: dict[int, str] = {}
    unrouted: list[Thrown] = []
    thrown: list[Thrown] = []


_read = msgspec.json.Decoder(SavedWorkflow, float_hook=Decimal).decode


class WorkflowConverter(BpmnConverter):
    def to_dict(self, workflow: AmendsWorkflow) -> dict[str, Any]:
        """The case is text inside the dict, so that no JSON library rounds or reorders it."""
        case, host, convert = workflow.case, workflow.host, state.serializer().to_dict
        saved = SavedWorkflow(
            case.id,
            case.business_key,
            case.state,
            case.started_at,
            case.ended_at,
            host.zone,
            convert(case),
            [convert(token) for token in case.tasks.values() if token.part],
            list(host.open_records(case).values()),
            {task.id: case.pack(v) for task in workflow.tasks.values() if (v := task.entered())},
            {
                task.id: case.pack(admit_all(task.internal_data))
                for task in workflow.tasks.values()
                if task.internal_data
            },
            workflow.causes | {row.step: row.cause for row in host.effects.incidents},
            host.effects.thrown,
            workflow.thrown,
        )
        text = encode(saved)
        named = _DIGEST.findall(b"".join([text, *(row.data for row in saved.undo_records)]))
        large = host.large_values | {row.digest: row.content for row in host.effects.values}
        files = case.spec.models.files_for(frozenset(host.processes))
        return {
            "processes": list(host.processes),
            "files": [[each.name, _packed(each.content)] for each in files],
            "case": text.decode(),
            "large_values": {d: large[d].decode() for d in map(bytes.decode, named) if d in large},
        }

    def from_dict(self, dct: dict[str, Any]) -> AmendsWorkflow:
        saved = _read(dct["case"])
        models = models_of(tuple(File(name, _unpacked(text)) for name, text in dct["files"]))
        processes = [models.processes[key] for key in dct["processes"]]
        host = MemoryHost(processes, models.decisions, saved.timezone)
        host.large_values = {digest: text.encode() for digest, text in dct["large_values"].items()}
        host.records = {row.step: row for row in saved.undo_records}
        host.effects.thrown = saved.unrouted
        case = Case(saved.id, processes[0], saved.business_key, saved.started_at, host)
        case.state, case.ended_at = saved.state, saved.ended_at
        saved.case.tokens += saved.instances
        state.serializer().from_dict(saved.case, case=case)
        workflow: AmendsWorkflow = self.target_class.around(case, host)
        workflow.causes, workflow.thrown = saved.causes, saved.thrown
        for step, packed in saved.entered.items():
            workflow.tasks[step].data.update(_values_of(case, packed))
        for step, packed in saved.internal.items():
            workflow.tasks[step].internal_data = _values_of(case, packed)
        return workflow


class AmendsSerializer(BpmnWorkflowSerializer):
    """For a subclass of AmendsWorkflow, pass `configure({YourWorkflow: WorkflowConverter})`."""

    def __init__(self, registry: Any = None, version: str = VERSION, **json_classes: Any) -> None:
        registry = self.configure({AmendsWorkflow: WorkflowConverter}, registry)
        super().__init__(registry, version, **json_classes)

    def to_dict(self, obj: Any, **kwargs: Any) -> Any:
        if type(obj) not in self.registry.typenames:
            raise NotSupported(f"saving a {type(obj).__name__}", "it has no converter")
        return super().to_dict(obj, **kwargs)

    def migrate(self, dct: dict[str, Any]) -> None:
        version = dct.pop(self.VERSION_KEY, None)
        if "case" in dct and version not in (VERSION, self.VERSION):
            raise NotSupported(f"the version {version!r}", "it needs a newer release")

    def from_dict(self, dct: Any, **kwargs: Any) -> Any:
        if "task_specs" in dct.get("spec", ()):
            why = "finish it with stock SpiffWorkflow, or move it with `amends case import`"
            raise NotSupported("restoring what the stock serializer has saved", why)
        return super().from_dict(dct, **kwargs)


def _values_of(case: Case, packed: Packed) -> dict[str, Any]:
    return {name: case.read(value) for name, value in packed.unpack().items()}


@lru_cache(maxsize=256)
def _packed(content: bytes) -> str:
    return b64encode(zlib.compress(content)).decode()


@lru_cache(maxsize=256)
def _unpacked(text: str) -> bytes:
    return zlib.decompress(b64decode(text))
