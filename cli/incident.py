"""amends incident"""

import re
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

import click
from msgspec.structs import asdict

from amends.cli.support import arguments, bulk
from amends.cli.support.arguments import find_case, first_rows
from amends.cli.support.environment import open_door
from amends.cli.support.output import (
    as_json,
    format_time,
    picked,
    print_json,
    print_rows,
    print_table,
    printable,
    say,
)
from amends.cli.support.variables import with_variables
from amends.client.values import encode
from amends.engine.door import Door
from amends.engine.errors import Conflict, NeedsConfirmation, NotFound
from amends.engine.operations.incidents import Resolution, resolve_many
from amends.engine.views import incidents
from amends.engine.views.explanations import explain
from amends.engine.views.incidents import Incident, IncidentGroup, IncidentKey
from amends.engine.views.rows import Cursor
from amends.engine.views.terms import Action

_ANY_TIME = datetime.max.replace(tzinfo=UTC)

command = click.Group(
    help="List and resolve incidents. INCIDENT is an id from the list, or the id or key of a case "
    "that has one open incident."
)


@command.command("list")
@click.option("--like", metavar="INCIDENT", help="List each one that has this one's cause.")
@arguments.limit
@as_json
def list_incidents(like: str | None, limit: int, as_json: bool) -> None:
    """List open incidents. Those with one cause are one row, named after the oldest."""
    found: Sequence[Incident | IncidentGroup]
    with open_door() as door:
        if like:
            found = first_rows(partial(incidents.alike, door, *_find(door, like)), limit)
        else:
            found = first_rows(partial(incidents.groups, door), limit)
    rows = [
        {"id": f"{row.case_id}.{row.number}", "count": getattr(row, "size", 1)}
        | picked(row, "business_key", "process", "element", "kind", "opened_at", "cause")
        for row in found
    ]
    headings = "Id", "Count", "Key", "Process", "Step", "Kind", "Since", "Cause"
    print_rows(rows, headings, "No open incident.", as_json=as_json)


@command.command()
@click.argument("incident")
@as_json
def show(incident: str, as_json: bool) -> None:
    """Say what is known about an incident."""
    with open_door() as door:
        found, _model, attempts, _size, may_declare = incidents.show(door, *_find(door, incident))
    found.explanation = explain(found.kind, found.details, found.name, format_time)
    facts = {"id": f"{found.case_id}.{found.number}"} | {
        name: value for name, value in asdict(found).items() if value is not None
    }
    if as_json:
        print_json(facts | {"attempts": attempts})
        return
    say(printable(found.explanation) + "\n")
    if may_declare:
        say("Its model does not say whether it may be repeated: see amends topic declare-safe.\n")
    names = "id", "process", "name", "cause", "opened_at", "resolved_at", "resolved_by", "reason"
    rows: list[tuple[str, Any]] = [
        (name.replace("_", " "), facts[name]) for name in names if name in facts
    ]
    rows += [("attempt failed", [each.at, each.details.get("cause")]) for each in attempts]
    rows += [("input", f"{encode(found.details.get('variables', {})).decode():.2000}")]
    print_table((), rows)


@command.command()
@click.argument("incident")
@click.option("--action", required=True, type=click.Choice([action.value for action in Action]))
@arguments.reason
@click.option("--code", help="The business error's code, for --action error.")
@click.option("--confirm", is_flag=True, help="Send a step again that may already have run.")
@click.option("--group", is_flag=True, help="Resolve all that have this one's cause.")
@click.option("--count", type=int, help="With --group and --confirm: how many you have checked.")
@as_json
@with_variables
def resolve(
    incident: str,
    action: str,
    reason: str,
    code: str | None,
    confirm: bool,
    group: bool,
    count: int | None,
    as_json: bool,
    variables: dict[str, Any],
) -> None:
    """Resolve an incident. The variables are the result for `done`, and otherwise corrections."""
    resolution = Resolution(Action(action), reason, variables, code, confirm)
    with open_door() as door:
        case_id, number = _find(door, incident)
        keys = [IncidentKey(case_id, incidents.show(door, case_id, number).incident.step, number)]
        if group:
            keys = incidents.keys_of_alike(door, case_id, number, _ANY_TIME, sys.maxsize)
        named = {f"{key.case_id}.{key.number}": key for key in keys}
        if confirm:
            try:
                outcomes = dict(
                    zip(named, resolve_many(door, keys, resolution, count), strict=True)
                )
            except NeedsConfirmation as error:
                for row in incidents.listed(door, keys):
                    say(
                        printable(f"{row.case_id}.{row.number}  {row.business_key or ''}"), err=True
                    )
                raise Conflict(f"{error} Add --count {len(keys)}.") from None
        else:
            outcomes = bulk.execute(named, lambda some: resolve_many(door, some, resolution))
    bulk.report("resolved", outcomes, as_json=as_json, cure=" Add --confirm.")


def _find(door: Door, name: str) -> tuple[str, int]:
    if parts := re.fullmatch(r"([0-9a-f]{26})\.([0-9]{1,18})", name):
        return parts[1], int(parts[2])
    try:
        case_id = find_case(door, name)
    except NotFound:
        raise NotFound(f"'{name}' is neither an incident nor a case.") from None
    found = incidents.find(door, Cursor("", 20), case_id=case_id).rows
    if not found:
        raise NotFound(f"The case '{name}' has no open incident.")
    if len(found) > 1:
        choices = "".join(f"\n  {case_id}.{row.number}  {row.element}" for row in found)
        raise Conflict(f"The case '{name}' has several open incidents. Name one:{choices}")
    return case_id, found[0].number
