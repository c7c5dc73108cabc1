"""Incidents: their groups, the page of one, and resolving one or many."""

from contextlib import suppress

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from amends.engine.access.principals import Permission
from amends.engine.errors import Invalid, NotFound
from amends.engine.operations.incidents import Resolution, resolve_many
from amends.engine.operations.incidents import resolve as resolve_one
from amends.engine.views import case_details, incidents
from amends.engine.views.explanations import explain
from amends.engine.views.steps import MAX_AT_ONCE
from amends.engine.views.terms import Action
from amends.webapp.context import door, engine
from amends.webapp.corrections import Corrections
from amends.webapp.presenting import formats
from amends.webapp.rendering import (
    Submission,
    notify,
    notify_outcome,
    page_number,
    render_live,
    shown_at,
    tally,
    to_case,
)
from amends.webapp.routes import opens

_ONE = "/<case:case_id>/<serial:number>"

blueprint = Blueprint("incidents", __name__, url_prefix="/incidents")


@blueprint.get("")
@opens(incidents.groups)
def index() -> ResponseReturnValue:
    page = incidents.groups(door(), page_number())
    return render_live("incidents/index.html", page, page=page)


@blueprint.get(_ONE)
@opens(incidents.show)
def show(case_id: str, number: int) -> ResponseReturnValue:
    return _incident_page(case_id, number)


@blueprint.post(_ONE)
@opens(resolve_one)
def resolve(case_id: str, number: int) -> ResponseReturnValue:
    return _incident_page(case_id, number)


@blueprint.get(f"{_ONE}/group")
@opens(incidents.alike)
def group(case_id: str, number: int) -> ResponseReturnValue:
    return _group_page(Submission(), case_id, number)


@blueprint.post(f"{_ONE}/group")
@opens(resolve_many)
def resolve_group(case_id: str, number: int) -> ResponseReturnValue:
    submission, form = Submission(), request.form
    keys = incidents.keys_of_alike(door(), case_id, number, shown_at(), MAX_AT_ONCE)
    if form.get("scope") != "all":
        ticked = {*form.getlist("incident"), *form.get("chosen", "").split()}
        keys = [key for key in keys if f"{key.case_id}.{key.number}" in ticked]
    with submission.trying():
        is_again = form.get("action") == "again"
        action = Action.RETRY if is_again else _action(Action.RETRY, Action.DONE, Action.SKIP)
        count = form.get("count", type=int)
        if is_again and keys and count != len(keys):
            return submission.render("incidents/again.html", rows=incidents.listed(door(), keys))
        resolution = Resolution(action, form.get("reason", ""), confirmed=is_again and bool(keys))
        outcomes = resolve_many(door(), keys, resolution, count)
        if not keys:
            raise Invalid(_("Tick the incidents to resolve."))
        resolved, unconfirmed = tally(outcomes)
        if resolved:
            notify(
                ngettext(
                    "%(num)s incident is resolved.", "%(num)s incidents are resolved.", resolved
                )
            )
        if unconfirmed:
            text = ngettext(
                "%(num)s was left out: its step may already have run. Open it to confirm.",
                "%(num)s were left out: their steps may already have run. Open each to confirm.",
                unconfirmed,
            )
            notify(text, "warning")
        return redirect(url_for(".index"), 303)
    return _group_page(submission, case_id, number)


def _action(*allowed: Action) -> Action:
    if (chosen := request.form.get("action", "")) not in allowed:
        raise Invalid(_("Choose what is to happen."))
    return Action(chosen)


def _incident_page(case_id: str, number: int) -> ResponseReturnValue:
    submission, form, known = Submission(), request.form, incidents.show(door(), case_id, number)
    incident, corrections = known.incident, None
    if door().by.may(Permission.STEER):
        with suppress(NotFound):  # The step is over, so there is nothing left to correct.
            corrections = Corrections(case_details.correctable(door(), case_id, incident.step))
    if request.method == "POST":
        with submission.trying():
            variables = corrections.read() if corrections else {}
            resolution = Resolution(
                _action(*Action),
                form.get("reason", ""),
                variables,
                form.get("error_code"),
                "confirmed" in form,
            )
            outcome = resolve_one(door(), case_id, number, resolution)
            notify_outcome(outcome, _("The incident is resolved."))
            return to_case(case_id)
    if corrections:
        corrections.mark_faults(submission.rejection)
    return submission.render(
        "incidents/show.html",
        explanation=explain(incident.kind, incident.details, incident.name, formats.moment, _),
        details=incident.details,
        corrections=corrections,
        **known._asdict(),
    )


def _group_page(submission: Submission, case_id: str, number: int) -> ResponseReturnValue:
    known = incidents.show(door(), case_id, number)
    return submission.render(
        "incidents/group.html",
        example=known.incident,
        process=known.model,
        page=incidents.alike(door(), case_id, number, page_number()),
        size=known.group_size,
        most=MAX_AT_ONCE,
        shown_at=engine().clock.now(),
    )
