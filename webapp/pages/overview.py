"""Where every case stands."""

from datetime import datetime, timedelta
from typing import NamedTuple

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from amends.engine.runtime.lifecycle import OPEN_STATES
from amends.engine.writing.reader import Reader
from amends.models import case_lists, incident_groups, overview, processes, topics
from amends.models.schema import Record
from amends.webapp import formats
from amends.webapp.context import engine
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import page_number, render_live

_CLOCK_CHANGE = timedelta(hours=1)

blueprint = Blueprint("overview", __name__, url_prefix="/overview")


class Figure(NamedTuple):
    condition: str | None
    number: int
    text: str


class Line(NamedTuple):
    row: Record
    figures: list[Figure]


@blueprint.get("")
@needs(Permission.OVERSEE)
def show() -> ResponseReturnValue:
    with engine().reading() as reader:
        connection = reader.connection
        current = processes.current_versions(connection)
        counts = overview.step_counts(connection, reader.now)
        keys = [row.process_key for row in current]
        open_cases = overview.case_counts(connection, keys, OPEN_STATES)
        incidents, paused = incident_groups.open_count(connection), topics.paused(connection)
        lines: dict[str, list[Line]] = {}
        for row in counts:
            lines.setdefault(row.process_key, []).append(Line(row, _figures(reader, row)))
    return render_live(
        "overview/show.html",
        (current, counts, open_cases, paused),
        processes=sorted(current, key=lambda row: -open_cases.get(row.process_key, 0)),
        lines=lines,
        open_cases=open_cases,
        incidents=incidents,
        paused=paused,
    )


@blueprint.get("/steps")
@needs(Permission.OVERSEE)
def steps() -> ResponseReturnValue:
    key, element = request.args.get("process", ""), request.args.get("element", "")
    with engine().reading() as reader:
        process = reader.process(key, None) or abort(404)
        only = request.args.get("only")
        only = only if only in overview.conditions_at(reader.now) else None
        page = case_lists.at_element(
            reader.connection, key, element, only, reader.now, page_number()
        )
        named_in = reader.version(page.rows[0].version_id) if page.rows else process
        return render_live(
            "overview/steps.html",
            page,
            page=page,
            process=process,
            label=named_in.label(element) if element in named_in.elements else element,
            only=only,
            found=case_lists.search_values(reader.connection, (row.case_id for row in page.rows)),
        )


def _figures(reader: Reader, row: Record) -> list[Figure]:
    label = reader.version(row.version_id).label(row.element)
    overdue = ngettext("%(n)s is overdue", "%(n)s are overdue", row.overdue, **_n(row.overdue))
    failed = ngettext("%(n)s has an incident", "%(n)s have incidents", row.failed, **_n(row.failed))
    figures = [
        Figure(None, row.waiting, _waiting(row.waiting, label)),
        Figure("at_risk", row.at_risk, _at_risk(row)),
        Figure("overdue", row.overdue, overdue),
        Figure("failed", row.failed, failed),
    ]
    return [figure for figure in figures if figure.number]


def _n(count: int) -> dict[str, str]:
    return {"n": formats.number(count)}


def _waiting(count: int, label: str) -> str:
    what = label.removeprefix(_("Wait for") + " ")
    facts = {"what": what, **_n(count)}
    if what != label:  # Modelers name a wait like this, and it makes a sentence.
        return str(ngettext("%(n)s waits for %(what)s", "%(n)s wait for %(what)s", count, **facts))
    return str(ngettext("%(n)s is at “%(what)s”", "%(n)s are at “%(what)s”", count, **facts))


def _at_risk(row: Record) -> str:
    count = row.at_risk
    if count:
        first = _in_days(row.first_deadline_start, row.first_warn_at, row.first_due_at)
        last = _in_days(row.last_deadline_start, row.last_warn_at, row.last_due_at)
        if first == last and 0 < first[0] < first[1]:
            text = ngettext(
                "%(n)s has used more than %(used)s of %(allowed)s days",
                "%(n)s have used more than %(used)s of %(allowed)s days",
                count,
                used=first[0],
                allowed=first[1],
                **_n(count),
            )
            return str(text)
    return str(
        ngettext("%(n)s is near its deadline", "%(n)s are near their deadlines", count, **_n(count))
    )


def _in_days(start: datetime, warn_at: datetime, due_at: datetime) -> tuple[int, int]:
    """The days until the warning, and until the deadline; 0 for one that is not in whole days."""
    allowed = due_at - start + _CLOCK_CHANGE
    is_whole = allowed - timedelta(days=allowed.days) <= 2 * _CLOCK_CHANGE
    return (warn_at - start + _CLOCK_CHANGE).days, allowed.days if is_whole else 0
