"""Puts the tokens of a new case where the tasks of a stock workflow stand, and records its past.

It goes over the workflow three times: it makes a token for each step that was reached, finishes
those that are over in the order of their time, and lets the others begin to wait.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any

from SpiffWorkflow import TaskState

from amends.engine.errors import Invalid
from amends.engine.expressions import to_text
from amends.engine.expressions.python.library import People
from amends.engine.runtime import attempts, doubts
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.importing import branches, timers
from amends.engine.runtime.importing.stock_files import (
    OPEN,
    StockScope,
    StockTask,
    StockWorkflow,
    as_variables,
    holds_a_time,
)
from amends.engine.runtime.search import KEY
from amends.engine.runtime.specs.ad_hoc import AdHocSubprocess
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import CatchEvent, StartEvent, TriggeredEvent
from amends.engine.runtime.specs.gateways import EventGateway
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.listeners import Listener
from amends.engine.runtime.specs.loops import MultiInstance, Repeated
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import CallActivity, Subprocess
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.specs.triggers import TimerTrigger
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import FAULTS, Fault, JobWork, LoopWork, TimerWait

_SPLITS = ("BoundaryEventSplit", "_BoundaryEventParent")
_STARTS = ("BpmnStartTask", "StartEventSplit")
_OWN_OF_SPIFFWORKFLOW = (
    *(*_SPLITS, *_STARTS, "BoundaryEventJoin", "StartEventJoin"),
    *("_EndJoin", "SimpleBpmnTask", "Simple"),
)
_TAGS = {
    "NoneTask": "task",
    "SubWorkflowTask": "subProcess",
    "EventSubprocess": "subProcess",
    "AdHocSubprocess": "adHocSubProcess",
    "TransactionSubprocess": "transaction",
}
"""Where the stock class is not named like its BPMN element."""
_LOOPS = ("StandardLoopTask", "SequentialMultiInstanceTask", "ParallelMultiInstanceTask")
_OF_AN_INSTANCE = {"key_or_index", "item", "iteration"}
_NO_INITIATOR = "Its initiator is not known, so tasks in no lane are open to all who may do tasks."
_FAILED = "It has failed at this step. Reset it to the step before, and save it again."
_MID_STEP = "It was saved in the middle of this step. Call do_engine_steps, and save it again."


def place(case: Case, workflow: StockWorkflow, by: str | None, initiator: str | None) -> list[str]:
    """Gives warnings. Raises Invalid, and then the case is to be dropped. It runs no step."""
    return _Placing(case, workflow).place(by, initiator)


def variables_of(workflow: StockWorkflow) -> dict[str, Any]:
    return workflow.own_data | _held_by_tasks(workflow.top)


def _held_by_tasks(scope: StockScope) -> dict[str, Any]:
    return branches.merged(list(branches.tips(scope, lambda _: False)))[0]


class _Placing:
    def __init__(self, case: Case, workflow: StockWorkflow) -> None:
        self._case, self._workflow = case, workflow
        self._warnings: list[str] = []
        self._over: list[tuple[datetime, Token, StockTask]] = []
        """A step comes after those inside it."""
        self._waits: list[tuple[Token, Callable[[], None]]] = []
        self._unknown_inside: set[Token] = set()
        self._has_data = bool(_held_by_tasks(workflow.top))

    def place(self, by: str | None, initiator: str | None) -> list[str]:
        case, workflow = self._case, self._workflow
        case.ledger.begin()
        if case.business_key is not None:
            case.search_written[KEY] = None
        if case.process.remembers_people:
            case.people = People(initiator)
            if initiator is None and any(map(_is_for_initiator, case.process.elements.values())):
                self._warn(_NO_INITIATOR)
        case.correlations = {
            name: to_text(case.read(value))
            for name, value in as_variables(workflow.correlations).items()
        }
        variables = as_variables(variables_of(workflow))
        entry = case.note(Happened.CASE_STARTED, by=by, variables=variables, imported=workflow.id)
        entry.at = case.started_at
        self._scope(None, case.process.spec, workflow.top, is_open=True)
        for at, token, task in sorted(self._over, key=lambda each: each[0]):
            self._end(token, task, at)
        for token, begin in self._waits:
            with _at(token.task_spec):
                begin()
        if workflow.unsent_events:
            self._warn(f"It holds {workflow.unsent_events} thrown events, which are not sent.")
        if workflow.has_loops_until:
            self._warn("A loop goes on while its condition holds. SpiffWorkflow 2 stopped it then.")
        return list(dict.fromkeys(self._warnings))

    def _warn(self, text: str) -> None:
        self._warnings.append(text)

    # A token for each step.

    def _scope(
        self, owner: Token | None, spec: ScopeSpec, scope: StockScope, *, is_open: bool
    ) -> None:
        root = self._case.spawn(owner, spec.start)
        root.start_waiting()
        root.since = min([root.since, *(task.at for task in scope.tasks)])
        if is_open:
            with _at(spec.start):
                self._give_variables(root, scope)
            inner = (e for task in scope.tasks if task.inside for e in task.inside.tasks)
            starts = {each.name: each for each in inner if each.kind == "StartEvent"}
            self._waits.append((root, partial(self._listen, root, starts)))
            root.wake()
        arrived = set(branches.arrivals(scope)) if is_open else set()
        for task in scope.tasks:
            stands = is_open and bool(task.state & OPEN)
            if task.kind in _OWN_OF_SPIFFWORKFLOW:
                if stands and task.state == TaskState.READY:
                    self._before_a_step(root, task)
            elif task in arrived:
                self._at_a_join(root, task)
            elif not task.is_instance and (element := self._element(spec, task, stands=stands)):
                if not (element.is_event_subprocess and branches.unfired_start(task)):
                    self._in_the_flow(root, element, task, stands=stands)
                elif (start := branches.unfired_start(task)) and start.children:
                    raise Invalid(f"'{element.label}' has run on a cycle, and cannot be imported.")

    def _give_variables(self, root: Token, scope: StockScope) -> None:
        spec = root.task_spec
        for name, expression in spec.scope.initial_variables:
            root.assign_local(name, expression.evaluate(root))
        if spec.holds_process_variables:
            values, contested = branches.merged(
                list(branches.tips(scope, partial(_is_kept_apart, spec)))
            )
            for name in contested:
                self._warn(f"Its branches differ in '{name}'. All now see the value written last.")
            if scope is self._workflow.top:
                values = self._workflow.own_data | values
            root.store(as_variables(values))
            for name in (name for name, value in values.items() if holds_a_time(value)):
                self._warn(f"The time in '{name}' is now ISO text. A script must parse it.")
        holder = root if spec.holds_process_variables else root.holder
        for name, value in as_variables(scope.data_objects).items():
            # SpiffWorkflow 2 lists those of the process in each subprocess too.
            if value is not None and (holder is root or name in holder.data):
                holder.set_own(name, value)

    def _element(self, spec: ScopeSpec, task: StockTask, *, stands: bool) -> Element | None:
        """None for a step that is over, and that this version does not have."""
        element: Element | None = spec.task_specs.get(task.element_id)
        if element is not None and task.is_instance:
            element = element.activity
        if element is not None and _is_alike(element, task):
            return element
        number = spec.process.number
        cause = f"Version {number} has no {task.kind} '{task.element_id}' in '{spec.name}'."
        if stands:
            raise Invalid(f"{cause} The workflow stands there.")
        if task.state == TaskState.COMPLETED and not task.kind.endswith(("Event", "Gateway")):
            self._warn(f"{cause} It is left out of the history, and cannot be undone.")
        return None

    def _before_a_step(self, root: Token, task: StockTask) -> None:
        spec = root.task_spec.scope
        if task.kind in _SPLITS:
            element = spec.task_specs.get(task.name.rpartition(".")[0])
            if element is None:
                raise Invalid(f"This version has no step for '{task.name}'.")
            self._case.spawn(root, element).wake()
        elif task.kind in _STARTS or task.name == "Root":
            raise Invalid(f"'{spec.name}' has not begun. Call do_engine_steps, and save it again.")

    def _at_a_join(self, root: Token, task: StockTask) -> None:
        join = self._element(root.task_spec.scope, task, stands=True)
        assert join is not None
        source = task.parent.element_id if task.parent else ""
        taken = {each.via for each in root.loaded_children.values() if each.task_spec is join}
        flows = [flow.id for flow in join.incoming if flow.source.name == source]
        if not flows:
            raise Invalid(f"This version has no flow from '{source}' to '{join.label}'.")
        token = self._spawn(root, join, task)
        token.via = min(flows, key=taken.__contains__)
        token.wake()

    def _in_the_flow(self, root: Token, element: Element, task: StockTask, *, stands: bool) -> None:
        is_waiting = task.state == TaskState.WAITING
        if stands and isinstance(element, TriggeredEvent):
            if is_waiting and not isinstance(element, StartEvent):
                return  # It becomes a listener of its activity.
            if is_waiting:
                raise Invalid(
                    f"It has not begun: it waits to be started by '{element.label}'. "
                    "The deployed version starts a case when that event comes."
                )
        has_done_something = task.state == TaskState.COMPLETED or task.inside or task.kind in _LOOPS
        if has_done_something or (stands and not (element.is_join and is_waiting)):
            self._step(self._spawn(root, element, task), task, stands=stands)

    def _spawn(self, holder: Token, element: Element, task: StockTask) -> Token:
        token = self._case.spawn(holder, element)
        token.since = self._began(task)
        return token

    def _began(self, task: StockTask) -> datetime:
        is_over = not task.state & OPEN and task.parent is not None
        began = min(task.at, task.parent.at) if is_over and task.parent else task.at
        return min(began, self._case.host.now)

    def _step(self, token: Token, task: StockTask, *, stands: bool) -> None:
        spec, known = token.task_spec, len(self._over)
        with _at(spec):
            if stands:
                self._open_step(token, task)
            if isinstance(spec, Repeated):
                self._instances(token, spec, task, stands=stands)
            elif isinstance(spec, Subprocess):
                self._inside(token, spec, task, stands=stands)
        if not stands:
            at = max([task.at, *(at for at, _, _ in self._over[known:])])
            self._over.append((min(at, self._case.host.now), token, task))

    def _open_step(self, token: Token, task: StockTask) -> None:
        """SpiffWorkflow has run the scripts that come before the step, so they do not run again."""
        spec = token.task_spec
        if task.state == TaskState.ERROR and not isinstance(spec, JobTask):
            if spec.on_enter:  # That script may be what failed, so it cannot count as run.
                raise Fault(_FAILED)
            self._warn(f"'{spec.label}' had failed. It begins again, with the data that it left.")
        if spec.handler is not None:
            token.results = {}
        spec.map_inputs(token)
        is_ready = task.state == TaskState.READY
        holds_others = isinstance(spec, Repeated | Subprocess)
        awaits = isinstance(spec, CatchEvent | EventGateway)
        if holds_others or awaits:
            if is_ready or task.state == TaskState.ERROR:
                raise Fault(_MID_STEP if is_ready else _FAILED)
        elif not isinstance(spec, UserTask | JobTask):
            is_merge = spec.is_join and len(spec.incoming) > 1
            if is_merge or (isinstance(spec, TriggeredEvent) and spec.trigger is not None):
                raise Fault(_MID_STEP)
            token.hooks_begun = max(len(spec.before), 1)  # So that it enters past its inputs.
            token.wake()
            return
        token.start_waiting()
        self._waits.append((token, partial(self._begin, token, task, holds_others=holds_others)))

    def _inside(self, token: Token, spec: Subprocess, task: StockTask, *, stands: bool) -> None:
        if stands and isinstance(spec, AdHocSubprocess):
            raise Fault("An open ad-hoc subprocess cannot be imported. Wait until it is over.")
        inside = None
        if task.inside is not None and not isinstance(spec, CallActivity):
            inside = spec.inside
        elif task.inside is not None and isinstance(spec, CallActivity):
            called = spec.called_process(token) if stands else None
            called = called or self._case.host.process(task.inside.name[:255], None)
            inside = called.spec if called and called.key == task.inside.name else None
        if inside is not None and task.inside is not None:
            self._scope(token, inside, task.inside, is_open=stands)
        elif stands:
            raise Fault("The file does not have the process that runs inside it in this version.")
        elif task.state == TaskState.COMPLETED:
            self._unknown_inside.add(token)

    def _instances(self, token: Token, loop: Repeated, task: StockTask, *, stands: bool) -> None:
        instances = [each for each in task.children if each.is_instance]
        if stands:
            loop.begin(token)
            work = token.work_as(LoopWork)
            if isinstance(loop, MultiInstance) and not (
                len(instances) <= work.total if loop.sequential else len(instances) == work.total
            ):
                raise Fault(f"It has {len(instances)} instances, but would run {work.total} times.")
        for each in instances:
            is_open = stands and bool(each.state & OPEN)
            if self._element(loop.scope, each, stands=stands) is None:
                continue
            instance = loop.add_instance(token) if stands else self._case.spawn(token, loop.body)
            instance.since = self._began(each)
            if stands and isinstance(loop, MultiInstance):
                self._fill_instance(instance, loop, task, each)
            if stands and not is_open:
                work.completed += 1
            self._step(instance, each, stands=is_open)
        if stands:
            token.wake()

    @staticmethod
    def _fill_instance(
        instance: Token, loop: MultiInstance, around: StockTask, task: StockTask
    ) -> None:
        output = loop.body.collected_output
        if not task.state & OPEN:
            if output and task.state == TaskState.COMPLETED:
                instance.data |= as_variables({output: task.data.get(output)})
                loop.keep_output(instance.holder, instance)
            return
        # In SpiffWorkflow each instance has its own copy of the variables.
        data = task.data
        if task.inside is not None and task.kind != "CallActivity":
            data = _held_by_tasks(task.inside)
        own = {
            name: value
            for name, value in data.items()
            if name in (loop.item_variable, output)
            or (_is_kept_apart(loop, task) and (name, value) not in around.data.items())
        }
        instance.data |= (variables := as_variables(own))
        if not loop.output_collection:  # There, they would have gone on to the steps after it.
            instance.holder.store({n: v for n, v in variables.items() if n != loop.item_variable})

    # The past.

    def _end(self, token: Token, task: StockTask, at: datetime) -> None:
        case, spec = self._case, token.task_spec
        if task.state != TaskState.COMPLETED:
            case.ledger.leave_standing(token.id)
            token._drop_children()
        else:
            is_unknown = token in self._unknown_inside
            if spec.handler is not None:
                with suppress(Invalid):
                    # SpiffArena keeps the data of finished tasks apart from the workflow.
                    if task.data or not self._has_data:
                        token.results = as_variables(task.data)
                is_unknown = token.results is None
            if is_unknown:
                self._warn(f"The data of '{spec.label}' is not known, so it cannot be undone.")
            token._drop_children()
            if spec.is_recorded:
                unknown = is_unknown or None
                case.note(
                    Happened.STEP_COMPLETED, token, imported=True, data_unknown=unknown
                ).at = at
            spec.pass_point_of_no_return(case)
            if token.results is not None or (token.has_records and spec.handler is None):
                case.ledger.record(token)
                case.ledger.unsaved[token.id].completed_at = at
            if spec.bpmn_id in spec.process.remembered_tasks:
                raise Invalid(
                    f"The file does not say who has done '{spec.label}', "
                    "and amends.notSameAs needs to know."
                )
        case.remove(token)

    # The present.

    def _begin(self, token: Token, task: StockTask, *, holds_others: bool) -> None:
        spec, split = token.task_spec, task.parent
        beside = split.children if split and split.kind in _SPLITS else []
        events = {each.name: each for each in beside}
        if isinstance(spec, EventGateway):
            events = {each.bpmn_id: task for each in spec.listeners}
        self._listen(token, events)
        if holds_others:
            return
        spec.begin(token)
        if isinstance(spec, CatchEvent) and isinstance(spec.trigger, TimerTrigger):
            timers.carry_over(token, spec.trigger, task.internal.get("event_value"))
            if token.work_as(TimerWait).due_at is None:
                raise Fault(_MID_STEP)
        elif isinstance(spec, JobTask) and _has_started(task):
            attempts.claim(token, "SpiffWorkflow", doubts.DEFAULT_LEASE)
            work = token.work_as(JobWork)
            work.sent_at = token.since
            work.last_failure = "SpiffWorkflow had started it when the case was imported."
            doubts.ask_a_person(token)
            self._warn(f"'{spec.label}' had started. It is in doubt, and is not sent again.")
        if token.inbox:
            token.wake()

    def _listen(self, host: Token, events: dict[str, StockTask]) -> None:
        """`events` are the stock tasks for its listeners. One that has none begins now."""
        listeners = host.task_spec.listeners
        # A stock gateway keeps one due time for all of its timers.
        shares_one = isinstance(host.task_spec, EventGateway) and (
            sum(each.trigger.kind == "timer" for each in listeners) > 1
        )
        for listener in listeners:
            task = events.get(listener.bpmn_id)
            has_fired = task is not None and task.state == TaskState.COMPLETED
            if has_fired and listener.interrupting and not host.task_spec.is_scope_root:
                raise Fault(_MID_STEP)
            if not (has_fired and listener.trigger.kind == "timer"):
                saved = None if task is None or shares_one else task.internal.get("event_value")
                token = self._arm(host, listener, task, saved)
                if has_fired:
                    token.inbox = ()  # A condition that held then does not fire again.
                if token.inbox:
                    token.wake()

    def _arm(self, host: Token, listener: Listener, task: StockTask | None, saved: object) -> Token:
        token, trigger = self._case.spawn(host, listener), listener.trigger
        token.start_waiting()
        trigger.arm(token)
        if isinstance(trigger, TimerTrigger):
            if task is not None:
                token.since = self._began(task)
                timers.carry_over(token, trigger, saved)
            if due_at := token.work_as(TimerWait).due_at:
                host.tighten_deadline(trigger.timing.deadline(token, due_at, token.since))
            else:
                self._case.remove(token)
        return token


@contextmanager
def _at(spec: Element) -> Iterator[None]:
    try:
        yield
    except Invalid:
        raise
    except FAULTS as fault:
        raise Invalid(f"'{spec.label}': {fault}") from None


def _is_alike(element: Element, task: StockTask) -> bool:
    if isinstance(element, Repeated) or task.kind in _LOOPS:
        kind = _LOOPS[0]
        if isinstance(element, MultiInstance):
            kind = _LOOPS[1] if element.sequential else _LOOPS[2]
        return isinstance(element, Repeated) and task.kind == kind
    # A program's own class is often named after the stock one, as in CustomServiceTask.
    return _TAGS.get(task.kind, task.kind).lower().endswith(element.tag.lower() or "#")


def _is_for_initiator(element: Element) -> bool:
    return isinstance(element, UserTask) and element.is_for_initiator


def _is_kept_apart(near: Element, task: StockTask) -> bool:
    """True for an instance whose variables the others, and the process, do not see."""
    loop = near.process.elements.get(task.element_id) if task.is_instance else None
    return isinstance(loop, MultiInstance) and not (loop.sequential and not loop.output_collection)


def _has_started(task: StockTask) -> bool:
    """A READY one on which a program has kept notes may have been tried, so it counts too."""
    return task.state != TaskState.READY or bool(task.internal.keys() - _OF_AN_INSTANCE)
