"""Where every case stands, and who has how much to do."""

import re
from collections import Counter
from datetime import timedelta
from typing import NamedTuple

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from amends.engine.runtime.lifecycle import OPEN_STATES
from amends.engine.transactions.reader import Reader
from amends.models.db.schema import Record
from amends.models.versions import processes
from amends.models.work import incident_groups, overview
from amends.webapp import accounts
from amends.webapp.context import engine, user
from amends.webapp.oversight import health
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import formats
from amends.webapp.rendering import render_live
from amends.webapp.visibility import within_limit

_CLOCK_CHANGE = timedelta(hours=1)

blueprint = Blueprint("overview", __name__)


class Figure(NamedTuple):
    condition: str | None
    number: int
    text: str


class Line(NamedTuple):
    row: Record
    figures: list[Figure]


@blueprint.get("/overview")
@needs(Permission.OVERSEE)
def show() -> ResponseReturnValue:
    me = user()
    with engine().reading() as reader:
        connection = reader.connection
        counts = overview.step_counts(connection, reader.now, me.processes)
        lines: dict[str, list[Line]] = {}
        for row in counts:
            lines.setdefault(row.process_key, []).append(Line(row, _figures(reader, row)))
        current = processes.current_versions(connection)
        theirs = [row.process_key for row in current if within_limit(me, row.process_key)]
        # Their cases may stand in a process that one of theirs has called.
        keys = {*theirs, *lines}
        shown = [row for row in current if row.process_key in keys]
        open_cases = overview.case_counts(connection, theirs, OPEN_STATES)
        incidents = incident_groups.open_count(connection, me.processes)
        topics = health.topic_states(reader, me)
    paused = sum(topic.pause is not None for topic in topics)
    unserved = sum(topic.unserved_since is not None for topic in topics)
    return render_live(
        "overview/show.html",
        (shown, counts, open_cases, paused, unserved),
        processes=sorted(shown, key=lambda row: -open_cases.get(row.process_key, 0)),
        theirs=theirs,
        lines=lines,
        open_cases=open_cases,
        incidents=incidents,
        paused=paused,
        unserved=unserved,
    )


@blueprint.get("/workload")
@needs(Permission.OVERSEE)
def workload() -> ResponseReturnValue:
    active = [each for each in accounts.list_users(engine().database) if not each.disabled]
    with engine().reading() as reader:
        people = overview.tasks_by_assignee(reader.connection, reader.now, user().processes)
        groups = overview.free_tasks_by_group(reader.connection, reader.now, user().processes)
    return render_template(
        "overview/workload.html",
        people=people,
        groups=groups,
        active={each.name for each in active},
        members=Counter(group for each in active for group in each.groups),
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
    # A wait that is named in the language of the page makes a sentence.
    # TRANSLATORS: A regular expression for a step's name. Its group is what the step waits for.
    wait = re.fullmatch(_("Wait for (.+)"), label)
    facts = {"what": wait[1] if wait else label, **_n(count)}
    if wait:
        return str(ngettext("%(n)s waits for %(what)s", "%(n)s wait for %(what)s", count, **facts))
    return str(ngettext("%(n)s is at “%(what)s”", "%(n)s are at “%(what)s”", count, **facts))


def _at_risk(row: Record) -> str:
    count = row.at_risk
    if count:
        used = (timedelta(seconds=row.least_used) + _CLOCK_CHANGE).days
        allowed = _whole_days(row.least_allowed)
        if 0 < used < allowed == _whole_days(row.most_allowed):
            text = ngettext(
                "%(n)s has used more than %(used)s of %(allowed)s days",
                "%(n)s have used more than %(used)s of %(allowed)s days",
                count,
                used=used,
                allowed=allowed,
                **_n(count),
            )
            return str(text)
    return str(
        ngettext("%(n)s is near its deadline", "%(n)s are near their deadlines", count, **_n(count))
    )


def _whole_days(seconds: float) -> int:
    """0 for a time that is not in whole days."""
    length = timedelta(seconds=seconds) + _CLOCK_CHANGE
    return length.days if length - timedelta(days=length.days) <= 2 * _CLOCK_CHANGE else 0
