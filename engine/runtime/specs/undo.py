"""Undo: throws, a transaction's cancel, and the token that runs the handlers.

An undo's token stands at the root of the case, not under its throw, so that interrupting
the throw never interrupts a handler that has started.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from amends.engine.runtime.effects import Happened, RecordState, UndoRow
from amends.engine.runtime.ledger import path_inside, read_path, read_undo_data
from amends.engine.runtime.routing import throw_cancel
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import Throwing
from amends.engine.runtime.specs.loops import SAVED_TOGETHER
from amends.engine.runtime.specs.scope import interrupt_scope
from amends.engine.runtime.work import (
    CaseState,
    HandlerWork,
    JobWork,
    Reach,
    Stage,
    ThrowWait,
    UndoWork,
)

if TYPE_CHECKING:
    from amends.engine.runtime.case import Case
    from amends.engine.runtime.token import Token

UNDO = "#undo"
HANDLER = "#handler"


def start_undo(case: Case, work: UndoWork) -> Token:
    token = case.spawn(case.task_tree, case.process.elements[UNDO])
    token.stage, token.work = Stage.WAIT, work
    token.wake()
    return token


def running_undos(case: Case) -> list[Token]:
    children = case.task_tree.loaded_children.values()
    return [child for child in children if isinstance(child.work, UndoWork)]


def stop_undo(token: Token) -> None:
    """Let the undo's running handlers finish, and start no more."""
    token.work_as(UndoWork).stopped = True
    token.touch()
    token.wake()


class ThrowCompensation(Throwing):
    target: str | None = None
    parallel = False
    waits = True

    def begin(self, token: Token) -> None:
        if not self.waits:
            token.wake()  # Queued first, so that the handlers start before the flow goes on.
        work = UndoWork(
            reach=Reach.SCOPES,
            parallel=self.parallel,
            scopes=_covered_scopes(token.holder),
            activity=self.target,
            version=self.process.version_id,
            before=token.case.entry_count + 1,
            thrower=token.id if self.waits else None,
            home=token.holder.id,
        )
        undo = start_undo(token.case, work)
        if self.waits:
            token.work = ThrowWait(undo=undo.id)

    def resume(self, token: Token) -> None:
        if not isinstance(token.work, ThrowWait) or token.work.undo not in token.case.tasks:
            self.undone(token)

    def undone(self, token: Token) -> None:
        self.finish(token)

    def retire(self, token: Token) -> None:
        if isinstance(token.work, ThrowWait) and (undo := token.case.tasks.get(token.work.undo)):
            stop_undo(undo)
        super().retire(token)


class CancelEnd(ThrowCompensation):
    def begin(self, token: Token) -> None:
        interrupt_scope(token.holder, sparing=token)
        super().begin(token)

    def undone(self, token: Token) -> None:
        throw_cancel(token)


def _covered_scopes(root: Token) -> list[list[int]]:
    scopes = [path_inside(root)]
    subprocess = root.owner
    if subprocess is not None and subprocess.task_spec.is_event_subprocess:
        around = subprocess.holder
        if isinstance(undone := around.work, HandlerWork):
            scopes.append([*undone.path, undone.step])
        else:
            scopes.append(path_inside(around))
    return scopes


class Undo(Element):
    is_recorded = False
    stops_errors = True

    def outer_of(self, token: Token) -> Token:
        return token.case.token(token.work_as(UndoWork).home or 0) or token.holder

    def has_parts(self, token: Token) -> bool:
        return token.work_as(UndoWork).parallel

    def outlives_interruption(self, token: Token) -> bool:
        return True

    def child_ended(self, token: Token, child: Token) -> None:
        token.work_as(UndoWork).running -= 1
        token.touch()
        token.wake()

    def resume(self, token: Token) -> None:
        work = token.work_as(UndoWork)
        case = token.case
        if work.reach is Reach.CASE and not work.stopped and _must_wait(token):
            token.undo_plan = None
            return
        if not work.stopped and (work.parallel or not work.running):
            for record in reversed(self._next_records(token, work)):
                self._start_handler(token, record)
        if work.running:
            return
        token.stage = Stage.LEAVE
        if work.thrower is not None and (thrower := case.token(work.thrower)):
            thrower.wake()
        if work.reach is Reach.CASE:
            case.end(CaseState.COMPENSATED, Happened.CASE_COMPENSATED)

    @staticmethod
    def _next_records(token: Token, work: UndoWork) -> list[UndoRow]:
        if token.undo_plan is None:
            token.undo_plan = token.case.ledger.plan(work)[::-1]
        taken: list[UndoRow] = []
        while token.undo_plan and (work.parallel or not taken):
            # Another undo may have claimed it since the plan was made.
            if (record := token.undo_plan.pop()).state is RecordState.OPEN:
                taken.append(record)
        return taken

    def _start_handler(self, token: Token, record: UndoRow) -> None:
        case, work = token.case, token.work_as(UndoWork)
        case.ledger.mark(record, RecordState.UNDOING)
        work.running += 1
        overlay = case.spawn(
            token, self.process.elements[HANDLER], apart=work.running > SAVED_TOGETHER
        )
        overlay.start_waiting()
        overlay.work = HandlerWork(step=record.step, path=read_path(record.path))
        data = read_undo_data(record.data)
        *_, process_root = token.scopes()
        if data.process_run != process_root.id:
            overlay.data.update(data.process_variables.unpack())
        overlay.data.update(data.variables.unpack())
        handler = case.host.version(record.version_id).elements[record.handler or ""]
        step = case.spawn(overlay, handler)
        _note(case, Happened.UNDO_STARTED, record, step)
        step.wake()


def _must_wait(undo: Token) -> bool:
    """A cancelled case is undone only once no job is in doubt and no other handler runs."""
    return any(
        (isinstance(token.work, JobWork) and bool(token.work.unsettled))
        or (isinstance(token.work, UndoWork) and token is not undo)
        for token in undo.holder.loaded_children.values()
    )


class Handler(Element):
    """The parent of a running undo handler. Holds the undone step's variables for it to see."""

    is_recorded = False
    is_overlay = True

    def child_skipped(self, token: Token) -> None:
        token.work_as(HandlerWork).skipped = True
        token.touch()

    def child_ended(self, token: Token, child: Token) -> None:
        ledger, work = token.case.ledger, token.work_as(HandlerWork)
        record, skipped = ledger.records[work.step], work.skipped
        ledger.mark(record, RecordState.SKIPPED if skipped else RecordState.UNDONE)
        ledger.consume_inside(record.step)
        # Steps inside a handler are part of the undo, so they are never undone themselves.
        ledger.consume_inside(token.id)
        _note(token.case, Happened.UNDO_SKIPPED if skipped else Happened.STEP_UNDONE, record, child)
        token.stage = Stage.LEAVE
        token.wake()


def _note(case: Case, happened: Happened, record: UndoRow, handler: Token) -> None:
    entry = case.note(happened, handler=handler.task_spec.bpmn_id, handler_step=handler.id)
    entry.version_id, entry.element, entry.step = record.version_id, record.element, record.step
