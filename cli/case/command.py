"""amends case"""

from collections.abc import Callable
from typing import Any

import click

from amends.cli.case import erasure, importing, many_cases, move, showing
from amends.cli.support import arguments
from amends.cli.support.arguments import find_case
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, print_json, say
from amends.cli.support.variables import with_variables
from amends.engine.errors import NeedsConfirmation
from amends.engine.operations import cases as starting
from amends.engine.operations import incidents, steering
from amends.engine.views import cases
from amends.engine.views.terms import StepKind

command = click.Group(
    commands=[showing.list_cases, showing.show, showing.export],
    help="Start, find and steer cases. CASE is a case's id or its business key.",
)
command.add_command(erasure.erase)
command.add_command(erasure.erasures)
command.add_command(importing.import_files)
command.add_command(move.move)
command.add_command(many_cases.start_many)
command.add_command(many_cases.cancel_many)


@command.command()
@click.argument("process")
@click.option("--key", help="The business key.")
@click.option("--id", "request_id", help="A second start with this id has no effect.")
@click.option("--version", type=click.IntRange(1, 2**31 - 1), help="Default: the current one.")
@as_json
@with_variables
def start(
    process: str,
    key: str | None,
    request_id: str | None,
    version: int | None,
    as_json: bool,
    variables: dict[str, Any],
) -> None:
    """Start a case, and print its id."""
    with open_door() as door:
        started = starting.start(
            door, starting.NewCase(process, key, variables, request_id, version)
        )
    if as_json:
        print_json({"case_id": started.case_id, "is_new": started.is_new})
    else:
        say(started.case_id)


@command.command("set")
@click.argument("case")
@arguments.reason
@with_variables
def set_variables(case: str, reason: str, variables: dict[str, Any]) -> None:
    """Correct variables."""
    if not variables:
        raise click.UsageError("Give a variable: NAME=TEXT or NAME:=JSON.")
    _steer(steering.correct, case, variables, reason)


@command.command()
@click.argument("case")
@arguments.reason
def suspend(case: str, reason: str) -> None:
    """Offer no jobs and fire no timers, until the case is resumed."""
    _steer(steering.suspend, case, reason)


@command.command()
@click.argument("case")
@arguments.reason
def resume(case: str, reason: str) -> None:
    """Let a suspended case go on."""
    _steer(steering.resume, case, reason)


@command.command()
@click.argument("case")
@click.option("--undo", is_flag=True, help="Also undo what the case has done.")
@click.option("--preview", is_flag=True, help="Show what --undo would do, and change nothing.")
@click.option("--override", is_flag=True, help="Undo even past a point of no return.")
@click.option("--reason", help="Why, for the history. Required, except with --preview.")
@as_json
def cancel(
    case: str, undo: bool, preview: bool, override: bool, reason: str | None, as_json: bool
) -> None:
    """Stop a case. Without --undo, what it has done stays as it is."""
    if override and not undo:
        raise click.UsageError("--override goes with --undo.")
    if preview:
        showing.preview_undo(case, as_json=as_json)
    elif reason is None:
        raise click.UsageError("Missing option '--reason'.")
    elif not undo:
        _steer(steering.cancel, case, reason, as_json=as_json)
    else:
        try:
            _steer(steering.undo, case, reason, as_json=as_json, override=override)
        except NeedsConfirmation as error:
            raise NeedsConfirmation(f"{error} To undo the rest anyway, add --override.") from None


@command.command("undo-standing")
@click.argument("case")
@arguments.reason
def undo_standing(case: str, reason: str) -> None:
    """Undo the steps that still stand after an interruption or a skipped undo."""
    _steer(steering.undo_left_standing, case, reason)


@command.command()
@click.argument("case")
@click.option("--happened", type=bool, required=True, metavar="yes|no")
@click.option("--step", help="Its element or number, if several are in doubt.")
@arguments.reason
def settle(case: str, happened: bool, step: str | None, reason: str) -> None:
    """Say whether a job happened that the case has moved past."""
    with open_door() as door:
        found = arguments.find_step(door, case, step, [StepKind.DOUBT], "with --step")
        incidents.settle(door, found.case_id, found.step, reason, happened=happened)
    say(f"{found.element} is settled.")


def _steer(
    operation: Callable[..., object], case: str, *values: Any, as_json: bool = False, **options: Any
) -> None:
    with open_door() as door:
        case_id = find_case(door, case)
        operation(door, case_id, *values, **options)
        state = cases.show(door, case_id).state
    if as_json:
        print_json({"case_id": case_id, "state": state})
    else:
        say(f"Done. Case {case_id} is {state}.")
