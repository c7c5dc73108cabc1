"""amends case start-many, and cancel-many"""

from decimal import Decimal
from typing import IO, Any

import click
import msgspec

from amends.cli.support import arguments, bulk
from amends.cli.support.environment import open_engine, operator
from amends.cli.support.output import as_json
from amends.engine.commands import CancelCase, StartCase, UndoCase
from amends.engine.commands.base import required_reason
from amends.engine.errors import Invalid


class _Line(msgspec.Struct, forbid_unknown_fields=True):
    key: str | None = None
    id: str | None = None
    variables: dict[str, Any] = {}


_read_line = msgspec.json.Decoder(_Line, float_hook=Decimal).decode


@click.command("start-many")
@click.argument("process")
@click.argument("file", type=click.File("rb"))
@as_json
def start_many(process: str, file: IO[bytes], as_json: bool) -> None:
    """Start a case for each line of FILE; - is stdin.

    A line is JSON: {"key": "4711", "id": "row-1", "variables": {"amount": 800}}. With ids, the
    file can be run again, and starts only what is missing.
    """
    starts, by = {}, operator()
    for number, text in bulk.lines_of(file).items():
        try:
            line = _read_line(text)
        except (msgspec.DecodeError, RecursionError, ArithmeticError) as error:
            raise Invalid(f"Nothing was started. Line {number}: {error}") from None
        starts[f"line {number}"] = StartCase(process, line.key, line.variables, by, line.id)
    with open_engine() as engine:
        outcomes = bulk.execute(engine, starts)
    bulk.report(
        "started",
        outcomes,
        as_json=as_json,
        shown=lambda name, case: {"from": name, "case_id": case.case_id, "is_new": case.is_new},
    )


@click.command("cancel-many")
@click.argument("file", type=click.File("rb"))
@click.option("--undo", is_flag=True, help="Also undo what the cases have done.")
@arguments.reason
@as_json
def cancel_many(file: IO[bytes], undo: bool, reason: str, as_json: bool) -> None:
    """Stop the cases whose ids or keys are the lines of FILE; - is stdin."""
    kind, decision = UndoCase if undo else CancelCase, (operator(), required_reason(reason))
    with open_engine() as engine:
        ids = arguments.find_cases(engine, bulk.lines_of(file).values())
        outcomes = bulk.execute(engine, {case_id: kind(case_id, *decision) for case_id in ids})
    cure = " Cancel it by itself, with --override."
    bulk.report("cancelled", outcomes, as_json=as_json, cure=cure)
