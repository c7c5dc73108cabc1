"""amends incident"""

import re
import sys
from datetime import UTC, datetime
from functools import partial
from typing import Any

import click

from amends.cli.support import arguments, bulk
from amends.cli.support.arguments import find_case, first_rows
from amends.cli.support.environment import open_engine, operator
from amends.cli.support.output import as_json, format_time, print_json, print_table, printable, say
from amends.client.values import encode
from amends.engine.commands import Action, ResolveIncident
from amends.engine.engine import Engine
from amends.engine.errors import Conflict, NotFound
from amends.engine.runtime.effects import Happened
from amends.engine.views.explanations import explain
from amends.engine.views.export import present
from amends.models.cases import timelines
from amends.models.db.schema import Record
from amends.models.work import incident_groups, incidents

_BATCH = 200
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
    with open_engine() as engine:
        example = _find(engine, like) if like else None
        with engine.reading() as reader:
            pages = (
                partial(incident_groups.members, reader.connection, example)
                if example
                else partial(incident_groups.groups, reader.connection)
            )
            found = [
                {
                    "id": _id(row),
                    "count": 1 if example else row.size,
                    "business_key": row.business_key,
                    "process": row.process_key,
                    "element": row.element,
                    "kind": row.kind,
                    "opened_at": row.opened_at,
                    "cause": row.cause,
                }
                for row in first_rows(pages, limit)
            ]
    if as_json:
        print_json(found)
    else:
        headings = "Id", "Count", "Key", "Process", "Step", "Kind", "Since", "Cause"
        print_table(headings, [list(each.values()) for each in found], "No open incident.")


@command.command()
@click.argument("incident")
@as_json
def show(incident: str, as_json: bool) -> None:
    """Say what is known about an incident."""
    with open_engine() as engine:
        row = _find(engine, incident)
        with engine.reading() as reader:
            facts = {"id": _id(row), "case_id": row.case_id, **present(reader, row)}
            kinds = [Happened.ATTEMPT_FAILED]
            failed = timelines.of_steps(reader.connection, row.case_id, [row.step], kinds)
            facts["attempts"] = [present(reader, entry) for entry in failed]
    facts["explanation"] = explain(row, facts["name"], format_time)
    if as_json:
        print_json(facts)
        return
    say(printable(facts["explanation"]) + "\n")
    names = "id", "process", "name", "cause", "opened_at", "resolved_at", "resolved_by", "reason"
    rows = [(name.replace("_", " "), facts[name]) for name in names if name in facts]
    rows += [("attempt failed", [a["at"], a["details"].get("cause")]) for a in facts["attempts"]]
    rows += [("input", f"{encode(facts['details'].get('variables', {})).decode():.2000}")]
    print_table((), rows)


@command.command()
@click.argument("incident")
@click.option("--action", required=True, type=click.Choice([action.value for action in Action]))
@arguments.reason
@click.option("--code", help="The business error's code, for --action error.")
@click.option("--confirm", is_flag=True, help="Send a step again that may already have run.")
@click.option("--group", is_flag=True, help="Resolve all that have this one's cause.")
@as_json
@arguments.variables
def resolve(
    incident: str,
    action: str,
    reason: str,
    code: str | None,
    confirm: bool,
    group: bool,
    as_json: bool,
    variables: dict[str, Any],
) -> None:
    """Resolve an incident. The variables are the result for `done`, and otherwise corrections."""
    if confirm and group:
        raise click.UsageError("--confirm holds for one case only, so not with --group.")
    with open_engine() as engine:
        rows = [_find(engine, incident)]
        if group:
            with engine.reading() as reader:
                rows = list(
                    incident_groups.keys(reader.connection, rows[0], _ANY_TIME, sys.maxsize)
                )
        decision = Action(action), reason, variables, code, confirm, operator()
        sent = {_id(r): ResolveIncident(r.case_id, r.step, r.number, *decision) for r in rows}
        outcomes = bulk.execute(engine, sent)
    bulk.report("resolved", outcomes, as_json=as_json, cure=" Add --confirm.")


def _id(row: Record) -> str:
    return f"{row.case_id}.{row.number}"


def _find(engine: Engine, name: str) -> Record:
    if parts := re.fullmatch(r"([0-9a-z]+)\.([0-9]{1,18})", name):
        with engine.reading() as reader:
            if row := incidents.find(reader.connection, parts[1], int(parts[2])):
                return row
    try:
        case_id = find_case(engine, name)
    except NotFound:
        raise NotFound(f"'{name}' is neither an incident nor a case.") from None
    with engine.reading() as reader:
        found = [r for r in incidents.of_case(reader.connection, case_id) if not r.resolved_at]
    if not found:
        raise NotFound(f"The case '{name}' has no open incident.")
    if len(found) > 1:
        choices = "".join(f"\n  {_id(row)}  {row.element}" for row in found[:20])
        raise Conflict(f"The case '{name}' has {len(found)} open incidents. Name one:{choices}")
    return found[0]
