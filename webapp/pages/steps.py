"""The open steps behind a number, and what a lead does to one or many of them."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from amends.engine.commands.base import required_reason
from amends.engine.errors import Invalid, NeedsConfirmation, Rejected
from amends.engine.transactions import inspection
from amends.models.cases import case_lists
from amends.models.db.schema import Record
from amends.models.work import overview, step_lists
from amends.webapp import colleagues
from amends.webapp.context import engine, user
from amends.webapp.errors import cause_of
from amends.webapp.oversight import bulk
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import formats
from amends.webapp.rendering import Submission, here, notify, page_number
from amends.webapp.visibility import within_limit

MAX_DAYS = 3650
_PREVIEWS = 20
_KEY = re.compile(r"([0-9a-f]{26})\.([0-9]{1,18})")

blueprint = Blueprint("steps", __name__, url_prefix="/overview/steps")


def selection(now: datetime) -> step_lists.Selection:
    """The steps that the address names."""
    asked, only = request.args, request.args.get("only")
    return step_lists.Selection(
        now=now,
        limit=user().processes,
        only=only if only in overview.conditions_at(now) else None,
        free="free" in asked,
        **{n: asked.get(n) or None for n in ("process", "element", "assignee", "topic", "group")},
    )


@blueprint.get("")
@needs(Permission.OVERSEE)
def index() -> ResponseReturnValue:
    return _list(Submission())


@blueprint.post("")
@needs(Permission.STEER)
def act() -> ResponseReturnValue:
    submission, form = Submission(), request.form
    with submission.trying():
        steps = _chosen()
        if form.get("action") == "cancel" and "confirmed" not in form:
            return _confirmation(bulk.one_a_case(steps))
        _report(_do(steps))
        return redirect(here(page=None), 303)
    return _list(submission)


def _chosen() -> Sequence[Record]:
    """A step that came into the list after the page was shown has not been looked at."""
    form = request.form
    shown_at = form.get("shown_at", type=datetime.fromisoformat)
    if shown_at is None or shown_at.tzinfo is None or not 1970 < shown_at.year < 9999:
        abort(400)
    ticked = {(key[1], int(key[2])) for key in map(_KEY.fullmatch, form.getlist("step")) if key}
    with engine().reading() as reader:
        if form.get("scope") == "all":
            steps = step_lists.oldest(reader.connection, selection(shown_at), bulk.MAX_AT_ONCE)
        else:
            steps = step_lists.named(reader.connection, selection(shown_at), ticked)
    if not steps:
        raise Invalid(_("Tick one or more steps that are still in this list."))
    return steps[: bulk.MAX_AT_ONCE]


def _do(steps: Sequence[Record]) -> bulk.Outcomes:
    form, reason = request.form, request.form.get("reason", "")
    match form.get("action"):
        case "assign":
            return bulk.reassign(engine(), user(), steps, form.get("assignee") or None)
        case "priority":
            if (priority := form.get("priority", type=int)) is None:
                raise Invalid(_("Give the priority as a whole number."))
            return bulk.set_priority(engine(), user(), steps, priority, reason)
        case "deadline":
            new_deadline = _new_deadline()
            moved = bulk.move_deadlines(engine(), user(), steps, new_deadline, reason)
            if any(isinstance(due, datetime) and due < new_deadline(row) for row, due in moved):
                notify(_("Another deadline now comes first, and has not moved."), "warning")
            return moved
        case "cancel":
            return bulk.cancel_with_undo(engine(), user(), steps, reason)
    raise Invalid(_("Choose what is to happen."))


def _new_deadline() -> Callable[[Record], datetime]:
    form, zone, now = request.form, formats.zone(), engine().clock.now()
    days, moment = form.get("days", type=int), form.get("until", type=datetime.fromisoformat)
    if moment is not None and not days:
        return lambda _row: moment.replace(tzinfo=zone)
    if moment is None and days and abs(days) <= MAX_DAYS:
        # By the viewer's calendar, so that the time of day stays across a change of the clocks.
        return lambda row: (row.due_at or now).astimezone(zone) + timedelta(days=days)
    raise Invalid(_("Give either a number of days or a new time."))


def _report(outcomes: bulk.Outcomes) -> None:
    refusals = [outcome for _row, outcome in outcomes if isinstance(outcome, Rejected)]
    others = [each for each in refusals if not isinstance(each, NeedsConfirmation)]
    if done := len(outcomes) - len(refusals):
        if request.form["action"] == "cancel":
            notify(ngettext("%(num)s case is cancelled.", "%(num)s cases are cancelled.", done))
        else:
            notify(ngettext("%(num)s step is changed.", "%(num)s steps are changed.", done))
    if past := len(refusals) - len(others):
        text = ngettext(
            "%(num)s case is past a point of no return, and goes on. Open it to override.",
            "%(num)s cases are past a point of no return, and go on. Open each to override.",
            past,
        )
        notify(text, "warning")
    if others:
        why = cause_of(others[0])
        notify(_("%(n)s could not be changed: %(why)s", n=len(others), why=why), "warning")


def _confirmation(steps: Sequence[Record]) -> ResponseReturnValue:
    required_reason(request.form.get("reason", ""))
    with engine().reading() as reader:
        shown = [(row, inspection.undo_preview(reader, row.case_id)) for row in steps[:_PREVIEWS]]
    return Submission().render("overview/cancel.html", steps=steps, shown=shown)


def _list(submission: Submission) -> ResponseReturnValue:
    people = [each.name for each in colleagues.working()]
    with engine().reading() as reader:
        chosen, connection = selection(reader.now), reader.connection
        page = step_lists.page(connection, chosen, page_number())
        process = None
        if chosen.process is not None:
            if not (page.rows or within_limit(user(), chosen.process)):
                abort(404)
            newest = max((row.version_id for row in page.rows), default=None)
            process = reader.version(newest) if newest else reader.process(chosen.process, None)
            process = process or abort(404)
        return submission.render(
            "overview/steps.html",
            chosen=chosen,
            page=page,
            process=process,
            version=reader.version,
            size=step_lists.size(connection, chosen),
            most=bulk.MAX_AT_ONCE,
            found=case_lists.search_values(connection, (row.case_id for row in page.rows)),
            people=people,
        )
