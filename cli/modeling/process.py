"""amends process"""

from pathlib import Path

import click

from amends.cli.support.environment import open_engine, operator
from amends.cli.support.output import as_json, print_json, print_table, say
from amends.engine.engine import Engine
from amends.engine.operations import versions
from amends.engine.runtime.process import Process
from amends.engine.versions import differences
from amends.engine.versions.contract import contract_of
from amends.models.versions import processes, version_cases, version_forms

command = click.Group()
_optional_version = click.argument("version", type=int, required=False)


@command.command("versions")
@click.argument("process")
@as_json
def list_versions(process: str, as_json: bool) -> None:
    """List a process's versions, with their running cases."""
    with open_engine() as engine, engine.reading() as reader:
        key, connection = versions.numbered(reader, process, None).key, reader.connection
        state, running = (
            processes.states(connection, [key])[key],
            version_cases.counts(connection, key),
        )
        status = {state.version_id: "retired" if state.retired else "current"}
        found = [
            {
                "version": row.number,
                "deployed_at": row.deployed_at,
                "deployed_by": row.deployed_by,
                "running": running.get(row.id, 0),
                "status": status.get(row.id),
            }
            for row in processes.versions_of(connection, key)
        ]
    if as_json:
        print_json(found)
    else:
        headings = "Version", "Deployed", "By", "Running cases", ""
        print_table(headings, [list(each.values()) for each in found])


@command.command()
@click.argument("process")
@click.argument("old", type=int)
@click.argument("new", type=int)
@as_json
def diff(process: str, old: int, new: int, as_json: bool) -> None:
    """Show what differs between two versions."""
    with open_engine() as engine, engine.reading() as reader:
        ids = (versions.numbered(reader, process, number).version_id for number in (old, new))
        found = differences.compare(reader, *ids)
    if as_json:
        print_json(found)
        return
    for each in found:
        say(f"{each.change} {each.kind} {each.element}: {each.label}")
        for setting, before, after in each.settings:
            say(f"    {setting}: {before or '(none)'} -> {after or '(none)'}")
    if not found:
        say("These versions run alike. At most their layout differs.")


@command.command()
@click.argument("process")
@_optional_version
def contract(process: str, version: int | None) -> None:
    """Print what a version's services must provide, as JSON."""
    with open_engine() as engine:
        print_json(contract_of(_version(engine, process, version)))


@command.command()
@click.argument("process")
@_optional_version
@click.option("--to", "folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def download(process: str, version: int | None, folder: Path) -> None:
    """Save a version's model and forms, as they were uploaded. No file is overwritten."""
    with open_engine() as engine, engine.reading() as reader:
        version_id = versions.numbered(reader, process, version).version_id
        model = processes.version_with_file(reader.connection, version_id)
        rows = filter(None, [model, *version_forms.of_version(reader.connection, version_id)])
        contents = {folder / Path(row.file_name).name: row.content for row in rows}
    for path in contents:
        if path.exists():
            raise click.ClickException(f"{str(path)!r} exists. Name another folder with --to.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        path.write_bytes(content)
        say(str(path))


@command.command("make-current")
@click.argument("process")
@click.argument("version", type=int)
def make_current(process: str, version: int) -> None:
    """Have new cases use this version. It revives a retired process."""
    with open_engine() as engine:
        versions.make_current(engine, _version(engine, process, version), operator())
    say(f"New cases of {process} now use version {version}.")


@command.command()
@click.argument("process")
def retire(process: str) -> None:
    """Let no new case start. Running cases go on."""
    with open_engine() as engine:
        versions.retire(engine, _version(engine, process, None).key, operator())
    say(f"{process} is retired.")


def _version(engine: Engine, key: str, number: int | None) -> Process:
    with engine.reading() as reader:
        return versions.numbered(reader, key, number)
