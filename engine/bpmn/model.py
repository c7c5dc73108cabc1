"""A BPMN file as a whole: its executable processes, and all that is wrong with it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from amends.engine.bpmn import hooks, java
from amends.engine.bpmn.camunda_listeners import read_listeners
from amends.engine.bpmn.nodes import Document, Node
from amends.engine.bpmn.properties import NONE_CONFIGURED, Properties, nearest
from amends.engine.bpmn.scopes import MAX_ID_LENGTH, build_scope, is_flow_node
from amends.engine.bpmn.spiff import elements as spiff_elements
from amends.engine.bpmn.triggers import check_declarations
from amends.engine.bpmn.zeebe import activities as zeebe_activities
from amends.engine.bpmn.zeebe import checks as zeebe_checks
from amends.engine.bpmn.zeebe import workers as zeebe_workers
from amends.engine.findings import Finding
from amends.engine.forms.fields import Form
from amends.engine.runtime.migration import paths
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.events import Awaiting
from amends.engine.runtime.specs.http import HttpTask
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.specs.triggers import ConditionTrigger, MessageTrigger, SignalTrigger
from amends.engine.runtime.specs.undo import HANDLER, UNDO, Handler, Undo

_MOST_TO_COMPARE = 100


@dataclass(frozen=True)
class Model:
    processes: list[Process]
    document: Document
    is_unmarked: bool
    """Whether it is refused for having no process that is marked as executable."""

    @property
    def findings(self) -> list[Finding]:
        return sorted(dict.fromkeys(self.document.findings), key=lambda each: each.line or 0)


def read_model(
    name: str,
    content: bytes,
    *,
    calendars: Collection[str] | None = None,
    services: Collection[str] | None = None,
    forms: Sequence[Form] | None = None,
    beside: Mapping[str, bytes] | None = None,
    default_properties: Mapping[str, str] | None = None,
    mark_executable: bool = False,
) -> Model:
    """Raises ModelRefused only if the file cannot be read. Other faults become findings.

    References to calendars, services, forms and other files are checked only if those are given.
    """
    document = Document(name, content)
    document.forms, document.beside = forms, beside
    defaults = _defaults(document, default_properties or {}, calendars)
    declared = document.root.children("process")
    # Some tools add an empty process for the canvas, or for each closed pool.
    filled = [node for node in declared if any(map(is_flow_node, node.nodes))] or declared
    marked = [node for node in filled if node.flag("isExecutable")]
    chosen = marked or filled
    is_unmarked = bool(declared) and not (marked or mark_executable)
    if not declared:
        document.root.refuse(
            "The file has no process.", "Draw one, or open the pool that should run."
        )
    for node in chosen if is_unmarked else ():
        node.refuse(
            "This process is not marked as executable.",
            "Mark it so in your modeler, or as you deploy it (--mark-executable).",
        )
    check_declarations(document)
    processes = [_build_process(node, defaults.inside(node)) for node in chosen]
    if services is not None:
        _check_services(document, processes, services)
    return Model(processes, document, is_unmarked)


def read_version(
    document: Document,
    key: str,
    forms: Sequence[Form],
    beside: Mapping[str, bytes],
    default_properties: Mapping[str, str],
) -> Process:
    """Build a deployed process. Findings are ignored, so stricter checks cannot stop its cases."""
    document.forms, document.findings, document.is_deployed = forms, [], True
    document.beside, document.decision_roots = beside, None
    node = next(each for each in document.root.children("process") if each.id == key)
    return _build_process(node, _defaults(document, default_properties, None).inside(node))


def read_version_tag(document: Document, key: str) -> str | None:
    """Without building the process."""
    process = next(each for each in document.root.children("process") if each.id == key)
    return zeebe_activities.version_tag(process) or process.option("versionTag")


def _defaults(
    document: Document, values: Mapping[str, str], calendars: Collection[str] | None
) -> Properties:
    defaults = Properties(document.root, {}, calendars)
    for name, value in values.items():
        defaults.add(document.root, name, value)
    return defaults


def _build_process(node: Node, properties: Properties) -> Process:
    if not 0 < len(node.id) <= MAX_ID_LENGTH:
        node.refuse(f"A process needs an id of up to {MAX_ID_LENGTH} characters.", "Change its id.")
    process = Process(
        key=node.id,
        name=node.label if node.get("name") else _pool_name(node) or node.id,
        unique_key=properties.get("uniqueKey", "running"),
        four_eyes=properties.get("fourEyes", "on") == "on",
        zone=properties.get("timezone"),
        search=properties.get("search", ()),
        undo_in_parallel=properties.get("compensation") == "parallel",
        documentation=node.child_text("documentation"),
        is_startable_in_lists=node.option("isStartableInTasklist") != "false",
    )
    node.document.used = process.files
    process.spec = ScopeSpec(process, node.id)
    Undo(process.spec, UNDO)
    Handler(process.spec, HANDLER)
    build_scope(process.spec, node, properties)
    read_listeners(node, process.spec.start, properties)
    java.refuse_engine_names(node)
    if node.document.is_camunda_8:
        zeebe_workers.read_listeners(node, process.spec.start)
        zeebe_workers.read_priority(node)  # It is checked even if the process has no job.
        zeebe_checks.check(node)
    if node.document.is_spiff:
        spiff_elements.read_process(node, process)
    hooks.hand_to_starts(process.spec)
    properties.refuse_misplaced()
    node.refuse_unread_extensions()
    _read_lanes(node, process)
    _check_start_names(node.document, process)
    tasks = [each.bpmn_id for each in process.elements.values() if isinstance(each, UserTask)]
    named = {
        each: each.not_same_as for each in process.elements.values() if isinstance(each, UserTask)
    }
    for task, others in named.items():
        _resolve_not_same_as(node.document, task, others, tasks)
    for element in process.elements.values():
        if isinstance(element, Awaiting) and isinstance(element.trigger, MessageTrigger):
            process.awaited_messages.add(element.trigger.name.source)
        if isinstance(element, CallActivity):
            process.calls.append(element)
    return process


def _pool_name(process: Node) -> str | None:
    pools = process.document.referrers("participant", "processRef", process)
    return next((pool.label for pool in pools if pool.get("name")), None)


def _read_lanes(node: Node, process: Process) -> None:
    lanes = node.document.lanes
    for name, element in process.elements.items() if lanes else ():
        if name in lanes:
            element.lane = element.activity.lane = lanes[name]


def _check_start_names(document: Document, process: Process) -> None:
    seen: set[tuple[str, str]] = set()
    for event in process.start_events:
        node, trigger = document.by_id[event.bpmn_id], event.trigger
        if isinstance(trigger, ConditionTrigger):
            awaited = trigger.kind, trigger.condition.source
        elif isinstance(trigger, MessageTrigger | SignalTrigger):
            awaited = trigger.kind, trigger.name.source
            if not trigger.name.is_literal:
                node.refuse(
                    f"The name of a {trigger.kind} that starts a case is plain text.",
                    "Remove the expression.",
                )
        else:
            continue
        if awaited in seen:
            node.refuse(
                f"Two start events wait for the {awaited[0]} '{awaited[1]}'.", "Remove one of them."
            )
        seen.add(awaited)


def _check_services(document: Document, processes: list[Process], known: Collection[str]) -> None:
    for process in processes:
        for step in process.elements.values():
            if isinstance(step, HttpTask) and step.service not in known:
                hint = nearest(step.service, known) if known else NONE_CONFIGURED
                document.by_id[step.bpmn_id].refuse(f"There is no service '{step.service}'.", hint)


def _resolve_not_same_as(
    document: Document, task: UserTask, others: Sequence[str], tasks: list[str]
) -> None:
    process = task.process
    for task_id in others:
        other = process.elements.get(task_id)
        if other is not None and isinstance(other.activity, UserTask):
            process.remembered_tasks.add(task_id)
            if task not in paths.ahead_of(other, has_begun=False, may_loop=False):
                # This one may be done first, so the bar must hold both ways.
                other.activity.not_same_as = sorted({*other.activity.not_same_as, task.bpmn_id})
                process.remembered_tasks.add(task.bpmn_id)
        else:
            document.by_id[task.bpmn_id].refuse(
                f"amends.notSameAs names '{task_id}', which is no user task of this process.",
                nearest(task_id, tasks) if len(tasks) <= _MOST_TO_COMPARE else "Correct the id.",
            )
