"""Incidents: their groups, the page of one, and resolving one or many."""

from datetime import datetime

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from amends.engine.commands import Action, ResolveIncident
from amends.engine.commands.base import required_reason
from amends.engine.errors import Invalid, NeedsConfirmation, NotFound, Rejected
from amends.engine.runtime.effects import Happened
from amends.engine.transactions.reader import Reader
from amends.engine.views.explanations import explain
from amends.engine.views.export import present
from amends.models.cases import case_lists, timelines
from amends.models.db.schema import Record
from amends.models.work import incident_groups, incidents
from amends.webapp import corrections
from amends.webapp.context import engine, user
from amends.webapp.errors import cause_of
from amends.webapp.oversight.bulk import MAX_AT_ONCE
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import formats, words
from amends.webapp.rendering import Submission, notify, page_number, render_live
from amends.webapp.visibility import visible_case

_ONE = "/<case:case_id>/<serial:number>"

blueprint = Blueprint("incidents", __name__, url_prefix="/incidents")


@blueprint.get("")
@needs(Permission.OVERSEE)
def index() -> ResponseReturnValue:
    with engine().reading() as reader:
        page = incident_groups.groups(reader.connection, page_number(), user().processes)
        return render_live("incidents/index.html", page, page=page, version=reader.version)


@blueprint.get(_ONE)
@needs(Permission.OVERSEE)
def show(case_id: str, number: int) -> ResponseReturnValue:
    return _incident_page(Submission(), case_id, number)


@blueprint.post(_ONE)
@needs(Permission.STEER)
def resolve(case_id: str, number: int) -> ResponseReturnValue:
    submission, form = Submission(), request.form
    with engine().reading() as reader:
        incident = _find(reader, case_id, number)
        known = present(reader, incident)["details"]["variables"]
    with submission.trying():
        command = ResolveIncident(
            case_id,
            incident.step,
            number,
            _action(*Action),
            form.get("reason", ""),
            corrections.read(known),
            error_code=form.get("error_code"),
            confirmed="confirmed" in form,
            by=user().name,
        )
        engine().execute(command)
        notify(_("The incident is resolved."))
        return redirect(url_for("cases.show", case_id=case_id), 303)
    return _incident_page(submission, case_id, number)


@blueprint.get(f"{_ONE}/group")
@needs(Permission.OVERSEE)
def group(case_id: str, number: int) -> ResponseReturnValue:
    """All open incidents that have the cause of this one."""
    return _group_page(Submission(), case_id, number)


@blueprint.post(f"{_ONE}/group")
@needs(Permission.STEER)
def resolve_group(case_id: str, number: int) -> ResponseReturnValue:
    submission, form = Submission(), request.form
    # An incident that came after the page was shown has not been looked at.
    shown_at = form.get("shown_at", type=datetime.fromisoformat) or abort(400)
    with engine().reading() as reader:
        example = _find(reader, case_id, number)
        keys = incident_groups.keys(
            reader.connection, example, shown_at, MAX_AT_ONCE, user().processes
        )
    if form.get("scope") != "all":
        ticked = set(form.getlist("incident"))
        keys = [key for key in keys if f"{key.case_id}.{key.number}" in ticked]
    with submission.trying():
        action = _action(Action.RETRY, Action.DONE, Action.SKIP)
        reason, by = required_reason(form.get("reason", "")), user().name
        if not keys:
            raise Invalid(_("Tick the incidents to resolve."))
        commands = [
            ResolveIncident(key.case_id, key.step, key.number, action, reason, by=by)
            for key in keys
        ]
        _report([outcome for outcome in engine().execute_all(commands) if outcome], len(keys))
        return redirect(url_for(".index"), 303)
    return _group_page(submission, case_id, number)


def _report(refusals: list[Rejected], total: int) -> None:
    others = [each for each in refusals if not isinstance(each, NeedsConfirmation)]
    if resolved := total - len(refusals):
        notify(
            ngettext("%(num)s incident is resolved.", "%(num)s incidents are resolved.", resolved)
        )
    if unconfirmed := len(refusals) - len(others):
        text = ngettext(
            "%(num)s was left out: its step may already have run. Open it to confirm.",
            "%(num)s were left out: their steps may already have run. Open each to confirm.",
            unconfirmed,
        )
        notify(text, "warning")
    if others:
        why = cause_of(others[0])
        notify(_("%(n)s could not be resolved: %(why)s", n=len(others), why=why), "warning")


def _action(*allowed: Action) -> Action:
    if (chosen := request.form.get("action", "")) not in allowed:
        raise Invalid(_("Choose what is to happen."))
    return Action(chosen)


def _find(reader: Reader, case_id: str, number: int) -> Record:
    visible_case(reader, user(), case_id)
    if (incident := incidents.find(reader.connection, case_id, number)) is None:
        raise NotFound(_("There is no such incident."))
    return incident


def _incident_page(submission: Submission, case_id: str, number: int) -> ResponseReturnValue:
    with engine().reading() as reader:
        incident, connection = _find(reader, case_id, number), reader.connection
        process = reader.version(incident.version_id)
        label, details = process.label(incident.element), present(reader, incident)["details"]
        failed = timelines.of_steps(connection, case_id, [incident.step], [Happened.ATTEMPT_FAILED])
        return submission.render(
            "incidents/show.html",
            incident=incident,
            case=case_lists.head(connection, case_id),
            process=process,
            label=label,
            details=details,
            explanation=explain(incident, label, formats.moment, _),
            attempts=[present(reader, row) for row in failed],
            facts=words.facts(process, details["variables"]),
            group_size=incident_groups.size(connection, incident, user().processes),
            rows=corrections.typed_rows(),
        )


def _group_page(submission: Submission, case_id: str, number: int) -> ResponseReturnValue:
    with engine().reading() as reader:
        example = _find(reader, case_id, number)
        page = incident_groups.members(reader.connection, example, page_number(), user().processes)
        return submission.render(
            "incidents/group.html",
            example=example,
            process=reader.version(example.version_id),
            page=page,
            size=incident_groups.size(reader.connection, example, user().processes),
            most=MAX_AT_ONCE,
            found=case_lists.search_values(reader.connection, (row.case_id for row in page.rows)),
            shown_at=reader.now,
        )
