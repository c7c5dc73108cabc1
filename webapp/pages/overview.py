"""Where every case stands, and who has how much to do."""

import re
from datetime import timedelta
from typing import NamedTuple

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from amends.engine.views import steps, topics
from amends.engine.views.steps import ElementFigures
from amends.webapp.context import door
from amends.webapp.presenting import formats
from amends.webapp.rendering import render_live
from amends.webapp.routes import opens

_CLOCK_CHANGE = timedelta(hours=1)

blueprint = Blueprint("overview", __name__)


class Figure(NamedTuple):
    condition: str | None
    number: int
    text: str


class Line(NamedTuple):
    row: ElementFigures
    figures: list[Figure]


@blueprint.get("/overview")
@opens(steps.overview)
def show() -> ResponseReturnValue:
    overview, states = steps.overview(door()), topics.list_topics(door())
    lines: dict[str, list[Line]] = {}
    for row in overview.elements:
        lines.setdefault(row.process, []).append(Line(row, _figures(row)))
    paused = sum(topic.pause is not None for topic in states)
    unserved = sum(topic.unserved_since is not None for topic in states)
    return render_live(
        "overview/show.html",
        (overview, paused, unserved),
        processes=sorted(
            overview.processes, key=lambda each: -overview.open_cases.get(each.process, 0)
        ),
        overview=overview,
        lines=lines,
        paused=paused,
        unserved=unserved,
    )


@blueprint.get("/workload")
@opens(steps.workload)
def workload() -> ResponseReturnValue:
    found = steps.workload(door())
    return render_template("overview/workload.html", people=found.people, groups=found.groups)


def _figures(row: ElementFigures) -> list[Figure]:
    overdue = ngettext("%(n)s is overdue", "%(n)s are overdue", row.overdue, **_n(row.overdue))
    failed = ngettext("%(n)s has an incident", "%(n)s have incidents", row.failed, **_n(row.failed))
    figures = [
        Figure(None, row.waiting, _waiting(row.waiting, row.name)),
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


def _at_risk(row: ElementFigures) -> str:
    count = row.at_risk
    if count:
        used = (timedelta(seconds=row.least_used or 0) + _CLOCK_CHANGE).days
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


def _whole_days(seconds: float | None) -> int:
    """0 for a time that is not in whole days."""
    length = timedelta(seconds=seconds or 0) + _CLOCK_CHANGE
    return length.days if length - timedelta(days=length.days) <= 2 * _CLOCK_CHANGE else 0
