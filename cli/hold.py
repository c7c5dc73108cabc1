"""amends hold"""

from functools import partial

import click

from amends.cli.support import arguments, bulk
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, picked, print_rows, say
from amends.engine.operations import holds
from amends.engine.views import holds as held

command = click.Group()


@command.command("list")
@arguments.limit
@as_json
def list_cases(limit: int, as_json: bool) -> None:
    """List the cases whose `never` jobs are held, newest first."""
    with open_door() as door:
        found = arguments.first_rows(partial(held.find, door), limit)
        restore = held.last_restore(door)
    if restore is not None:
        say(str(restore.what_happened), err=True)
    names = "case_id", "business_key", "process", "state", "held_jobs"
    rows = [picked(each, *names) for each in found]
    headings = "Id", "Key", "Process", "State", "Jobs held now"
    print_rows(rows, headings, "No case is on hold.", as_json=as_json)


@command.command()
@click.argument("cases", metavar="[CASE]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every case, as after a planned move.")
@arguments.reason
def release(cases: tuple[str, ...], everything: bool, reason: str) -> None:
    """Send the held jobs of cases that did nothing since the backup, and hold no later ones."""
    if bool(cases) == everything:
        raise click.UsageError("Name the cases, or give --all.")
    with open_door() as door:
        if everything:
            say(f"Cases released: {holds.release_all(door, reason):,}")
            return
        ids = {name: arguments.find_case(door, name) for name in cases}
        outcomes = bulk.execute(ids, lambda some: holds.release(door, some, reason))
    bulk.report("released", outcomes, as_json=False)
