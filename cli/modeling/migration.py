"""amends migration"""

import sys
import time
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import click
from msgspec.structs import astuple

from amends.cli.support import arguments
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, picked, print_json, print_rows, print_table, say
from amends.engine.door import Door
from amends.engine.errors import Invalid
from amends.engine.operations import migrations
from amends.engine.views import migrations as progress
from amends.engine.views.cases import ids_of

_WHILE_ANOTHER_NODE_HAS_IT = 0.1

command = click.Group()
_migration_id = click.argument("migration_id", metavar="ID", type=click.IntRange(1, 2**31 - 1))


def _planned(function: Callable[..., None]) -> Callable[..., None]:
    @click.argument("process")
    @click.argument("source", type=int)
    @click.argument("target", type=int)
    @click.option("--map", "pairs", metavar="OLD=NEW", multiple=True, help="Ids that differ.")
    @click.option("--case", "cases", multiple=True, help="Only this case. May be repeated.")
    @as_json
    @wraps(function)
    def with_plan(
        process: str, source: int, target: int, pairs: list[str], cases: list[str], **others: Any
    ) -> None:
        if any("=" not in pair for pair in pairs):
            raise Invalid("Write --map OLD=NEW, with the ids of two elements.")
        steps = dict(pair.split("=", 1) for pair in pairs)
        with open_door() as door:
            case_ids = ids_of(door, cases) or None
            function(door, migrations.Plan(process, source, target, steps, case_ids), **others)

    return with_plan


@command.command("dry-run")
@_planned
def dry_run(door: Door, plan: migrations.Plan, as_json: bool) -> None:
    """See which cases of version SOURCE fit version TARGET. Exits with 1 if some do not."""
    tried = migrations.dry_run(door, plan)
    if as_json:
        print_json(tried)
    else:
        say(f"Cases that fit: {tried.fitting:,} of {tried.total:,}.")
        deadlines = tried.deadlines
        if deadlines.moved:
            least, most = (
                each / 3600 for each in (deadlines.least_seconds, deadlines.most_seconds)
            )
            say(
                f"Deadlines that would move: {deadlines.moved:,}, by {least:+g} to {most:+g} hours."
            )
        if deadlines.added or deadlines.removed:
            say(f"Deadlines added: {deadlines.added:,}. Removed: {deadlines.removed:,}.")
        for old, new in tried.proposed_steps.items():
            say(f"'{old}' seems to have become '{new}'. If so, add --map {old}={new}.")
        for group in tried.misfits:
            names = ", ".join(each.business_key or each.case_id for each in group.examples)
            more = ", ..." if group.count > len(group.examples) else ""
            say(f"{group.count:,} left behind: {group.cause}\n    {names}{more}")
    sys.exit(1 if tried.misfits else 0)


@command.command()
@arguments.reason
@click.option("--detach", is_flag=True, help="Leave the work to a running server.")
@_planned
def start(door: Door, plan: migrations.Plan, reason: str, detach: bool, as_json: bool) -> None:
    """Migrate the cases of version SOURCE to version TARGET. Exits with 1 if some stay."""
    migration_id = migrations.start(door, plan, reason)
    assert isinstance(migration_id, int)  # The command line needs no second lead.
    say(f"Migration {migration_id} has started.", err=True)
    if detach:
        _report(door, migration_id, as_json=as_json)
    else:
        _carry_on(door, migration_id, as_json=as_json)


@command.command()
@_migration_id
@as_json
def resume(migration_id: int, as_json: bool) -> None:
    """Carry on a migration that was cut short, where no server is running to do it."""
    with open_door() as door:
        _carry_on(door, migration_id, as_json=as_json)


@command.command()
@_migration_id
@arguments.limit
@as_json
def show(migration_id: int, limit: int, as_json: bool) -> None:
    """Show how far a migration is, and the cases that did not fit."""
    with open_door() as door:
        _report(door, migration_id, limit, as_json=as_json)


@command.command("list")
@arguments.limit
@as_json
def list_migrations(limit: int, as_json: bool) -> None:
    """List migrations, newest first."""
    with open_door() as door:
        found = list(map(_summary, progress.latest(door, limit)))
    headings = "Id", "Process", "From", "To", "State", "Cases", "Migrated", "Left behind"
    print_rows(found, headings, "There is no migration.", as_json=as_json)


@command.command()
@_migration_id
def stop(migration_id: int) -> None:
    """Stop a migration. The cases that it has moved stay moved."""
    with open_door() as door:
        migrations.stop(door, migration_id)
        _report(door, migration_id, as_json=False)


def _carry_on(door: Door, migration_id: int, *, as_json: bool) -> None:
    row = progress.show(door, migration_id)
    with click.progressbar(length=row.total, show_pos=True, file=sys.stderr) as bar:
        while row.ended_at is None:
            if not migrations.carry_on(door):
                time.sleep(_WHILE_ANOTHER_NODE_HAS_IT)
            row = progress.show(door, migration_id)
            bar.update(row.moved + row.left_behind - bar.pos)
    _report(door, migration_id, as_json=as_json)
    sys.exit(0 if row.moved == row.total else 1)


def _report(door: Door, migration_id: int, most: int = 50, *, as_json: bool) -> None:
    row = progress.show(door, migration_id)
    left = arguments.first_rows(partial(progress.left_behind, door, migration_id), most)
    if as_json:
        print_json(_summary(row) | {"misfits": left})
        return
    say(f"Migration {row.id} is {row.state}: {row.moved:,} of {row.total:,} migrated.")
    if left:
        print_table(("Id", "Key", "Why it did not fit"), map(astuple, left))


def _summary(row: progress.Migration) -> dict[str, Any]:
    return {"id": row.id, "process_key": row.process} | picked(
        row, "source", "target", "state", "total", "moved", "left_behind"
    )
