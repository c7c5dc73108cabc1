"""Jobs that the case has moved past while an attempt could still report success.

Such a job stays as a remnant at the root of the case, under its old id, even after the case ends.
"""

from __future__ import annotations

from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, cast

from amends.engine.runtime.effects import Happened
from amends.engine.runtime.incidents import close_incident, open_incident
from amends.engine.runtime.ledger import undo_data_of
from amends.engine.runtime.specs.undo import running_undos, start_undo
from amends.engine.runtime.values import Values, admit
from amends.engine.runtime.work import (
    FAULTS,
    Aftermath,
    CaseState,
    IncidentKind,
    JobWork,
    Reach,
    Stage,
    UndoData,
    UndoWork,
)

if TYPE_CHECKING:
    from amends.engine.runtime.specs.jobs import JobTask
    from amends.engine.runtime.token import Token

DEFAULT_LEASE = timedelta(minutes=5)


def is_remnant(token: Token) -> bool:
    work = token.work
    return token.stage is Stage.WAIT and isinstance(work, JobWork) and work.aftermath is not None


def settle(work: JobWork, aftermath: Aftermath | None, answered: int | None) -> None:
    """End the doubt. Attempts other than `answered` are dismissed, but may still answer late."""
    work.dismissed = [each for each in work.dismissed + work.unsettled if each != answered]
    work.unsettled = []
    work.aftermath = aftermath
    work.worker = work.wake_at = work.available_at = None
    work.silent = False


def settle_as_done(token: Token, succeeded: int | None) -> None:
    """Settle a job as done by the attempt `succeeded`, or by a person if that is None.

    If the step is not safe to repeat, attempts after the successful one stay in doubt, as each may
    have done it a second time.
    """
    work = token.work_as(JobWork)
    later = [each for each in work.unsettled if succeeded is not None and each > succeeded]

    def are_others_harmless() -> bool:
        return work.is_atomic or cast("JobTask", token.task_spec).may_repeat(token)

    if not later or are_others_harmless():
        settle(work, Aftermath.DONE, succeeded)
        if work.dismissed and succeeded and are_others_harmless():
            work.dismissed = []
        return
    earlier = [each for each in work.unsettled if each not in later]
    work.dismissed = [each for each in work.dismissed + earlier if each != succeeded]
    work.unsettled, work.aftermath, work.available_at = later, Aftermath.DONE, None
    work.wake_at = work.wake_at or token.instant


def move_past(token: Token) -> None:
    work = token.work
    if not isinstance(work, JobWork) or work.aftermath is not None:
        return
    work.aftermath = Aftermath.IN_DOUBT if work.unsettled else Aftermath.DISMISSED
    work.available_at = None
    work.keep_if_done = token.case.state is CaseState.CANCELLED
    if work.unsettled and work.wake_at is None:
        work.wake_at = token.instant + DEFAULT_LEASE
    if token.task_spec.handler is not None and (work.unsettled or work.dismissed):
        work.undo_data = undo_data_of(token)


def must_be_remembered(token: Token) -> bool:
    work = token.work
    if token.incident is not None and token.incident.kind in _TO_PUT_RIGHT:
        return True
    if not isinstance(work, JobWork) or not (work.unsettled or work.dismissed):
        return False
    spec = cast("JobTask", token.task_spec)
    if work.aftermath is Aftermath.DONE:
        return True
    return not spec.may_repeat(token) or spec.handler is not None or spec.irreversible


def move_to_root(token: Token) -> None:
    case, work = token.case, token.work_as(JobWork)
    keeps_incident = token.incident is not None and token.incident.kind in _ABOUT_THE_OUTCOME
    if not keeps_incident:
        close_incident(token, "withdrawn")
    elif token.incident is not None and token.incident.kind is IncidentKind.OUTCOME_UNKNOWN:
        ask_a_person(token)  # Reopen it: now a retry is impossible, and `done` leads to an undo.
    case.remove(token)
    remnant = case.place(case.task_tree, token.task_spec, token.id, token.since)
    remnant.stage, remnant.work = Stage.WAIT, work
    remnant.row_kinds, remnant.incident = token.row_kinds, token.incident
    remnant.take_state()
    remnant.touch()
    case.remnants.setdefault(remnant.id, False)
    if keeps_incident:
        work.wake_at = None


_TO_PUT_RIGHT = (IncidentKind.DONE_TWICE, IncidentKind.DONE_TOO_LATE)
"""Incidents that no undo can fix. They stay open after the step, until a person resolves them."""
_ABOUT_THE_OUTCOME = (IncidentKind.OUTCOME_UNKNOWN, *_TO_PUT_RIGHT)


def ask_a_person(token: Token) -> None:
    work = token.work_as(JobWork)
    work.worker = work.wake_at = None
    cause = work.last_failure or "No answer came."
    if work.aftermath is not None:  # These cannot be retried, so they make a group of their own.
        cause = f"The case has moved on. {cause}"
    open_incident(token, IncidentKind.OUTCOME_UNKNOWN, cause)


def dismiss(token: Token) -> None:
    """Assume that the attempts in doubt did not happen."""
    work = token.work_as(JobWork)
    settle(work, Aftermath.DONE if work.aftermath is Aftermath.DONE else Aftermath.DISMISSED, None)
    forget_if_settled(token)


def forget_if_settled(token: Token) -> None:
    token.touch()
    if is_remnant(token):
        token.case.remnants.setdefault(token.id, False)
        if token.incident is None and not must_be_remembered(token):
            token.case.remove(token)
        token.holder.wake()


def confirm(remnant: Token, results: Values, by: str) -> None:
    """A person confirms that the latest attempt in doubt succeeded. It may still answer too."""
    remnant.results = results
    succeed_late(remnant, None, results, by)


def _confirmed_attempt(token: Token) -> int | None:
    """The attempt that a person confirmed. `confirm` sets `results` until that attempt answers."""
    is_confirmed = is_remnant(token) and token.results is not None
    return max(token.work_as(JobWork).dismissed, default=None) if is_confirmed else None


def succeed_late(token: Token, attempt: int | None, results: Values, by: str | None = None) -> None:
    case, spec = token.case, cast("JobTask", token.task_spec)
    work = token.work_as(JobWork)
    was_done = work.aftermath is Aftermath.DONE
    was_confirmed = attempt is not None and attempt == _confirmed_attempt(token)
    settle_as_done(token, attempt)
    number = attempt or max(work.dismissed)
    case.note(Happened.LATE_SUCCESS, token, by=by, variables=results, attempt=number)
    if was_confirmed:
        token.results = None
    elif was_done:
        if not spec.may_repeat(token):
            cause = f"Attempt {number} succeeded after the step was already done."
            open_incident(token, IncidentKind.DONE_TWICE, cause)
    else:
        if is_remnant(token):
            close_incident(token, "answered")
        spec.pass_point_of_no_return(case)
        if spec.handler is not None:
            _undo(token, results)
        elif by is None and not work.keep_if_done:
            cause = "It succeeded after the case had moved on, and nothing in the model undoes it."
            open_incident(token, IncidentKind.DONE_TOO_LATE, cause)
    forget_if_settled(token)


def _undo(token: Token, results: Values) -> None:
    case, work = token.case, token.work_as(JobWork)
    assert work.undo_data is not None  # Set by `move_past`.
    record = case.ledger.append(token, [], _with_results(token, work.undo_data, results))
    work.undo_data = None
    if case.state is CaseState.COMPENSATING:
        for undo in running_undos(case):
            undo.undo_plan = None
    elif work.keep_if_done and case.state is CaseState.CANCELLED:
        record.left_standing = True
    else:
        start_undo(case, UndoWork(reach=Reach.ONE_STEP, step=token.id))


def _with_results(token: Token, data: UndoData, results: Values) -> UndoData:
    """Add a late success's results and outputs to the undo data. The case never gets them."""
    variables = data.variables.unpack() | token.task_spec.as_variables(token, results)
    own_data = token.data
    for name, expression in cast("JobTask", token.task_spec).late_outputs(results):
        token.data = data.process_variables.unpack() | variables
        # A mapping that fails must not hold up the undo: the raw results are there.
        with suppress(*FAULTS):
            variables[name] = admit(name, expression.evaluate(token))
    token.data = own_data
    data.variables = token.case.pack(variables)
    return data
