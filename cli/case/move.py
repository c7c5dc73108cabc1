"""amends case move"""

import click

from amends.cli.support import arguments
from amends.cli.support.environment import open_engine, operator
from amends.cli.support.output import say
from amends.engine.commands import MoveStep
from amends.engine.errors import Conflict, NeedsConfirmation
from amends.engine.runtime.effects import StepKind
from amends.models.work import steps


@click.command()
@click.argument("case")
@click.argument("to", metavar="ELEMENT")
@click.option("--from", "origin", help="The element or number of the step, if several are open.")
@click.option("--confirm", is_flag=True, help="Move it in spite of the warning.")
@arguments.reason
def move(case: str, to: str, origin: str | None, confirm: bool, reason: str) -> None:
    """Withdraw an open step, and go on at another element."""
    with open_engine() as engine:
        case_id = arguments.find_case(engine, case)
        with engine.reading() as reader:
            rows = steps.of_case(reader.connection, case_id)
        rows = [row for row in rows if row.kind != StepKind.DOUBT]
        chosen = [row for row in rows if origin in (None, row.element, str(row.step))]
        if len(chosen) != 1:
            choices = "".join(f"\n  {row.step}  {row.element}" for row in rows[:20])
            raise Conflict(
                f"Name one open step with --from:{choices}" if rows else "No step is open."
            )
        try:
            engine.execute(MoveStep(case_id, chosen[0].step, to, reason, operator(), confirm))
        except NeedsConfirmation as error:
            raise NeedsConfirmation(f"{error} Add --confirm.") from None
    say(f"Case {case_id} is moved from {chosen[0].element} to {to}.")
