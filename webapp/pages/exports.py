"""Lists and trends as files for a spreadsheet."""

from contextlib import suppress
from datetime import date
from decimal import Decimal

import msgspec
from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.views import cases as case_views
from amends.engine.views import processes, trends
from amends.engine.views import steps as step_views
from amends.engine.views.rows import Model
from amends.webapp.context import door
from amends.webapp.pages.cases import case_filter
from amends.webapp.pages.steps import selection
from amends.webapp.pages.trends import period
from amends.webapp.presenting import formats, words
from amends.webapp.presenting.spreadsheets import Cell, download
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
@opens(case_views.every_one)
def cases() -> ResponseReturnValue:
    """As the list of cases is filtered. With `days`, those that were started in that period."""
    keys, states, text = case_filter()
    models = processes.visible_models(door(), keys)
    columns = {name: model for model in models.values() for name in model.search}
    since = trends.period_start(door(), period()) if "days" in request.args else None
    rows = (
        (
            case.business_key,
            words.state_of(case),
            case.started_at,
            case.ended_at,
            *(
                _cell(models.get(case.process, model), name, values.get(name))
                for name, model in columns.items()
            ),
            case.version,
            case.id,
            models[case.process].name if case.process in models else case.process,
            ", ".join(case.stands),
        )
        for case, values in case_views.every_one(door(), keys, states, text, since)
    )
    labels = (words.label_of(model, name) for name, model in columns.items())
    header = [_("Case"), _("State"), _("Started"), _("Ended"), *labels, _("Version"), _("Case id")]
    name = f"cases-{keys[0]}" if len(keys) == 1 else "cases"
    return download(name, [*header, _("Process"), _("Not undone")], rows)


@blueprint.get("/days.csv")
@opens(trends.read)
def days() -> ResponseReturnValue:
    found = trends.read(door(), request.args.get("process") or None, period())
    header = [_("Day"), _("Started"), _("Finished"), _("Cancelled"), _("With an undo")]
    rows = map(msgspec.structs.astuple, found.days)
    return download("days", [*header, _("Deadlines missed"), _("Undone after finishing")], rows)


@blueprint.get("/step-times.csv")
@opens(trends.read)
def step_times() -> ResponseReturnValue:
    found = trends.read(door(), request.args.get("process", ""), period())
    header = [_("Step"), _("Times ended"), _("Mean time in seconds"), _("Deadlines missed")]
    rows = ((s.name, s.ended, round(Decimal(s.mean_seconds), 3), s.missed) for s in found.steps)
    return download("step-times", header, rows)


def _cell(model: Model, name: str, value: str | Decimal | None) -> Cell:
    """A form may keep a number or a date as text. It says so by the type of its field."""
    field = model.fields.get(name)
    if isinstance(value, str) and field is not None:
        if field.type in ("long", "decimal") and formats.PLAIN_NUMBER.fullmatch(value):
            return Decimal(value)
        with suppress(ValueError):
            return date.fromisoformat(value) if field.type == "date" else value
    return value
