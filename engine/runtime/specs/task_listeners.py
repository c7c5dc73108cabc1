"""Steps that run as a task opens, changes or ends. Nobody can act on it meanwhile.

Each sees the task's settings as its own variable `task`, and corrects the task by changing that.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, cast

from msgspec.structs import replace

from amends.engine.expressions import to_text
from amends.engine.expressions.compiled import Constant
from amends.engine.runtime import deadlines
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import MAX_NAME_LENGTH, checked_name, step_id
from amends.engine.runtime.specs import tasks
from amends.engine.runtime.specs.element import Element, InlineTask
from amends.engine.runtime.specs.hooks import HookJob
from amends.engine.runtime.specs.listeners import Listener
from amends.engine.runtime.values import Values, admit
from amends.engine.runtime.work import Fault, Stage, TaskWork, WithdrawalWork

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

TASK = "task"
Moment = Literal[
    "opening", "assigning", "updating", "timeout", "completing", "completed", "withdrawing"
]
"""`completing` comes before the completion counts and may deny it. `completed` comes after."""
_LONGEST_REASON = 1000
_SETTINGS = (
    *("assignee", "candidateUsers", "candidateGroups", "priority"),
    *("dueDate", "followUpDate", "name", "description"),
)


class TaskHook(Element):
    moment: Moment
    event_name: str
    """What the model calls that moment."""

    def enter(self, token: Token) -> None:
        if self.moment == "completed" and token.holder.work is None:
            token.stage = Stage.LEAVE  # A lead has moved past a task that could not open.
        else:
            super().enter(token)

    def map_inputs(self, token: Token) -> None:
        task, work = token.holder, token.holder.work
        shown = settings_of(task) if isinstance(work, TaskWork) else task.lookup(TASK)
        if isinstance(work, TaskWork) and (sent := work.submission):
            token.data.update(sent.variables.unpack())
            shown["assignee"] = shown["assignee"] or sent.by
        token.set_own(TASK, admit(TASK, shown | {"eventName": self.event_name}))
        super().map_inputs(token)


class TaskEffect(TaskHook, InlineTask):
    is_recorded = False


class TaskJob(TaskHook, HookJob):
    sets_variables = True
    """If not, all its results are read as entries of `task`, so that none is silently dropped."""

    def take(self, token: Token, results: Values) -> None:
        answer, read = results.get(TASK, {}), token.case.read
        others = {name: each for name, each in results.items() if name != TASK}
        if self.sets_variables:
            super().take(token, others)
        elif isinstance(read(answer), dict):
            answer = {name: read(each) for name, each in others.items()} | read(answer)
        token.set_own(TASK, answer)


class TaskTimer(Listener):
    def fire(self, host: Token, variables: Values, by: str | None) -> None:
        _queue(host, [self.event])


class Withdrawal(Element):
    """Runs the listeners of a task that is gone. It stands at the root, as an undo does."""

    is_recorded = False
    stops_errors = True

    def outer_of(self, token: Token) -> Token | None:
        homes = map(token.case.token, token.work_as(WithdrawalWork).homes)
        return next(filter(None, homes), None)

    def map_inputs(self, token: Token) -> None:
        """It keeps a copy only of the variables whose scopes have ended with the task."""
        around = outer.visible() if (outer := self.outer_of(token)) else {}
        read = token.case.read
        token.data = {
            name: value
            for name, value in token.data.items()
            if name == TASK
            or name not in around
            or (value is not around[name] and read(value) != read(around[name]))
        }

    def outlives_interruption(self, token: Token) -> bool:
        return True


@dataclass
class TaskListeners:
    opening: list[Element] = field(default_factory=list)
    assigning: list[Element] = field(default_factory=list)
    updating: list[Element] = field(default_factory=list)
    completing: list[Element] = field(default_factory=list)
    withdrawal: Withdrawal | None = None
    assigning_is_an_update: bool = False
    """A new assignee is then an update first, and counts even if an update's listener names one."""

    def begin(self, token: Token) -> None:
        work = token.work_as(TaskWork)
        work.is_opening = bool(self.opening)
        if self.opening:
            _queue(token, self.opening)
        else:
            self._tell_of_first_assignee(token, has_ended_one=False)

    def _tell_of_first_assignee(self, token: Token, *, has_ended_one: bool) -> None:
        work = token.work_as(TaskWork)
        if work.assignee and self.assigning:
            work.if_denied = settings_of(token) | {"assignee": None}
            _queue(token, self.assigning, has_ended_one=has_ended_one)

    def review(self, token: Token) -> None:
        token.work_as(TaskWork).if_denied = settings_of(token)
        _queue(token, self.completing)

    def tell(self, token: Token, was: Mapping[str, Any], *, may_be_denied: bool) -> None:
        """`was` has the former value of each setting that has just changed."""
        work, hooks = token.work_as(TaskWork), self.updating
        if "assignee" in was:
            hooks = [*(hooks if self.assigning_is_an_update else ()), *self.assigning]
        if hooks and not work.is_opening:
            before = (work.if_denied or settings_of(token)) | _as_json(was)
            work.if_denied = before if may_be_denied else None
            _queue(token, hooks)

    def resume(self, token: Token) -> None:
        work = token.work_as(TaskWork)
        if work.hooks and not _is_running(token):
            token.case.spawn(token, token.task_spec.process.elements[work.hooks[0]]).wake()

    def hook_leaving(self, token: Token, hook: Token) -> None:
        if not isinstance(spec := hook.task_spec, TaskHook) or token.work is None:
            return
        now = settings_of(token)
        answer = _answer_of(hook, spec, now)
        if token.stage is not Stage.WAIT:
            return
        work, is_denied = token.work_as(TaskWork), answer.get("denied")
        reason = storable(to_text(answer.get("deniedReason")), _LONGEST_REASON)
        answer = work.if_denied or {} if is_denied else answer
        changes = {key: answer[key] for key in _SETTINGS if answer.get(key, now[key]) != now[key]}
        corrected = _corrected(token, replace(work, hooks=work.hooks[1:]), changes)
        if is_denied and work.if_denied:
            elements = spec.process.elements
            timed = (name for name in corrected.hooks if _moment_of(elements[name]) == "timeout")
            corrected.hooks = list(timed)
        is_open = not any(each.name in corrected.hooks for each in self.opening)
        if is_open and not work.submission:
            _task(token).check_people(token, corrected)
        if is_denied and not work.submission:
            overruled = True if work.if_denied is None else None
            token.case.note(
                Happened.TASK_CHANGE_DENIED, token, reason=reason or None, overruled=overruled
            )
        self._apply(token, corrected, changes, spec)
        if is_denied and work.submission:
            _task(token).send_back(token, reason)
        elif sent := work.submission:
            # A lead may have corrected them at this listener's incident.
            held = sent.variables.unpack()
            held |= {name: hook.data[name] for name in held.keys() & hook.data.keys() - {TASK}}
            corrected.submission = replace(sent, variables=token.case.pack(held))
        if work.is_opening and is_open:
            corrected.is_opening = False
            token.case.note(Happened.TASK_OPENED, token, assignee=corrected.assignee)
            self._tell_of_first_assignee(token, has_ended_one=True)

    def _apply(self, token: Token, work: TaskWork, changes: Values, by: TaskHook) -> None:
        token.work, case = work, token.case
        token.touch()
        if "dueDate" in changes:
            token.deadline = None
            deadlines.tighten_to_pending(token)
        if not work.is_opening:
            if "assignee" in changes:
                by_name = True if work.assignee else None
                case.note(Happened.TASK_ASSIGNED, token, assignee=work.assignee, by_name=by_name)
                if self.assigning_is_an_update and by.moment == "updating":
                    _queue(token, self.assigning, has_ended_one=True)
            if "priority" in changes:
                case.note(Happened.TASK_PRIORITY_SET, token, priority=work.priority)
            if "followUpDate" in changes:
                case.note(Happened.TASK_FOLLOW_UP_SET, token, follow_up_at=work.follow_up_at)
        if not work.hooks:
            work.if_denied = None

    def withdraw(self, token: Token) -> None:
        if self.withdrawal is not None:
            last = token.case.spawn(token.case.task_tree, self.withdrawal)
            last.work = WithdrawalWork([each.id for each in token.scopes()])
            last.data = token.visible() | {TASK: admit(TASK, settings_of(token))}
            last.interject()


def _answer_of(hook: Token, spec: TaskHook, shown: Mapping[str, Any]) -> dict[str, Any]:
    answer = hook.lookup(TASK)
    known = {*shown, "eventName", "denied", "deniedReason"}
    if not isinstance(answer, dict) or answer.keys() - known:
        names = ", ".join(_SETTINGS)
        raise Fault(f"A listener's result 'task' is a map of {names}, denied and deniedReason.")
    if not isinstance(answer.get("denied"), bool | None):
        raise Fault("A listener's result 'denied' must be true or false.")
    if answer.get("denied") and spec.moment not in ("assigning", "updating", "completing"):
        raise Fault(f"A listener on the event '{spec.event_name}' cannot deny anything.")
    return answer


def settings_of(token: Token) -> dict[str, Any]:
    work, task, deadline = token.work_as(TaskWork), _task(token), token.deadline
    has_passed = task.due is not None and deadline and deadline.due_at <= token.instant
    return _as_json(
        {
            "id": step_id(token.case_id, token.id),
            "taskDefinitionKey": task.bpmn_id,
            "processInstanceId": token.case_id,
            "name": work.title or task.label,
            "description": work.description or task.documentation,
            "assignee": work.assignee,
            "candidateUsers": work.users,
            "candidateGroups": work.groups,
            "priority": work.priority,
            "dueDate": work.passes_at or (deadline.due_at if deadline and has_passed else None),
            "followUpDate": work.follow_up_at,
        }
    )


def _as_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value.isoformat() if hasattr(value, "isoformat") else value
        for name, value in settings.items()
    }


def _corrected(token: Token, work: TaskWork, changes: Values) -> TaskWork:
    for name, value in changes.items():
        text = to_text(value).strip()
        match name:
            case "assignee":
                work.assignee = checked_name("An assignee", text) if text else None
            case "candidateUsers":
                work.users = tasks.candidate_names(token, Constant(value))
            case "candidateGroups":
                work.groups = tasks.candidate_names(token, Constant(value))
            case "priority":
                work.priority = tasks.priority_in(text)
            case "dueDate":
                work.passes_at = _task(token).moment_of(token, Constant(value))
            case "followUpDate":
                work.follow_up_at = _task(token).moment_of(token, Constant(value))
            case "name":
                work.title = storable(text, MAX_NAME_LENGTH) or None
            case "description":
                work.description = storable(text, tasks.LONGEST_DESCRIPTION) or None
    return work


def _queue(token: Token, hooks: Sequence[Element], *, has_ended_one: bool = False) -> None:
    """One that is yet to begin is not queued again: it will see this change too."""
    work = token.work_as(TaskWork)
    waiting = work.hooks[1:] if _is_running(token) and not has_ended_one else work.hooks
    work.hooks = [*work.hooks, *(each.name for each in hooks if each.name not in waiting)]
    token.touch()
    if hooks and not has_ended_one:
        token.wake()


def _is_running(token: Token) -> bool:
    return any(isinstance(each.task_spec, TaskHook) for each in token.loaded_children.values())


def _moment_of(hook: Element) -> Moment:
    return cast("TaskHook", hook).moment


def _task(token: Token) -> tasks.UserTask:
    return cast("tasks.UserTask", token.task_spec)
