"""Lists and trends as files for a spreadsheet."""

from datetime import datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import msgspec
from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.views import cases as case_views
from amends.engine.views import processes, trends
from amends.engine.views import steps as step_views
from amends.webapp.context import door, engine
from amends.webapp.pages.steps import selection
from amends.webapp.pages.trends import period
from amends.webapp.presenting import words
from amends.webapp.presenting.spreadsheets import download
from amends.webapp.routes import opens

blueprint = Blueprint("exports", __name__, url_prefix="/exports")


@blueprint.get("/steps.csv")
@opens(step_views.every_one)
def steps() -> ResponseReturnValue:
    header = [_("Case"), _("Process"), _("Step"), _("Open since"), _("At risk from")]
    header += [_("Deadline"), _("Assignee"), _("Priority"), _("Case id")]
    rows = (
        (
            s.business_key,
            model.name,
            s.name,
            s.since,
            s.warn_at,
            s.due_at,
            s.assignee,
            s.priority,
            s.case_id,
        )
        for s, model in step_views.every_one(door(), selection())
    )
    return download("steps", header, rows)


@blueprint.get("/cases.csv")
@opens(case_views.started_since)
def cases() -> ResponseReturnValue:
    """Those of one process that were started in the period."""
    model = processes.model(door(), request.args.get("process", ""))
    zone, states = ZoneInfo(engine().settings.timezone), words.case_states()
    first_day = engine().clock.now().astimezone(zone).date() - timedelta(days=period() - 1)
    rows = (
        (
            c.business_key,
            states[c.state],
            c.started_at,
            c.ended_at,
            *map(c.search.get, model.search),
            c.version,
            c.id,
        )
        for c in case_views.started_since(
            door(), model.key, datetime.combine(first_day, time(), zone)
        )
    )
    labels = (words.label_of(model, name) for name in model.search)
    header = [_("Case"), _("State"), _("Started"), _("Ended"), *labels, _("Version"), _("Case id")]
    return download(f"cases-{model.key}", header, rows)


@blueprint.get("/days.csv")
@opens(trends.read)
def days() -> ResponseReturnValue:
    found = trends.read(door(), request.args.get("process") or None, period())
    header = [_("Day"), _("Started"), _("Finished"), _("Cancelled"), _("With an undo")]
    rows = map(msgspec.structs.astuple, found.days)
    return download("days", [*header, _("Deadlines missed")], rows)


@blueprint.get("/step-times.csv")
@opens(trends.read)
def step_times() -> ResponseReturnValue:
    found = trends.read(door(), request.args.get("process", ""), period())
    header = [_("Step"), _("Times ended"), _("Mean time in seconds"), _("Deadlines missed")]
    rows = ((s.name, s.ended, round(Decimal(s.mean_seconds), 3), s.missed) for s in found.steps)
    return download("step-times", header, rows)
