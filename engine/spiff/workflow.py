"""A BpmnWorkflow in front of a case. The case decides; the stock task tree shows where it is."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any, Self, cast
from uuid import uuid4

from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnWorkflow
from SpiffWorkflow.bpmn.exceptions import WorkflowTaskException
from SpiffWorkflow.exceptions import WorkflowException

from amends.engine.errors import Rejected
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime import attempts, doubts, lifecycle, turns
from amends.engine.runtime.case import Case, NoScriptEngine
from amends.engine.runtime.effects import Thrown
from amends.engine.runtime.resolution import Action, plan_resolution
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import Awaiting, ReceiveTask
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Values, admit_all, plain
from amends.engine.runtime.work import FAULTS, CaseState, Delivery, JobWork, Stage, Subscription
from amends.engine.spiff import events, tree
from amends.engine.spiff.host import MemoryHost
from amends.engine.spiff.refusals import NotSupported, refused, unreadable
from amends.engine.spiff.tasks import AmendsTask, is_open_work

Callback = Callable[[AmendsTask], object] | None
_NEVER_KEPT = TaskState.COMPLETED | TaskState.CANCELLED
_AWAITED = ("message", "signal", "timer")
_SANDBOX = "scripts run in its sandbox, and service tasks are left for the program to run"
_ONE_TREE = "the tasks of a subprocess are the children of its task"


class AmendsWorkflow(BpmnWorkflow):
    tasks: dict[int, AmendsTask]
    task_tree: AmendsTask

    def __init__(
        self,
        spec: ScopeSpec,
        subprocess_specs: Mapping[str, ScopeSpec | None] | None = None,
        script_engine: object = None,
        *,
        data: Mapping[str, Any] | None = None,
        start_event: str | None = None,
        business_key: str | None = None,
        timezone: str = "UTC",
    ) -> None:
        if script_engine is not None:
            raise NotSupported("a script engine", _SANDBOX)
        host = host_for(spec, subprocess_specs or {}, timezone)
        self._show(Case(uuid4().hex, spec.process, business_key, host.now, host), host)
        with self._acting():
            variables = admit_all(data or {})
            context = Standalone(plain(variables), host.now, business_key)
            starts = _named_start(spec, start_event) or _own_starts(spec, context)
            lifecycle.start(self.case, starts, variables, None)

    @classmethod
    def around(cls, case: Case, host: MemoryHost) -> Self:
        workflow = cls.__new__(cls)
        workflow._show(case, host)
        for token in case.tasks.values():
            token.touch()
        workflow._follow_case()
        return workflow

    def _show(self, case: Case, host: MemoryHost) -> None:
        called = {
            key: each.spec for key, each in host.processes.items() if each is not case.process
        }
        super().__init__(case.spec, called, NoScriptEngine(), deserializing=True)
        self.case, self.host = case, host
        self.moment = object()
        """Replaced whenever the case may have changed."""
        self.causes: dict[int, str] = {}
        """Of the open incidents, by task."""
        self.thrown: list[Thrown] = []
        """What `get_events` has yet to give."""
        self.handed_out: dict[AmendsTask, None] = {}
        """The engine's own tasks whose `data` the program has seen, and so may have changed."""
        self._is_acting = False

    @property
    def data(self) -> dict[str, Any]:
        """The variables of the process."""
        return self.task_tree.data

    @data.setter
    def data(self, values: Mapping[str, Any]) -> None:
        if values:
            self.data.update(values)

    @property
    def data_objects(self) -> Mapping[str, Any]:
        """To change one, write to `data`."""
        return MappingProxyType({name: self.data[name] for name, _ in self.spec.initial_variables})

    # Finding tasks.

    def get_tasks_iterator(self, first_task: AmendsTask | None = None, **kwargs: Any) -> Any:
        iterator = super().get_tasks_iterator(first_task, **kwargs)
        wanted = iterator.task_filter
        if wanted.state != TaskState.ANY_MASK and (
            wanted.state & _NEVER_KEPT or not wanted.state & ~TaskState.PREDICTED_MASK
        ):
            why = "it keeps neither; note the finished ones in did_complete_task"
            raise NotSupported("looking for finished or predicted tasks", why)
        if first_task is not None and first_task.id not in self.tasks:
            raise NotSupported("looking from a finished task on", "leave out first_task")
        if iterator.end_at_spec is not None:
            raise NotSupported("end_at_spec", "no task stands under the one before it")
        if wanted.spec_class is not None and not _is_inherited(wanted.spec_class, Element):
            raise NotSupported(f"the filter {wanted.spec_class}", "look at task_spec.tag")
        if getattr(wanted, "catches_event", None) is not None:
            raise NotSupported("catches_event", "look at waiting_events")
        if getattr(iterator, "skip_subprocesses", False):
            raise NotSupported("skip_subprocesses", _ONE_TREE)
        iterator.min_state = TaskState.MAYBE  # A task in ERROR stands under an unfinished one.
        return iterator

    def is_completed(self) -> bool:
        return bool(self.completed)

    def waiting_events(self) -> list[Any]:
        return list(filter(None, map(events.pending, self.case.tasks.values())))

    def get_events(self) -> list[Any]:
        """The signals that it has thrown, and the messages that it has not taken itself."""
        thrown, self.thrown = self.thrown, []
        return list(map(events.as_event, thrown))

    # Running.

    def do_engine_steps(
        self, will_complete_task: Callback = None, did_complete_task: Callback = None
    ) -> None:
        """Run until all wait. A new incident is raised once the other branches have run."""
        with self._acting():
            self._fire_timers()
            while self._next_token() is not None:
                self._step(will_complete_task, did_complete_task)
                if self._next_token() is None:
                    self._fire_timers()

    def run_task(self, task: AmendsTask, error: tuple[str, str] | None = None) -> None:
        token = task.token
        with self._acting(sparing=task):
            entered = task.entered()
            if token.incident is not None and error is None:
                plan_resolution(token, Action.RETRY, entered, by=None, reason="")()
                task.forget_entered()
                self._run_first(token)
            else:
                is_engine_step = task.has_state(TaskState.READY) and not token.task_spec.manual
                if is_engine_step and error is None:
                    token.store(entered)
                else:
                    if token.stage is Stage.ENTER:
                        self._run_first(token)
                        if token.incident is not None and task.has_state(TaskState.READY):
                            return  # It could not begin, which `_acting` raises.
                    self._answer(token, entered, error)
                task.forget_entered()
                self._run_first(token)
            self._settle()

    def run_next(self, use_last_task: bool = True, halt_on_manual: bool = True) -> bool | None:
        self.refresh_timers()
        task = self.get_next_task(state=TaskState.READY, manual=False if halt_on_manual else None)
        if task is None:
            return None
        if isinstance(task.token.task_spec, JobTask):
            why = f"it would complete the service task '{task.task_spec.name}' with no work done"
            raise NotSupported("halt_on_manual=False here", why)
        task.run()
        return True

    def refresh_timers(self) -> None:
        with self._acting():
            self._fire_timers()
            self._settle()

    update_waiting_tasks = refresh_timers

    def send_event(self, event: Any) -> None:
        if not self.catch(event):
            raise WorkflowException(f"Nothing waits for '{events.name_of(event)}'")

    def catch(self, event: Any) -> bool:
        """A message moves one step, and a signal all that wait for it. False if none does."""
        kind, name = events.kind_of(event), events.name_of(event)
        with self._acting():
            variables = events.variables_of(event)
            found = events.addressed_by(self.case, event)
            if kind == "message" and len(found) > 1:
                raise WorkflowException(f"Several steps wait for '{name}'. Give it correlations")
            self.case.act_on(0, None)
            for token in found:
                cast("Awaiting", token.task_spec).accept(token, variables, None)
            self._settle()
        return bool(found)

    def cancel(self, workflow: object = None) -> list[AmendsTask]:
        """Stop, and leave what is done as it is. Gives the tasks that were withdrawn."""
        before = [task for task in self.tasks.values() if task is not self.task_tree]
        if self.case.ended_at is None:
            with self._acting():
                lifecycle.cancel_without_undo(self.case, None, None)
                self._settle()
        return [task for task in before if task.has_state(TaskState.CANCELLED)]

    def undo(self, *, override: str | None = None) -> None:
        """Cancel, and compensate all finished steps. Past a point of no return, give a reason."""
        with self._acting():
            lifecycle.cancel_with_undo(self.case, None, override, override=override is not None)
            self._settle()

    script_engine = property(
        refused("a script engine", _SANDBOX), refused("a script engine", _SANDBOX)
    )
    correlations = unreadable("workflow.correlations", "waiting_events has each step's key")
    bpmn_events = unreadable("workflow.bpmn_events", "call get_events")
    reset_from_task_id = refused(
        "going back to a task", "finished steps are undone, never done again"
    )
    get_subprocess = refused("get_subprocess", _ONE_TREE)
    get_active_subprocesses = refused("get_active_subprocesses", _ONE_TREE)
    create_subprocess = refused("create_subprocess", _ONE_TREE)
    delete_subprocess = refused("delete_subprocess", _ONE_TREE)
    serialize = refused("Workflow.serialize", "use AmendsSerializer")
    deserialize = refused("Workflow.deserialize", "use AmendsSerializer")

    @contextmanager
    def _acting(self, sparing: AmendsTask | None = None) -> Iterator[None]:
        """What a transaction is on the server: one reading of the clock, and a commit."""
        if self._is_acting:
            raise NotSupported("running a workflow from its own callback", "set data there only")
        self.host.now, self._is_acting = datetime.now(UTC), True
        try:
            for task in list(self.handed_out):
                if task is not sparing:
                    self._take_entered(task)
            yield
        except (Rejected, *FAULTS) as rejection:
            raise WorkflowException(str(rejection).removesuffix(".")) from rejection
        finally:
            self._is_acting, was_completed = False, self.completed
            self._follow_case()
            opened = self.host.commit(self.case).incidents
            self.causes |= {row.step: row.cause for row in opened if row.step in self.tasks}
        if self.completed and not was_completed:
            self.completed_event(self)
        for row in opened:
            if (stopped := self.tasks.get(row.step)) and stopped.incident is not None:
                raise WorkflowTaskException(row.cause.removesuffix("."), task=stopped)

    def _take_entered(self, task: AmendsTask) -> None:
        """What was entered for a person's or a service's step waits until that step is run."""
        token = task.token
        is_held = token.task_spec.manual or token.incident or _waits_to_be_told(token)
        if not is_held and (entered := task.entered()):
            token.store(entered)
            task.forget_entered()

    def _next_token(self) -> Token | None:
        case = self.case
        if case.written or case.interjections:
            case.take_in_interjections()
        while case.queue:
            token = case.tasks.get(case.queue[-1])
            if token is not None and token.state == TaskState.READY:
                return token
            case.queue.pop()
        return None

    def _step(self, will_complete: Callback = None, did_complete: Callback = None) -> None:
        """Run the token that is next."""
        token = self._next_token()
        if token is None:
            return
        spec = token.task_spec
        is_own_step = spec.is_recorded and not spec.manual
        if will_complete and is_own_step and _may_finish_now(token):
            self._follow_case()
            will_complete(self.tasks[token.id])
            self._take_entered(self.tasks[token.id])
        self.case.run()
        self._route_thrown()
        if spec.is_recorded and token.state == TaskState.COMPLETED:
            task = self.last_task = self.tasks.get(token.id) or AmendsTask(self, token)
            task.follow_token()
            self.moment = object()
            if did_complete and is_own_step:
                self._follow_case()
                did_complete(task)
                self._take_entered(task)

    def _settle(self) -> None:
        """Let the next steps begin to wait, as in stock SpiffWorkflow, but do no engine step."""
        while (token := self._next_token()) is not None and _does_no_work(token):
            self._step()

    def _run_first(self, token: Token) -> None:
        if self._next_token() is not None and token.state == TaskState.READY:
            self.case.queue.append(token.id)
            self._step()

    def _answer(self, token: Token, entered: Values, error: tuple[str, str] | None) -> None:
        spec, failure = token.task_spec, None
        if token.incident is not None or not (is_open_work(token) or _waits_to_be_told(token)):
            state = TaskState.get_name(token.state)
            raise WorkflowException(f"'{spec.label}' is {state}, so it cannot be run")
        if error is not None:
            packed = self.case.pack(entered)
            failure = Delivery(variables=packed, error_code=error[0], error_message=error[1])
        if isinstance(token.work, JobWork):
            attempts.claim(token, "library", doubts.DEFAULT_LEASE)
            if failure is None:
                attempts.succeed(token, token.work.attempt, entered, {})
            else:
                attempts.report_error(token, token.work.attempt, failure)
        elif turns.take_turn(token) is None:
            raise WorkflowException(f"'{spec.label}' has been interrupted")
        elif failure is None:
            spec.complete(token, entered)
        else:
            token.deliver(failure)

    def _fire_timers(self) -> None:
        self._follow_case()
        for token in events.due_timers(self.host.timers.values(), self.host.now):
            self.case.time_is_up(token)

    def _route_thrown(self) -> None:
        """A message goes to a step of its own case once that has come to rest, or else out."""
        waiting = self.host.effects.thrown
        while waiting and self._next_token() is None:
            thrown = waiting.pop(0)
            # Its own listeners heard a signal when it was thrown.
            found = [
                token
                for token in events.waiting_for(self.case, "message", thrown.name)
                if thrown.key in (None, token.work_as(Subscription).key)
            ]
            if thrown.kind != "signal" and found:
                self.case.act_on(0, thrown.chain)
                spec = cast("Awaiting", found[0].task_spec)
                spec.accept(found[0], admit_all(thrown.variables), None)
            else:
                self.thrown.append(thrown)

    def _follow_case(self) -> None:
        """Bring the stock task tree up to date with the case's tokens."""
        case, self.moment = self.case, object()
        tree.follow(self, self.host.take_changes(case))
        if not self.tasks:
            return  # It could not start.
        self.task_tree = root = self.tasks[case.task_tree.id]
        self.last_task = self.last_task or root
        self.completed = case.ended_at is not None and len(self.tasks) == 1 and not case.queue
        self.success = case.state in (CaseState.ACTIVE, CaseState.COMPLETED)
        # The root is never for the program to run, and its token outlives the case.
        root._state = TaskState.STARTED
        if self.completed:
            root._state = TaskState.COMPLETED if self.success else TaskState.CANCELLED


def host_for(spec: ScopeSpec, called: Mapping[str, ScopeSpec | None], zone: str) -> MemoryHost:
    specs = [spec, *filter(None, called.values())]
    if not all(isinstance(each, ScopeSpec) for each in specs):
        raise NotSupported("specs of a stock parser", "read the models with AmendsParser")
    if any(each.models is not spec.models for each in specs):
        raise NotSupported("specs of different parsers", "add all files, and then get the specs")
    return MemoryHost((each.process for each in specs), spec.models.decisions, zone)


def _is_inherited(stock: type, ours: type) -> bool:
    """Whether it, or any class below it, is one of that stock class."""
    return issubclass(ours, stock) or any(_is_inherited(stock, e) for e in ours.__subclasses__())


def _named_start(spec: ScopeSpec, name: str | None) -> Sequence[Element]:
    found = [event for event in spec.start_events if event.bpmn_id == name]
    if name is not None and not found:
        raise WorkflowException(f"'{spec.name}' has no start event '{name}'")
    return found


def _own_starts(spec: ScopeSpec, context: Standalone) -> Sequence[Element]:
    if spec.start_events and all(each.trigger_kind in _AWAITED for each in spec.start_events):
        why = "make the workflow once the event has come, with start_event and data"
        raise NotSupported("a workflow that waits at its start event", why)
    return lifecycle.starts_for(spec.process, context)


def _waits_to_be_told(token: Token) -> bool:
    """A receive task with no message."""
    is_waiting = token.state == TaskState.WAITING
    return is_waiting and isinstance(token.task_spec, ReceiveTask) and token.work is None


def _may_finish_now(token: Token) -> bool:
    """False for a run in which the token only begins to wait, or goes on waiting."""
    spec = token.task_spec
    if spec.runs_a_scope or isinstance(spec, Awaiting):
        return token.stage is not Stage.ENTER or bool(token.inbox)
    return True


def _does_no_work(token: Token) -> bool:
    spec = token.task_spec
    if spec.manual or not spec.is_recorded:
        return True
    begins_to_wait = spec.state_at_rest == TaskState.WAITING and not spec.is_join
    return token.stage is Stage.ENTER and not token.inbox and (begins_to_wait or spec.runs_a_scope)
