"""The commands that show cases."""

from typing import Any

import click

from amends.cli.support import arguments
from amends.cli.support.arguments import find_case, first_rows
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, picked, print_json, print_rows, print_table, say
from amends.client.values import encode
from amends.engine.views import cases, processes, undo
from amends.engine.views.export import export_case
from amends.engine.views.terms import CaseState, checked_name

_HISTORY_SHOWN = 20


@click.command("list")
@click.argument("text", default="")
@click.option("--process", help="Only those of this process.")
@click.option("--state", "states", multiple=True, type=click.Choice([s.value for s in CaseState]))
@arguments.limit
@as_json
def list_cases(
    text: str, process: str | None, states: tuple[str, ...], limit: int, as_json: bool
) -> None:
    """List cases, newest first. TEXT begins their key or one of their searchable variables."""
    text = text and checked_name("The text to search for", text)
    with open_door() as door:
        keys = [] if process is None else [processes.model(door, process).key]
        found = first_rows(lambda page: cases.find(door, page, keys, states, text), limit)
    rows = [
        picked(case, "id", "business_key", "process", "version", "state", "started_at")
        | {"at": [place.element for place in case.at]}
        for case in found
    ]
    headings = "Id", "Key", "Process", "Version", "State", "Started", "At"
    print_rows(rows, headings, "There is no such case.", as_json=as_json)


@click.command()
@click.argument("case")
@as_json
def show(case: str, as_json: bool) -> None:
    """Show where a case stands, its variables and its latest history."""
    with open_door() as door:
        whole = export_case(door, find_case(door, case))
    if as_json:
        print_json(whole)
        return
    facts = "id", "business_key", "process", "version", "state", "started_at", "ended_at"
    print_table((), [(name.replace("_", " "), whole[name]) for name in facts if whole[name]])
    say("")
    steps = [
        (
            *(step.get(name) for name in ("name", "kind", "since", "due_at")),
            step.get("assignee") or step.get("worker"),
            f"{whole['id']}.{step['incident']}" if "incident" in step else None,
        )
        for step in whole["open_steps"]
    ]
    print_table(("Open step", "Kind", "Since", "Due", "With", "Incident"), steps, "No open step.")
    say("")
    values = [
        (name, f"{encode(value).decode():.200}") for name, value in whole["variables"].items()
    ]
    print_table(("Variable", "Value"), values, "No variables.")
    say("")
    entries = [
        (entry["at"], entry["kind"].replace("_", " "), entry.get("name"), _who(entry))
        for entry in whole["history"][-_HISTORY_SHOWN:]
    ]
    print_table(("When", "What", "Step", "Who"), entries)


@click.command()
@click.argument("case")
def export(case: str) -> None:
    """Print a whole case as JSON."""
    with open_door() as door:
        print_json(export_case(door, find_case(door, case)))


def preview_undo(case: str, *, as_json: bool) -> None:
    with open_door() as door:
        preview = undo.preview(door, find_case(door, case))
    if as_json:
        print_json(preview)
        return
    if not preview.is_possible:
        say("The case is already undone, or is being undone.")
        return
    plan = [(step.label, step.completed_at, step.handler_label) for step in preview.to_undo]
    print_table(("Would be undone, in order", "Done", "By"), plan, "Nothing would be undone.")
    notes = {
        "Stays as it is": [step.label for step in preview.without_handler],
        "Stays, as its data was not imported": [step.label for step in preview.without_data],
        "Waits for the outcome of": preview.in_doubt,
        "Needs --override, because of": preview.points_of_no_return,
        "Can be undone until": preview.possible_until,
    }
    print_table((), [note for note in notes.items() if note[1]])


def _who(entry: dict[str, Any]) -> str:
    details = entry.get("details") or {}
    parts = (
        entry.get("actor"),
        details.get("through") and f"through {details['through']}",
        details.get("confirmed_by") and f"confirmed by {details['confirmed_by']}",
        details.get("exempt") and "exempt from four eyes",
    )
    return ", ".join(filter(None, parts))
