"""Lists and trends as files for a spreadsheet."""

from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import msgspec
from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.runtime.names import case_id_prefix
from amends.engine.transactions.reader import Reader
from amends.models.cases import case_exports, case_lists
from amends.models.db.schema import Record
from amends.models.work import step_lists
from amends.webapp.context import engine, user
from amends.webapp.oversight import trends
from amends.webapp.pages.steps import selection
from amends.webapp.pages.trends import period
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import words
from amends.webapp.presenting.spreadsheets import ROWS_AT_ONCE, Cell, download, in_pieces
from amends.webapp.visibility import require_process

blueprint = Blueprint("exports", __name__, url_prefix="/exports")


@blueprint.get("/steps.csv")
@needs(Permission.OVERSEE)
def steps() -> ResponseReturnValue:
    chosen = selection(engine().clock.now())

    def cells(reader: Reader, rows: Sequence[Record]) -> Iterator[Sequence[Cell]]:
        for row in rows:
            process = reader.version(row.version_id)
            names = row.business_key, process.name, process.label(row.element)
            times = row.since, row.warn_at, row.due_at
            yield *names, *times, row.assignee, row.priority, row.case_id

    header = [_("Case"), _("Process"), _("Step"), _("Open since"), _("At risk from")]
    header += [_("Deadline"), _("Assignee"), _("Priority"), _("Case id")]
    rows = in_pieces(
        lambda reader, last: step_lists.after(reader.connection, chosen, last, ROWS_AT_ONCE), cells
    )
    return download("steps", header, rows)


@blueprint.get("/cases.csv")
@needs(Permission.OVERSEE)
def cases() -> ResponseReturnValue:
    """Those of one process that were started in the period."""
    with engine().reading() as reader:
        process = require_process(reader, user(), request.args.get("process", ""))
    zone, states = ZoneInfo(reader.settings.timezone), words.case_states()
    first_day = reader.now.astimezone(zone).date() - timedelta(days=period() - 1)
    first_id = case_id_prefix(datetime.combine(first_day, time(), zone))

    def read(reader: Reader, last: Record | None) -> Sequence[Record]:
        after = first_id if last is None else last.id
        return case_exports.after(reader.connection, process.key, after, ROWS_AT_ONCE)

    def cells(reader: Reader, rows: Sequence[Record]) -> Iterator[Sequence[Cell]]:
        found = case_lists.search_values(reader.connection, (row.id for row in rows))
        for row in rows:
            values = (found.get(row.id, {}).get(name) for name in process.search)
            number, times = reader.version(row.version_id).number, (row.started_at, row.ended_at)
            yield row.business_key, states[row.state], *times, *values, number, row.id

    labels = (fact.label for fact in words.facts(process, dict.fromkeys(process.search)))
    header = [_("Case"), _("State"), _("Started"), _("Ended"), *labels, _("Version"), _("Case id")]
    return download(f"cases-{process.key}", header, in_pieces(read, cells))


@blueprint.get("/days.csv")
@needs(Permission.OVERSEE)
def days() -> ResponseReturnValue:
    found = trends.read(engine(), user(), request.args.get("process") or None, period())
    header = [_("Day"), _("Started"), _("Finished"), _("Cancelled"), _("With an undo")]
    rows = map(msgspec.structs.astuple, found.days)
    return download("days", [*header, _("Deadlines missed")], rows)


@blueprint.get("/step-times.csv")
@needs(Permission.OVERSEE)
def step_times() -> ResponseReturnValue:
    found = trends.read(engine(), user(), request.args.get("process", ""), period())
    header = [_("Step"), _("Times ended"), _("Mean time in seconds"), _("Deadlines missed")]
    rows = ((s.name, s.ended, round(Decimal(s.mean_seconds), 3), s.missed) for s in found.steps)
    return download("step-times", header, rows)
