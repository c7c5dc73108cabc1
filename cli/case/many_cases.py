"""amends case start-many, and cancel-many"""

from codecs import BOM_UTF8
from decimal import Decimal
from functools import partial
from io import BytesIO
from typing import IO, Any

import click
import msgspec

from amends.cli.support import arguments, bulk
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json
from amends.engine.errors import Invalid
from amends.engine.forms.sheets import Spelling
from amends.engine.operations import cases as starting
from amends.engine.operations import steering
from amends.engine.views import cases


class _Line(msgspec.Struct, forbid_unknown_fields=True):
    key: str | None = None
    id: str | None = None
    variables: dict[str, Any] = {}


_read_line = msgspec.json.Decoder(_Line, float_hook=Decimal).decode


@click.command("start-many")
@click.argument("process")
@click.argument("file", type=click.File("rb"))
@click.option("--encoding", help="Of a CSV file that is not Unicode, such as cp1252.")
@click.option("--decimal", type=click.Choice(".,"), help="The decimal mark in a CSV file.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2030.")
@as_json
def start_many(process: str, file: IO[bytes], as_json: bool, **spelling: Any) -> None:
    """Start a case for each line of FILE, which is CSV or JSON lines; - is stdin.

    The columns of CSV are key, id, and the fields of the start form. A line of JSON is
    {"key": "4711", "id": "row-1", "variables": {"amount": 800}}. With ids, the file can be run
    again, and starts only what is missing.
    """
    content = file.read()
    with open_door() as door:
        try:
            if content.removeprefix(BOM_UTF8).lstrip()[:1] in (b"{", b"[", b""):
                lines = _json_lines(process, content)
            else:
                lines = starting.from_sheet(door, process, content, Spelling(**spelling))
        except Invalid as error:
            raise Invalid(f"Nothing was started. {error}") from None
        starts = {f"line {number}": case for number, case in lines.items()}
        outcomes = bulk.execute(starts, partial(starting.start_many, door))
    bulk.report(
        "started",
        outcomes,
        as_json=as_json,
        shown=lambda name, case: {"from": name, "case_id": case.case_id, "is_new": case.is_new},
    )


def _json_lines(process: str, content: bytes) -> dict[int, starting.NewCase]:
    found = {}
    for number, text in bulk.lines_of(BytesIO(content)).items():
        try:
            line = _read_line(text)
        except (msgspec.DecodeError, RecursionError, ArithmeticError) as error:
            raise Invalid(f"Line {number}: {error}") from None
        found[number] = starting.NewCase(process, line.key, line.variables, line.id)
    return found


@click.command("cancel-many")
@click.argument("file", type=click.File("rb"))
@click.option("--undo", is_flag=True, help="Also undo what the cases have done.")
@arguments.reason
@as_json
def cancel_many(file: IO[bytes], undo: bool, reason: str, as_json: bool) -> None:
    """Stop the cases whose ids or keys are the lines of FILE; - is stdin."""
    with open_door() as door:
        ids = {case_id: case_id for case_id in cases.ids_of(door, bulk.lines_of(file).values())}
        outcomes = bulk.execute(
            ids, lambda some: steering.cancel_many(door, some, reason, with_undo=undo)
        )
    cure = " Cancel it by itself, with --override."
    bulk.report("cancelled", outcomes, as_json=as_json, cure=cure)
