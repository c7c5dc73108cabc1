"""amends draft"""

from pathlib import Path

import click

from amends.cli.modeling import model_files
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, picked, print_rows, printable, say
from amends.engine.operations import drafting
from amends.engine.trials import saved_tests
from amends.engine.views import drafts

command = click.Group()


@command.command("list")
@as_json
def list_drafts(as_json: bool) -> None:
    """List the drafts."""
    with open_door() as door:
        rows = [picked(each, "name", "saved_at", "saved_by") for each in drafts.every_one(door)]
    print_rows(rows, ("Draft", "Saved", "By"), "There is no draft.", as_json=as_json)


@command.command()
@model_files.paths
@click.option("--to", "draft", help="The draft. By default, that of the first process.")
@click.option("--replace", is_flag=True, help="Replace its files that have the same names.")
def add(paths: tuple[Path, ...], draft: str | None, replace: bool) -> None:
    """Put files into a draft, to open them in the editor."""
    with open_door() as door:
        name = drafting.add(door, draft, model_files.read(paths), replace=replace)
    say(printable(f"They are in the draft {name}."))


@command.command()
@click.argument("draft")
@click.option("--to", "folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def download(draft: str, folder: Path) -> None:
    """Save a draft with its tests, as a zip file."""
    with open_door() as door:
        model_files.save([saved_tests.archive(door, draft)], folder)


@command.command()
@click.argument("draft")
def deploy(draft: str) -> None:
    """Deploy a draft as it is now. Its saved tests are not run."""
    with open_door() as door:
        model_files.print_deployment(drafting.deploy(door, draft))
