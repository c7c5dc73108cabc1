"""amends process"""

from pathlib import Path

import click

from amends.cli.modeling import model_files
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, picked, print_json, print_rows, say
from amends.engine.operations import versions
from amends.engine.views import processes

command = click.Group()
_optional_version = click.argument("version", type=int, required=False)


@command.command("versions")
@click.argument("process")
@as_json
def list_versions(process: str, as_json: bool) -> None:
    """List a process's versions, with their running cases."""
    with open_door() as door:
        found, standing, running = processes.lineage(door, process)
    status = {standing.version_id: "retired" if standing.retired else "current"}
    rows = [
        picked(each, "version", "deployed_at", "deployed_by")
        | {"running": running.get(each.version_id, 0), "status": status.get(each.version_id)}
        for each in found
    ]
    print_rows(rows, ("Version", "Deployed", "By", "Running cases", ""), "", as_json=as_json)


@command.command()
@click.argument("process")
@click.argument("old", type=int)
@click.argument("new", type=int)
@as_json
def diff(process: str, old: int, new: int, as_json: bool) -> None:
    """Show what differs between two versions."""
    with open_door() as door:
        found = processes.compare(door, process, old, new)
    model_files.print_differences(found, as_json=as_json)


@command.command()
@click.argument("process")
@_optional_version
def contract(process: str, version: int | None) -> None:
    """Print what a version's services must provide, as JSON."""
    with open_door() as door:
        print_json(processes.contract(door, process, version))


@command.command()
@click.argument("process")
@_optional_version
@click.option("--to", "folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def download(process: str, version: int | None, folder: Path) -> None:
    """Save a version's model and forms, as they were uploaded. No file is overwritten."""
    with open_door() as door:
        model_files.save(processes.files(door, process, version), folder)


@command.command("make-current")
@click.argument("process")
@click.argument("version", type=int)
def make_current(process: str, version: int) -> None:
    """Have new cases use this version. It revives a retired process."""
    with open_door() as door:
        versions.make_current(door, process, version)
    say(f"New cases of {process} now use version {version}.")


@command.command()
@click.argument("process")
def retire(process: str) -> None:
    """Let no new case start. Running cases go on."""
    with open_door() as door:
        versions.retire(door, process)
    say(f"{process} is retired.")
