"""What is done to a case as a whole: start, suspend, resume, cancel and undo."""

from __future__ import annotations

from collections.abc import Sequence

from amends.engine.errors import Conflict, Invalid, NeedsConfirmation, Phrase
from amends.engine.expressions.python.library import People
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime import doubts
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened, UndoRow
from amends.engine.runtime.process import Process
from amends.engine.runtime.search import KEY
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import StartEvent
from amends.engine.runtime.specs.scope import interrupt_scope
from amends.engine.runtime.specs.triggers import ConditionTrigger, MessageTrigger
from amends.engine.runtime.specs.undo import running_undos, start_undo, stop_undo
from amends.engine.runtime.values import Values
from amends.engine.runtime.work import CaseState, JobWork, Reach, Subscription, UndoWork

OPEN_STATES = (CaseState.ACTIVE, CaseState.SUSPENDED, CaseState.COMPENSATING)
_STATES = {
    CaseState.ACTIVE: Phrase("active"),
    CaseState.SUSPENDED: Phrase("suspended"),
    CaseState.COMPENSATING: Phrase("compensating"),
    CaseState.COMPLETED: Phrase("completed"),
    CaseState.CANCELLED: Phrase("cancelled"),
    CaseState.COMPENSATED: Phrase("compensated"),
}


def starts_for(process: Process, context: Standalone) -> Sequence[Element]:
    """The start events for a case that is started by hand, not by an event."""
    starts = process.spec.default_starts()
    conditional = [e for e in process.start_events if isinstance(e.trigger, ConditionTrigger)]
    if conditional and (not starts or starts[0] in conditional):
        for event in conditional:
            if isinstance(event.trigger, ConditionTrigger) and event.trigger.check(context)[0]:
                return [event]
        raise Invalid(
            Phrase(
                "These variables meet no start condition of '%(process)s'.", process=process.name
            )
        )
    if process.start_events and not starts:
        raise Invalid(
            Phrase(
                "'%(process)s' is started by one of its messages or signals.", process=process.name
            )
        )
    return starts


def start(case: Case, starts: Sequence[Element], variables: Values, by: str | None) -> None:
    case.ledger.begin()
    if case.process.remembers_people:
        case.people = People(initiator=by)
    if case.business_key is not None:
        case.search_written[KEY] = None
    case.note(Happened.CASE_STARTED, by=by, variables=variables)
    for event in starts:
        if isinstance(event, StartEvent) and event.initiator_variable:
            variables = variables | {event.initiator_variable: by}
    case.process.spec.open(case, None, starts, variables)


def suspend(case: Case, by: str | None, reason: str | None) -> None:
    _require(case, [CaseState.ACTIVE], Phrase("suspended"))
    _enter(case, CaseState.SUSPENDED)
    case.note(Happened.CASE_SUSPENDED, by=by, reason=reason)


def resume(case: Case, by: str | None, reason: str | None) -> None:
    _require(case, [CaseState.SUSPENDED], Phrase("resumed"))
    _enter(case, CaseState.ACTIVE)
    case.note(Happened.CASE_RESUMED, by=by, reason=reason)


def cancel_without_undo(case: Case, by: str | None, reason: str | None) -> None:
    _require(case, [CaseState.ACTIVE, CaseState.SUSPENDED], Phrase("cancelled"))
    case.end(CaseState.CANCELLED, Happened.CASE_CANCELLED, by=by, reason=reason)
    _stop_open_work(case)


def cancel_with_undo(case: Case, by: str | None, reason: str | None, *, override: bool) -> None:
    if case.state in (CaseState.COMPENSATING, CaseState.COMPENSATED):
        raise Conflict(Phrase("This case is already undone, or is being undone."))
    blocking = points_of_no_return(case)
    if blocking and not override:
        raise NeedsConfirmation(
            Phrase(
                "The case is past a point of no return: '%(step)s' cannot be taken back.",
                step=blocking[0],
            )
        )
    if blocking and not reason:
        raise Invalid(Phrase("Give a reason for undoing a case that is past a point of no return."))
    case.note(Happened.CASE_UNDO_STARTED, by=by, reason=reason, overridden=blocking or None)
    case.state, case.ended_at, case.completed = CaseState.COMPENSATING, None, False
    _stop_open_work(case)
    for token in list(case.task_tree.loaded_children.values()):
        work = token.work
        if isinstance(work, JobWork) and work.unsettled:
            work.keep_if_done = False
            if work.worker is None and token.incident is None:
                doubts.ask_a_person(token)
    start_undo(case, UndoWork(reach=Reach.CASE, parallel=case.process.undo_in_parallel))


def undo_left_standing(
    case: Case, skipped: Sequence[UndoRow], by: str | None, reason: str | None
) -> None:
    states = CaseState.ACTIVE, CaseState.COMPLETED, CaseState.CANCELLED, CaseState.COMPENSATED
    _require(case, states, Phrase("undone in part"))
    work = UndoWork(reach=Reach.LEFT_STANDING, before=case.entry_count + 1)
    if not (skipped or case.ledger.plan(work)):
        raise Conflict(Phrase("This case has no finished steps that were left standing."))
    if any(undo.work_as(UndoWork).reach is Reach.LEFT_STANDING for undo in running_undos(case)):
        raise Conflict(Phrase("The steps that were left standing are already being undone."))
    for token in case.all_tokens() if skipped else ():
        if doubts.is_remnant(token) and token.work_as(JobWork).unsettled:
            raise Conflict(
                Phrase("First settle whether '%(step)s' has happened.", step=token.task_spec.label)
            )
    for row in skipped:
        case.ledger.reopen(row)
    case.note(Happened.LEFTOVER_UNDO_STARTED, by=by, reason=reason)
    start_undo(case, work)


def undo_plan(case: Case, reach: Reach) -> list[UndoRow]:
    return case.ledger.plan(UndoWork(reach=reach))


def points_of_no_return(case: Case) -> list[str]:
    """The irreversible steps that are complete or in doubt."""
    in_doubt = [
        token.task_spec.label
        for token in case.all_tokens()
        if token.task_spec.irreversible and isinstance(token.work, JobWork) and token.work.unsettled
    ]
    return list(dict.fromkeys(case.points_of_no_return + in_doubt))


def _stop_open_work(case: Case) -> None:
    for undo in running_undos(case):
        if undo.work_as(UndoWork).reach is not Reach.ONE_STEP:
            stop_undo(undo)
    interrupt_scope(case.task_tree)
    _enter(case, case.state)


def _enter(case: Case, state: CaseState) -> None:
    """Set the case's state and save every token again, as their rows depend on that state."""
    case.state = state
    for token in case.all_tokens():
        token.touch()


def _require(case: Case, states: Sequence[CaseState], done: Phrase) -> None:
    if case.state not in states:
        raise Conflict(
            Phrase(
                "This case is %(state)s, so it cannot be %(done)s.",
                state=_STATES[case.state],
                done=done,
            )
        )


def require_open(case: Case) -> None:
    _require(case, OPEN_STATES, Phrase("changed"))


def change_key(case: Case, key: str) -> None:
    """Steps that wait for a message under the case's key now wait under the new one."""
    case.search_written.setdefault(KEY, case.business_key)
    former, case.business_key = case.business_key, key
    for token in case.all_tokens():
        trigger, work = getattr(token.task_spec, "trigger", None), token.work
        if (
            isinstance(trigger, MessageTrigger)
            and isinstance(work, Subscription)
            and trigger.correlation_key is None
            and (trigger.conversation is None or work.key == former)
        ):
            work.key = key
            token.touch()
