"""amends doctor"""

import click

from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, print_json, print_table, say
from amends.engine.operations import doctor


@click.command()
@click.argument("case_ids", metavar="[CASE-ID]...", nargs=-1)
@click.option("--rebuild", is_flag=True, help="Write the rows that are wrong anew, from the state.")
@as_json
def command(case_ids: tuple[str, ...], rebuild: bool, as_json: bool) -> None:
    """Check that every case's rows agree with its state.

    Exits with 1 if any does not, or if cases are on hold after a restore.
    It is safe while cases run.
    """
    rebuilt: list[str] = []
    with open_door() as door:
        report = doctor.examine(door, case_ids or None)
        if rebuild and (rebuilt := doctor.rebuild(door, report.findings)):
            report = doctor.examine(door, case_ids or None)
    if as_json:
        result = {"checked": report.checked, "rebuilt": rebuilt, "findings": report.findings}
        print_json(result | ({"hold": report.hold} if report.hold else {}))
    else:
        if rebuilt:
            say(f"Rebuilt the rows of: {', '.join(rebuilt)}")
        rows = [
            (each.case_id, each.table, each.problem, "yes" if each.can_rebuild else "no")
            for each in report.findings
        ]
        all_well = "Each case's rows agree with its state." if report.hold else "Nothing is wrong."
        print_table(("Id", "Table", "Problem", "Can be rebuilt"), rows, all_well)
        say(f"Cases checked: {report.checked:,}")
        if report.hold:
            say(f"{report.hold} See: amends hold list")
    if report.findings or report.hold:
        raise SystemExit(1)
