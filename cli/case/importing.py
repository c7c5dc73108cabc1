"""amends case import"""

from pathlib import Path
from typing import Any

import click

from amends.cli.support import bulk
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, printable, say
from amends.engine.errors import Rejected
from amends.engine.operations.imports import MAX_BYTES, Imported, import_cases

_FILES_IN_MEMORY = 20


@click.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--version", type=click.IntRange(1, 2**31 - 1), help="Default: the current one.")
@click.option("--key-variable", metavar="NAME", help="The variable that holds the business key.")
@click.option(
    "--initiator-variable", metavar="NAME", help="The variable that names the user who started it."
)
@click.option("--dry-run", is_flag=True, help="Show what would happen, and change nothing.")
@as_json
def import_files(files: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Make a case of each workflow that SpiffWorkflow 2 or 3 has serialized.

    It goes on from where it stood, on the deployed process of the same id. A second run imports
    only what is missing.
    """
    with open_door() as door:
        outcomes = bulk.execute(
            {str(path): path for path in files},
            lambda some: import_cases(door, list(map(_read, some)), **options),
            at_once=_FILES_IN_MEMORY,
        )
    for name, outcome in outcomes.items():
        if not (as_json or isinstance(outcome, Rejected)):
            for line in (_summary(outcome), *outcome.warnings):
                say(printable(f"{name}: {line}"))
    bulk.report(
        "importable" if options["dry_run"] else "imported",
        outcomes,
        as_json=as_json,
        shown=lambda name, each: {"from": name, **each._asdict()},
    )


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _summary(imported: Imported) -> str:
    if not imported.is_new:
        return f"It was imported before, as case {imported.case_id}."
    case = f"Case {imported.case_id}" if imported.case_id else "It would be a case"
    return f"{case}, at {', '.join(imported.waits_at)}." if imported.waits_at else f"{case}."
