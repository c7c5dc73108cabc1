"""amends case move"""

import click

from amends.cli.support import arguments
from amends.cli.support.environment import open_door
from amends.cli.support.output import say
from amends.engine.errors import NeedsConfirmation
from amends.engine.operations import steering
from amends.engine.views.terms import StepKind


@click.command()
@click.argument("case")
@click.argument("to", metavar="ELEMENT")
@click.option("--from", "origin", help="The element or number of the step, if several are open.")
@click.option("--confirm", is_flag=True, help="Move it in spite of the warning.")
@arguments.reason
def move(case: str, to: str, origin: str | None, confirm: bool, reason: str) -> None:
    """Withdraw an open step, and go on at another element."""
    with open_door() as door:
        step = arguments.find_step(
            door, case, origin, {*StepKind} - {StepKind.DOUBT}, "with --from"
        )
        try:
            steering.move(door, step.case_id, step.step, to, reason, confirmed=confirm)
        except NeedsConfirmation as error:
            raise NeedsConfirmation(f"{error} Add --confirm.") from None
    say(f"Case {step.case_id} is moved from {step.element} to {to}.")
