"""Taking over the running workflows of stock SpiffWorkflow."""

from collections.abc import Mapping, Sequence
from typing import Any

from amends.engine.access.principals import Permission
from amends.engine.commands.imports import ImportCase, Imported
from amends.engine.door import Door, needs
from amends.engine.errors import Rejected
from amends.engine.runtime.importing.stock_files import MAX_BYTES, StockWorkflow

__all__ = ["MAX_BYTES", "Imported", "import_cases"]


@needs(Permission.IMPORT)
def import_cases(
    door: Door,
    workflows: Sequence[bytes | Mapping[str, Any]],
    *,
    version: int | None = None,
    key_variable: str | None = None,
    initiator_variable: str | None = None,
    dry_run: bool = False,
) -> list[Imported | Rejected]:
    """Each becomes a case whole or is refused, by itself. A second import of one does nothing."""

    def command(source: bytes | Mapping[str, Any]) -> ImportCase:
        workflow, by = StockWorkflow(source), door.by.name
        return ImportCase(workflow, version, key_variable, initiator_variable, by, dry_run)

    return door.run_made(workflows, command, Imported)
