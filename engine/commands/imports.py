"""Makes a case of a workflow that stock SpiffWorkflow has serialized."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from amends.engine.commands import alone
from amends.engine.commands.base import Command
from amends.engine.commands.cases import key_in, optional_name
from amends.engine.errors import Invalid, NotFound
from amends.engine.expressions import to_text
from amends.engine.runtime.case import Case
from amends.engine.runtime.importing import placing
from amends.engine.runtime.importing.stock_files import StockWorkflow, as_variables
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.process import Process
from amends.engine.runtime.projection import waiting_kind
from amends.engine.runtime.values import plain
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
            key, started_at = self._key(process), min(workflow.started_at, batch.now)
            batch.check_may_start(process, key)
            # A rejection must precede any change, so it is first tried where nothing is kept.
            aside = Reader(batch.sources, lambda: batch.connection, batch.now)
            case = Case("trial", process, key, started_at, aside)
            warnings = placing.place(case, workflow, self.by)
            if self.is_dry_run:
                return Imported(None, True, _waits_at(case), warnings)
            with batch.changing(batch.add_case(process, key, started_at)) as case:
                placing.place(case, workflow, self.by)
            batch.remember_request(request, case.id)
            return Imported(case.id, True, _waits_at(case), warnings)

        return apply

    def _key(self, process: Process) -> str | None:
        variables = as_variables(placing.variables_of(self.workflow))
        if self.key_variable is None:
            return key_in(process, variables)
        value = plain(variables).get(self.key_variable)
        if key := optional_name("A business key", to_text(value)):
            return key
        raise Invalid(f"It has no value in '{self.key_variable}', which is to be its key.")


def _waits_at(case: Case) -> list[str]:
    waiting = (token for token in case.tasks.values() if waiting_kind(token))
    return list(dict.fromkeys(token.task_spec.bpmn_id for token in waiting))
