"""Correcting the variables of an open case."""

from collections.abc import Callable

from amends.engine.commands.base import CaseCommand, Variables, checked_reason
from amends.engine.commands.cases import key_in
from amends.engine.commands.four_eyes import Intervention, Planned
from amends.engine.errors import Forbidden
from amends.engine.runtime import four_eyes, lifecycle
from amends.engine.runtime.case import Case
from amends.engine.runtime.corrections import Correction
from amends.engine.runtime.seen import Seen, check_unchanged
from amends.engine.runtime.specs.undo import running_undos
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Values, admit_all
from amends.engine.runtime.work import JobWork
from amends.engine.transactions.batch import Batch


class SetVariables(Intervention, frozen=True, tag="correction"):
    variables: Variables
    by: str | None = None
    reason: str | None = None
    seen: Seen = {}

    def plan(self, case: Case, batch: Batch) -> Planned:
        lifecycle.require_open(case)
        root, values, reason = (
            case.task_tree,
            admit_all(self.variables),
            checked_reason(self.reason),
        )
        check_unchanged(root, self.seen)
        correction, change_key = Correction(root, values), plan_key_change(root, values, batch)

        def correct() -> None:
            correction.apply(self.by, reason)
            change_key()

        return Planned(
            correct,
            root,
            lambda: four_eyes.may_still_run(case.all_tokens()) or bool(running_undos(case)),
            values,
        )


class SetByWorker(CaseCommand[None], frozen=True):
    variables: Variables
    by: str | None
    reason: str

    def change(self, case: Case, batch: Batch) -> None:
        topics = batch.caller.limits.topics
        if not any(
            isinstance(work := token.work, JobWork)
            and work.worker is not None
            and work.aftermath is None
            and (topics is None or work.topic in topics)
            for token in case.all_tokens()
        ):
            raise Forbidden("A worker sets variables only while it holds a job of the case.")
        Correction(case.task_tree, admit_all(self.variables)).apply(self.by, self.reason)


def plan_key_change(at: Token, values: Values, batch: Batch) -> Callable[[], None]:
    """The business key follows the variable that the start form takes it from."""
    case, (*_, process_root) = at.case, at.scopes()
    key = key_in(case.process, values) if process_root is case.task_tree else None
    return (
        (lambda: None) if key in (None, case.business_key) else batch.plan_new_key(case, key or "")
    )
