"""amends migration"""

import sys
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from amends.cli.support import arguments
from amends.cli.support.environment import open_engine, operator
from amends.cli.support.output import as_json, print_json, print_table, say
from amends.engine.commands import CarryOnMigration
from amends.engine.engine import Engine
from amends.engine.errors import Invalid
from amends.engine.operations import migrations
from amends.models.db.schema import Record
from amends.models.versions import migration_runs

_WHILE_ANOTHER_NODE_HAS_IT = 0.1
_SHOWN = ("id", "process_key", "source", "target", "state", "total", "moved", "left_behind")
_OF_A_MISFIT = ("case_id", "business_key", "cause")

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
        with open_engine() as engine:
            case_ids = arguments.find_cases(engine, cases) or None
            function(engine, migrations.Plan(process, source, target, steps, case_ids), **others)

    return with_plan


@command.command("dry-run")
@_planned
def dry_run(engine: Engine, plan: migrations.Plan, as_json: bool) -> None:
    """See which cases of version SOURCE fit version TARGET. Exits with 1 if some do not."""
    tried = migrations.dry_run(engine, plan, operator())
    if as_json:
        print_json(tried)
    else:
        say(f"Cases that fit: {tried.fitting:,} of {tried.total:,}.")
        for group in tried.misfits:
            names = ", ".join(each.business_key or each.case_id for each in group.examples)
            more = ", ..." if group.count > len(group.examples) else ""
            say(f"{group.count:,} left behind: {group.cause}\n    {names}{more}")
    sys.exit(1 if tried.misfits else 0)


@command.command()
@arguments.reason
@click.option("--detach", is_flag=True, help="Leave the work to a running server.")
@_planned
def start(engine: Engine, plan: migrations.Plan, reason: str, detach: bool, as_json: bool) -> None:
    """Migrate the cases of version SOURCE to version TARGET. Exits with 1 if some stay."""
    migration_id = migrations.start(engine, plan, operator(), reason)
    say(f"Migration {migration_id} has started.", err=True)
    if detach:
        _report(engine, migration_id, as_json=as_json)
    else:
        _carry_on(engine, migration_id, as_json=as_json)


@command.command()
@_migration_id
@as_json
def resume(migration_id: int, as_json: bool) -> None:
    """Carry on a migration that was cut short, where no server is running to do it."""
    with open_engine() as engine:
        _carry_on(engine, migration_id, as_json=as_json)


@command.command()
@_migration_id
@arguments.limit
@as_json
def show(migration_id: int, limit: int, as_json: bool) -> None:
    """Show how far a migration is, and the cases that did not fit."""
    with open_engine() as engine:
        _report(engine, migration_id, limit, as_json=as_json)


@command.command("list")
@arguments.limit
@as_json
def list_migrations(limit: int, as_json: bool) -> None:
    """List migrations, newest first."""
    with open_engine() as engine, engine.reading() as reader:
        found = list(map(_summary, migration_runs.latest(reader.connection, None, limit)))
    if as_json:
        print_json(found)
    else:
        headings = "Id", "Process", "From", "To", "State", "Cases", "Migrated", "Left behind"
        print_table(headings, [list(each.values()) for each in found], "There is no migration.")


@command.command()
@_migration_id
def stop(migration_id: int) -> None:
    """Stop a migration. The cases that it has moved stay moved."""
    with open_engine() as engine:
        migrations.stop(engine, migration_id, operator())
        _report(engine, migration_id, as_json=False)


def _carry_on(engine: Engine, migration_id: int, *, as_json: bool) -> None:
    row = _find(engine, migration_id)
    with click.progressbar(length=row.total, show_pos=True, file=sys.stderr) as bar:
        while row.ended_at is None:
            if not engine.execute(CarryOnMigration()):
                time.sleep(_WHILE_ANOTHER_NODE_HAS_IT)
            row = _find(engine, migration_id)
            bar.update(row.moved + row.left_behind - bar.pos)
    _report(engine, migration_id, as_json=as_json)
    sys.exit(0 if row.moved == row.total else 1)


def _report(engine: Engine, migration_id: int, most: int = 50, *, as_json: bool) -> None:
    with engine.reading() as reader:
        row = migrations.find(reader, migration_id)
        left = arguments.first_rows(
            lambda page: migration_runs.left_behind(reader.connection, row.id, None, page), most
        )
    misfits = [{name: getattr(each, name) for name in _OF_A_MISFIT} for each in left]
    if as_json:
        print_json(_summary(row) | {"misfits": misfits})
        return
    say(f"Migration {row.id} is {row.state}: {row.moved:,} of {row.total:,} migrated.")
    if left:
        print_table(("Id", "Key", "Why it did not fit"), [list(m.values()) for m in misfits])


def _find(engine: Engine, migration_id: int) -> Record:
    with engine.reading() as reader:
        return migrations.find(reader, migration_id)


def _summary(row: Record) -> dict[str, Any]:
    return {name: getattr(row, name) for name in _SHOWN}
