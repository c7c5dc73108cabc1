"""What a person can do about an incident."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum

from amends.engine.errors import Conflict, NeedsConfirmation, Phrase
from amends.engine.runtime import attempts, doubts
from amends.engine.runtime.corrections import Correction, is_sent, without_inputs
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


def plan_resolution(
    token: Token,
    action: Action,
    values: Values,
    *,
    by: str | None,
    reason: str,
    error_code: str | None = None,
    confirmed: bool = False,
) -> Callable[[], None]:
    """Raises a rejection now, or gives the change to make."""
    _check(token, action, by, confirmed=confirmed)
    spec, is_remnant = token.task_spec, is_moved_past(token)
    is_result = action is Action.DONE and token.stage < Stage.MAP_OUTPUTS
    correction = Correction(
        token, {} if is_remnant or is_result or action is Action.ERROR else values
    )

    def resolve() -> None:
        close_incident(token, action, by, reason)
        if task := _task_decided(token, action):
            task.remember(token, by)
        if is_remnant:
            _resolve_remnant(token, action, values, by)
        elif is_result:
            _mark_done(token, values, by)
        elif action is Action.ERROR:
            if isinstance(token.work, JobWork):
                doubts.settle(token.work, None, None)
            token.stage = Stage.WAIT
            token.deliver(Delivery(variables=token.case.pack(values), by=by, error_code=error_code))
        else:
            correction.apply(by, reason)
            if action is Action.SKIP:
                spec.skip(token, by)
            elif _maps_inputs_again(token, values):
                spec.retry(token)

    return resolve


def is_moved_past(token: Token) -> bool:
    return isinstance(token.task_spec, JobTask) and doubts.is_remnant(token)


def _check(token: Token, action: Action, by: str | None, *, confirmed: bool) -> None:
    spec = token.task_spec
    if is_moved_past(token):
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
            raise may_have_run(token)
    elif by is not None and (task := _task_decided(token, action)):
        task.check_not_barred(token, by)


def may_have_run(token: Token) -> NeedsConfirmation:
    return NeedsConfirmation(
        Phrase(
            "'%(step)s' must never run twice, and it may already have run. Check with the"
            " service, then confirm that it is to be sent again.",
            step=token.task_spec.label,
        )
    )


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


def _maps_inputs_again(token: Token, corrections: Values) -> bool:
    """Map a job's inputs again from the current variables. False if that opened an incident."""
    if isinstance(token.work, JobWork) and token.stage is Stage.WAIT:
        own, token.data = token.data, without_inputs(token)
        try:
            token.task_spec.map_inputs(token)
        except FAULTS as fault:
            token.data = own
            token.case.stop_at(token, fault)
            return False
        token.store(corrections)
    return True


def sent_jobs(at: Token) -> dict[int, str]:
    """The other jobs of its case that a correction no longer reaches. Labels, by step."""
    return {
        each.id: each.task_spec.label
        for each in at.case.all_tokens()
        if each is not at and is_sent(each) and not is_moved_past(each)
    }
