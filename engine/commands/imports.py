"""Makes a case of a workflow that stock SpiffWorkflow has serialized."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from amends.engine.commands import alone
from amends.engine.commands.base import Command
from amends.engine.commands.cases import key_in
from amends.engine.errors import Invalid, NotFound
from amends.engine.expressions import to_text
from amends.engine.runtime.case import Case
from amends.engine.runtime.importing import placing
from amends.engine.runtime.importing.stock_files import StockWorkflow, as_variables
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.projection import waiting_kind
from amends.engine.runtime.values import Values, plain
from amends.engine.transactions.batch import Batch
from amends.engine.transactions.reader import Reader


class Imported(NamedTuple):
    case_id: str | None
    """None for one that a dry run would make."""
    is_new: bool
    """False if this workflow has been imported before, in whichever state."""
    waits_at: Sequence[str] = ()
    warnings: Sequence[str] = ()


class ImportCase(Command[Imported], frozen=True):
    workflow: StockWorkflow
    version: int | None = None
    key_variable: str | None = None
    initiator_variable: str | None = None
    by: str | None = None
    is_dry_run: bool = False

    def prepare(self, batch: Batch) -> Callable[[], Imported]:
        workflow = self.workflow
        process_key = checked_name("Its process's id", workflow.process_key)
        batch.caller.limits.check_process(process_key)
        request = f"import/{checked_name('Its id', workflow.id)}"
        batch.versions.want(process_key)
        batch.requests.want(request)

        def apply() -> Imported:
            if earlier := batch.requests.get(request):
                return Imported(earlier.case_id, is_new=False)
            process = batch.process(process_key, self.version)
            if process is None:
                which = "" if self.version is None else f" in version {self.version}"
                raise NotFound(f"The process '{process_key}' is not deployed{which}.")
            alone.check_import(batch, process)
            variables = as_variables(placing.variables_of(workflow))
            key = _name_in(variables, self.key_variable, "business key")
            key = key or key_in(process, variables)
            initiator = _name_in(variables, self.initiator_variable, "initiator")
            started_at = min(workflow.started_at, batch.now)
            batch.check_may_start(process, key)
            # A rejection must precede any change, so it is first tried where nothing is kept.
            aside = Reader(batch.sources, lambda: batch.connection, batch.now)
            case = Case("trial", process, key, started_at, aside)
            warnings = placing.place(case, workflow, self.by, initiator)
            if self.is_dry_run:
                return Imported(None, True, _waits_at(case), warnings)
            with batch.changing(batch.add_case(process, key, started_at)) as case:
                placing.place(case, workflow, self.by, initiator)
            batch.remember_request(request, case.id, for_ever=True)
            return Imported(case.id, True, _waits_at(case), warnings)

        return apply


def _name_in(variables: Values, variable: str | None, what: str) -> str | None:
    if variable is None:
        return None
    value = plain(variables).get(variable)
    if isinstance(value, dict | list) or not (text := to_text(value)):
        raise Invalid(f"It has no text or number in '{variable}', which is to be its {what}.")
    return checked_name(f"Its {what}", text)


def _waits_at(case: Case) -> list[str]:
    waiting = (token for token in case.tasks.values() if waiting_kind(token))
    return list(dict.fromkeys(token.task_spec.bpmn_id for token in waiting))
