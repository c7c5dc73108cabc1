"""What must change in a waiting token for it to go on under another version.

Each function only looks, and gives the changes to make once all tokens have their new specs.
What cannot be evaluated raises a fault now, while the case is still untouched.
"""

from collections import ChainMap
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from amends.engine.errors import part_of_sentence
from amends.engine.expressions import Expression, to_text
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime.incidents import close_incident
from amends.engine.runtime.migration import hazards
from amends.engine.runtime.migration.mapping import Misfit
from amends.engine.runtime.migration.past import may_have_run
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.element import Element, Parameters
from amends.engine.runtime.specs.events import Awaiting
from amends.engine.runtime.specs.gateways import Join, ParallelGateway
from amends.engine.runtime.specs.http import HttpTask
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.tasks import UserTask, candidate_names
from amends.engine.runtime.specs.triggers import (
    ConditionTrigger,
    MessageTrigger,
    SignalTrigger,
    TimerTrigger,
    Trigger,
)
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Snapshot, admit
from amends.engine.runtime.watchers import PERFORMERS, watch
from amends.engine.runtime.work import Fault, JobWork, Stage, TaskWork
from amends.engine.timing import parse_moment

Changes = Iterator[Callable[[], object]]


def refit(token: Token, new: Element) -> Changes:
    old: Any = token.task_spec
    if new.handler is not None and token.results is None:
        yield partial(setattr, token, "results", {})
    if token.inbox:
        return
    if isinstance(new, JobTask):
        yield from _job(token, old, new)
    elif isinstance(new, UserTask):
        yield from _task(token, old, new)
    elif isinstance(new, Awaiting) and _awaited(old.trigger) != _awaited(new.trigger):
        check_arming(token, new.trigger)
        yield partial(arm, token)
    elif isinstance(new, Join):
        yield partial(_try_join, token)
    elif new.is_scope_root:
        for name, expression in new.scope.initial_variables:
            if name not in token.visible():
                yield partial(token.assign_local, name, expression.evaluate(_view(token)))


def check_arming(token: Token, trigger: Trigger) -> None:
    view = _view(token)
    if isinstance(trigger, TimerTrigger):
        trigger.first(to_text(trigger.expression.evaluate(view)).strip(), token.case.host)
    elif isinstance(trigger, ConditionTrigger):
        trigger.check(view)
    elif isinstance(trigger, MessageTrigger | SignalTrigger):
        trigger.name_for(view)
        if isinstance(trigger, MessageTrigger):
            trigger.key_for(view)


def arm(token: Token) -> None:
    """Start the token's wait again. It is queued, not run, as the case may be suspended."""
    token.start_waiting()
    token.task_spec.begin(token)
    if token.inbox:
        token.wake()


def _awaited(trigger: Trigger) -> object:
    """What to compare to see if a trigger changed. Not a timer's time: a running one is kept."""
    match trigger:
        case TimerTrigger(form):
            return form
        case MessageTrigger(name, key):
            return name.source, _source(key)
        case SignalTrigger(name):
            return name.source
        case ConditionTrigger(condition, variable, events):
            return condition.source, variable, events
    return None


def _job(token: Token, old: JobTask, new: JobTask) -> Changes:
    has_other_inputs = _sources(old.input_parameters) != _sources(new.input_parameters)
    has_other_service = hazards.calls(old) != hazards.calls(new)
    if may_have_run(token):
        work = token.work_as(JobWork)
        is_first_and_held = work.worker is not None and work.unsettled == [work.attempt]
        sent = part_of_sentence(
            f"'{old.label}' may already have run, and version {new.process.number}"
        )
        if has_other_service or (has_other_inputs and isinstance(new, HttpTask)):
            raise Misfit(f"{sent} sends something else. Migrate it once that step is over.")
        # A retry stays scheduled when its topic's declaration is withdrawn.
        is_retried = old.is_unmarked and not new.is_unmarked and token.incident is None
        will_repeat = new.may_repeat(token)
        did_repeat = old.may_repeat(token) or (is_retried and not will_repeat)
        if did_repeat != will_repeat and (will_repeat or not is_first_and_held):
            raise Misfit(f"{sent} could send it twice. Migrate it once that step is over.")
    elif has_other_inputs or has_other_service:
        inputs: dict[str, Any] = {}
        view = _view(token, inputs)
        for name, expression in new.input_parameters:
            inputs[name] = expression.evaluate(view)
            admit(name, inputs[name])
        checked_name("A topic", to_text(new.topic.evaluate(view)))
        if isinstance(new, HttpTask):
            new.request.path_for(view)
        yield partial(_prepare_job, token, {name for name, _ in old.input_parameters})


def _prepare_job(token: Token, old_inputs: set[str]) -> None:
    """Rebuild a job's inputs, topic and path. Keep its attempt count, so no id is used twice."""
    work = token.work_as(JobWork)
    token.task_spec.map_inputs(token)
    for name in old_inputs - dict(token.task_spec.input_parameters).keys():
        token.data.pop(name, None)
    token.task_spec.begin(token)
    fresh = token.work_as(JobWork)
    work.topic, work.path, work.most_attempts = fresh.topic, fresh.path, fresh.most_attempts
    token.work = work


def _task(token: Token, old: UserTask, new: UserTask) -> Changes:
    work = token.work_as(TaskWork)
    named = new.candidate_users, new.candidate_groups
    if list(map(_source, named)) != [_source(old.candidate_users), _source(old.candidate_groups)]:
        users, groups = (candidate_names(_view(token), each) for each in named)
        if any(named) and not (users or groups or work.assignee):
            raise Fault("Its candidates come out empty, which would open the task to everyone.")
        yield partial(setattr, work, "users", users)
        yield partial(setattr, work, "groups", groups)
    if new.assignee and not old.assignee and not work.assignee:
        name = to_text(new.assignee.evaluate(_view(token)))
        yield partial(new.assign, token, checked_name("An assignee", name) if name else None, None)
    if new.due and not old.due and (text := to_text(new.due.evaluate(_view(token))).strip()):
        due_at = parse_moment(text, token.instant, new.timing.place(token.case.host))
        yield partial(setattr, work, "passes_at", due_at)
        yield partial(token.tighten_deadline, new.timing.deadline(token, due_at))
    if new.not_same_as:
        yield partial(_bar_performers, token, new)


def _bar_performers(token: Token, task: UserTask) -> None:
    watch(token, PERFORMERS)
    if token.work_as(TaskWork).assignee in task.barred(token):
        task.assign(token, None, None)


def _try_join(token: Token) -> None:
    """Check the join again, as the new version may lack the branch that it waits for."""
    join = token.task_spec
    waiting = [each for each in hazards.branches(token.holder) if each.task_spec is join]
    flows = {each.via for each in waiting if each.stage is Stage.WAIT}
    if len(join.incoming) <= 1 or (
        isinstance(join, ParallelGateway) and len(flows) == len(join.incoming)
    ):
        close_incident(token, "withdrawn")
        token.stage = Stage.ENTER
        token.wake()
    elif not isinstance(join, ParallelGateway):
        token.holder.wake()


def _view(token: Token, own: dict[str, Any] | None = None) -> Token:
    """Stands in for the token in an expression, which cannot change the case through it."""
    case = token.case
    stored = Snapshot(token.visible(), partial(case.host.large_value, case.id))
    variables = stored if own is None else ChainMap(own, cast("dict[str, Any]", stored))
    return cast("Token", Standalone(variables, token.now, case.business_key, case.id))


def _source(expression: Expression | None) -> str | None:
    return expression.source if expression else None


def _sources(parameters: Parameters) -> list[tuple[str, str]]:
    return [(name, expression.source) for name, expression in parameters]
