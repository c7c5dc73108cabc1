"""Commands for a case as a whole."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from amends.engine.commands import alone
from amends.engine.commands.base import CaseCommand, Command, Variables, checked_reason
from amends.engine.errors import Invalid, NotFound, Phrase
from amends.engine.expressions import to_text
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime import lifecycle
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.process import Process
from amends.engine.runtime.projection import waiting_kind
from amends.engine.runtime.values import Values, admit_all, plain
from amends.engine.transactions.batch import Batch
from amends.engine.transactions.inspection import skipped_undos


class OpenStep(NamedTuple):
    step: int
    element: str
    kind: StepKind


class Started(NamedTuple):
    case_id: str
    is_new: bool
    """False if a request with the same id has started it earlier."""
    waits_at: Sequence[OpenStep] = ()
    """The new case's open steps, so that the caller need not look up the first task."""


class StartCase(Command[Started], frozen=True):
    process: str
    business_key: str | None = None
    variables: Variables = {}
    by: str | None = None
    request_id: str | None = None
    version: int | None = None
    """The current one, unless a number is given."""
    case_id: str | None = None
    """Only where the caller has been told the id already."""

    def checked_names(self) -> tuple[str, str | None, str | None]:
        """The process, the business key and the request."""
        process = checked_name("A process's key", self.process)
        key = optional_name("A business key", self.business_key)
        request = optional_name("A request's id", self.request_id)
        return process, key, request and f"start/{process}/{request}"

    def prepare(self, batch: Batch) -> Callable[[], Started]:
        process_key, key, request = self.checked_names()
        batch.caller.limits.check_process(process_key)
        variables = admit_all(self.variables)
        batch.versions.want(process_key)
        if key:
            batch.key_holders.want(key)
        if request:
            batch.requests.want(request)

        def apply() -> Started:
            if request and (earlier := batch.requests.get(request)):
                return Started(earlier.case_id or "", is_new=False)
            process = batch.process(process_key, self.version)
            if process is None:
                raise not_deployed(process_key, self.version)
            alone.check_start(batch, process, variables)
            own_key = _own_key(batch, process, key, variables)
            starts = lifecycle.starts_for(process, Standalone(plain(variables), batch.now, own_key))
            case = batch.start(process, starts, own_key, variables, self.by, None, self.case_id)
            if request:
                batch.remember_request(request, case.id)
            return Started(case.id, is_new=True, waits_at=_open_steps(case))

        return apply


def not_deployed(process: str, version: int | None) -> NotFound:
    which = "" if version is None else f" in version {version}"
    return NotFound(f"The process '{process}' is not deployed{which}.")


def key_in(process: Process, variables: Values) -> str | None:
    """The value of the field that the start form names as the business key, if it is given."""
    name = process.start_form and process.start_form.business_key
    if name is None or name not in variables:
        return None
    return optional_name("A business key", to_text(plain(variables)[name]))


def _open_steps(case: Case) -> list[OpenStep]:
    return [
        OpenStep(token.id, token.task_spec.bpmn_id, kind)
        for token in case.tasks.values()
        if (kind := waiting_kind(token)) and token.incident is None
    ]


def optional_name(what: str, text: str | None) -> str | None:
    return checked_name(what, text) if text and text.strip() else None


class _Decision(CaseCommand[None], frozen=True):
    by: str | None = None
    reason: str | None = None


class SuspendCase(_Decision, frozen=True):
    def change(self, case: Case, batch: Batch) -> None:
        lifecycle.suspend(case, self.by, checked_reason(self.reason))


class ResumeCase(_Decision, frozen=True):
    def change(self, case: Case, batch: Batch) -> None:
        lifecycle.resume(case, self.by, checked_reason(self.reason))


class CancelCase(_Decision, frozen=True):
    """Stop the case, and leave what it has done as it is."""

    def change(self, case: Case, batch: Batch) -> None:
        lifecycle.cancel_without_undo(case, self.by, checked_reason(self.reason))


class UndoCase(_Decision, frozen=True):
    """Cancel with undo. Past a point of no return it takes `override` and a reason."""

    override: bool = False

    def change(self, case: Case, batch: Batch) -> None:
        lifecycle.cancel_with_undo(
            case, self.by, checked_reason(self.reason), override=self.override
        )


class UndoLeftStanding(_Decision, frozen=True):
    """Undo the finished steps of interrupted activities, and those whose undo was skipped."""

    def change(self, case: Case, batch: Batch) -> None:
        skipped = skipped_undos(batch, case)
        lifecycle.undo_left_standing(case, skipped, self.by, checked_reason(self.reason))


def _own_key(batch: Batch, process: Process, given: str | None, variables: Values) -> str | None:
    """A service chooses its keys freely. Nobody else can dodge `uniqueKey=ever` that way."""
    if given and batch.caller.four_eyes != "bound":
        return given
    in_form = key_in(process, variables)
    if process.unique_key == "ever" and batch.caller.four_eyes == "bound":
        if given and in_form and given != in_form:
            raise Invalid(
                f"The business key must be that of the form, {in_form!r}, or be left out."
            )
        if not (given or in_form):
            raise Invalid(Phrase("Each case of this process needs a key of its own."))
    return given or in_form
