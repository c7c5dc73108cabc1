"""amends task"""

import html
import re
from functools import partial
from typing import Any

import click
from msgspec.structs import asdict

from amends.cli.support import arguments
from amends.cli.support.environment import open_door
from amends.cli.support.output import (
    as_json,
    picked,
    print_json,
    print_rows,
    print_table,
    printable,
    say,
)
from amends.cli.support.variables import json_object, with_variables
from amends.client.values import encode
from amends.engine.door import Door
from amends.engine.forms.fields import Form
from amends.engine.operations import tasks as doing
from amends.engine.operations.accounts import act_as
from amends.engine.views import tasks
from amends.engine.views.steps import Step
from amends.engine.views.terms import StepKind, step_id

command = click.Group(
    help="List, take and complete tasks. TASK is an id from the list, or the id or key of a case "
    "that has one open task."
)
_task = click.argument("task")
_user = click.option("--as", "user", metavar="USER", help="As this account, with its rights.")


@command.command("list")
@click.argument("text", default="")
@click.option("--process", help="Only those of this process.")
@click.option("--element", help="Only those at this element.")
@click.option("--deadline", type=click.Choice(["at_risk", "overdue"]))
@_user
@arguments.limit
@as_json
def list_tasks(user: str | None, limit: int, as_json: bool, **wanted: Any) -> None:
    """List the open tasks, most urgent first. With --as, that person's to-do list."""
    with open_door() as door:
        found = arguments.first_rows(
            partial(tasks.find, _as(door, user), None, tasks.Wanted(**wanted)), limit
        )
    rows = [
        {"id": _id(each)}
        | picked(each, "business_key", "process", "element", "name", "assignee", "since", "due_at")
        for each in found
    ]
    headings = "Id", "Key", "Process", "Element", "Task", "With", "Since", "Due"
    print_rows(rows, headings, "No such task is open.", as_json=as_json)


@command.command()
@_task
@_user
@as_json
def show(task: str, user: str | None, as_json: bool) -> None:
    """Show a task, with its form and the variables that it sees."""
    with open_door() as door:
        shown = tasks.show(_as(door, user), *_find(door, task))
        step, model, context, seen, description, *_ = shown
        instructions, buttons = shown.instructions(), {e.id: e.label for e in shown.buttons}
        variables = dict(context.variables)
    form = model.elements[step.element].form or Form(())
    fields = [
        picked(each, "id", "label", "type", "required", "readonly", "choices")
        for each in form.fields
    ]
    if as_json:
        inside = {"description": description, "variables": variables, "seen": seen, "form": fields}
        guidance = {"instructions": instructions, "buttons": buttons}
        print_json({"id": _id(step), **asdict(step), **inside, **guidance})
        return
    facts = {"id": _id(step)} | picked(
        step, "name", "business_key", "process", "assignee", "since", "due_at"
    )
    print_table((), [(name.replace("_", " "), value) for name, value in facts.items() if value])
    say("")
    if instructions:
        say("\n".join(map(printable, html.unescape(instructions).splitlines())) + "\n")
    if buttons:
        print_table(("Button", "Label"), list(buttons.items()))
        say("")
    rows = [
        (
            each.id,
            each.label,
            list(each.choices) or each.type,
            "required" if each.required else "optional",
        )
        for each in form.fields
        if not each.readonly
    ]
    print_table(("Field", "Label", "Takes", ""), rows, "There is nothing to fill in.")
    say("")
    values = [(name, f"{encode(value).decode():.200}") for name, value in variables.items()]
    print_table(("Variable", "Value"), values, "No variables.")


@command.command()
@_task
@_user
@click.option("--seen", metavar="JSON", help="Refuse if any of these values has changed.")
@with_variables
def complete(task: str, user: str | None, seen: str | None, variables: dict[str, Any]) -> None:
    """Complete a task. If it has a form, the variables must fit it."""
    expected = json_object("--seen", (seen or "{}").encode(errors="surrogateescape"))
    with open_door() as door:
        doing.complete(_as(door, user), *_find(door, task), variables, seen=expected)
    say("The task is done.")


@command.command()
@_task
@click.argument("button")
@_user
def press(task: str, button: str, user: str | None) -> None:
    """Press one of a task's buttons, by the id that `show` lists."""
    with open_door() as door:
        doing.press(_as(door, user), *_find(door, task), button)
    say("The signal is sent.")


@command.command()
@_task
@click.option("--as", "user", metavar="USER", required=True, help="The account that takes it.")
def claim(task: str, user: str) -> None:
    """Take a task, as one of its candidates."""
    with open_door() as door:
        doing.claim(_as(door, user), *_find(door, task))
    say(f"{user} has the task.")


@command.command()
@_task
@click.argument("user")
def assign(task: str, user: str) -> None:
    """Give a task to USER, as a lead can."""
    with open_door() as door:
        doing.assign(door, *_find(door, task), user)
    say(f"{user} has the task.")


@command.command()
@_task
@_user
def release(task: str, user: str | None) -> None:
    """Give a task back to its candidates."""
    with open_door() as door:
        doing.release(_as(door, user), *_find(door, task))
    say("The task is released.")


def _as(door: Door, user: str | None) -> Door:
    return door if user is None else act_as(door, user)


def _id(task: Step) -> str:
    return step_id(task.case_id, task.step)


def _find(door: Door, name: str) -> tuple[str, int]:
    if parts := re.fullmatch(r"([0-9a-f]{26})\.([0-9]{1,18})", name):
        return parts[1], int(parts[2])
    step = arguments.find_step(door, name, None, [StepKind.TASK], "by its id in `amends task list`")
    return step.case_id, step.step
