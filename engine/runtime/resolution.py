"""What a person can do about an incident."""

from __future__ import annotations

from enum import StrEnum

from amends.engine.errors import Conflict, NeedsConfirmation, Phrase
from amends.engine.runtime import attempts, doubts
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.incidents import close_incident
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Values
from amends.engine.runtime.work import FAULTS, Delivery, JobWork, Stage


class Action(StrEnum):
    RETRY = "retry"
    DONE = "done"
    SKIP = "skip"
    ERROR = "error"


def resolve(
    token: Token,
    action: Action,
    values: Values,
    *,
    by: str | None,
    reason: str,
    error_code: str | None,
    confirmed: bool,
) -> None:
    _check(token, action, by, confirmed=confirmed)
    close_incident(token, action, by, reason)
    if task := _task_decided(token, action):
        task.remember(token, by)
    spec = token.task_spec
    if isinstance(spec, JobTask) and doubts.is_remnant(token):
        _resolve_remnant(token, action, values, by)
    elif action is Action.DONE and token.stage < Stage.MAP_OUTPUTS:
        _mark_done(token, values, by)
    elif action is Action.ERROR:
        if isinstance(token.work, JobWork):
            doubts.settle(token.work, None, None)
        token.stage = Stage.WAIT
        token.deliver(Delivery(variables=token.case.pack(values), by=by, error_code=error_code))
    else:
        _correct(token, values, by, reason)
        if action is Action.SKIP:
            spec.skip(token, by)
        elif _maps_inputs_again(token, values):
            spec.retry(token)


def _check(token: Token, action: Action, by: str | None, *, confirmed: bool) -> None:
    spec = token.task_spec
    if isinstance(spec, JobTask) and doubts.is_remnant(token):
        if action not in (Action.DONE, Action.SKIP):
            raise Conflict(
                Phrase(
                    "The case has moved past '%(step)s', so it cannot run again. Mark it done if "
                    "it happened, or skip it if it did not.",
                    step=spec.label,
                )
            )
    elif action is Action.ERROR and token.stage > Stage.WAIT:
        raise Conflict(
            Phrase("'%(step)s' is already done, so it cannot end in an error.", step=spec.label)
        )
    elif action is Action.RETRY and isinstance(spec, JobTask):
        if spec.repeat_needs_confirmation(token) and token.stage is Stage.WAIT and not confirmed:
            raise NeedsConfirmation(
                Phrase(
                    "'%(step)s' must never run twice, and it may already have run. Check with the"
                    " service, then confirm that it is to be sent again.",
                    step=spec.label,
                )
            )
    elif by is not None and (task := _task_decided(token, action)):
        task.check_not_barred(token, by)


def _task_decided(token: Token, action: Action) -> UserTask | None:
    """The task that this action decides, if any. Four-eyes rules count that as doing it."""
    task = token.task_spec.activity
    is_decided = action is not Action.RETRY and token.stage < Stage.MAP_OUTPUTS
    return task if is_decided and isinstance(task, UserTask) else None


def _resolve_remnant(token: Token, action: Action, values: Values, by: str | None) -> None:
    work = token.work_as(JobWork)
    if not work.unsettled:
        doubts.forget_if_settled(token)
    elif action is Action.DONE:
        doubts.confirm(token, values, by or "")
    else:
        doubts.dismiss(token)


def _mark_done(token: Token, results: Values, by: str | None) -> None:
    work = token.work
    if token.task_spec.handler is not None and token.results is None:
        token.results = {}
    if isinstance(work, JobWork):
        attempts.finish(token, None, results, by)
    else:
        token.task_spec.complete(token, results, by)


def _correct(token: Token, values: Values, by: str | None, reason: str) -> None:
    if values:
        token.case.note(Happened.VARIABLES_SET, token, by=by, variables=values, reason=reason)
    outer = token.task_spec.outer_of(token)
    in_case = outer.visible() if outer else {}
    token.store(values)
    # An input that is mapped from a variable of its own name is corrected at its source too.
    token.store({name: values[name] for name in values if name in in_case}, past_own=True)


def _maps_inputs_again(token: Token, corrections: Values) -> bool:
    """Map a job's inputs again from the current variables. False if that opened an incident."""
    if isinstance(token.work, JobWork) and token.stage is Stage.WAIT:
        try:
            token.task_spec.map_inputs(token)
        except FAULTS as fault:
            token.case.stop_at(token, fault)
            return False
        token.store(corrections)
    return True
