"""Migrating cases to another version, and moving one case to another step."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import Conflict, Invalid, NeedsConfirmation
from amends.engine.operations import migrations, steering
from amends.engine.views import case_details, processes
from amends.engine.views import migrations as progress
from amends.engine.views.terms import Proposed
from amends.webapp.context import door
from amends.webapp.rendering import (
    Submission,
    notify_outcome,
    page_number,
    preview,
    render_live,
    to_case,
)
from amends.webapp.routes import opens

_STEP_FIELD = "step."
_MOST_IN_A_MENU = 50
"""A menu repeats its choices in every row. More are typed, with suggestions that rows share."""

blueprint = Blueprint("migrations", __name__)


@blueprint.route("/processes/versions/<version:version_id>/migrate", methods=["GET", "POST"])
@opens(migrations.start)
def plan(version_id: int) -> ResponseReturnValue:
    submission, tried, source = Submission(), None, processes.model_with_id(door(), version_id)
    versions = processes.lineage(door(), source.key).versions
    if not (others := [each for each in versions if each.version_id != version_id]):
        raise Conflict(_("This process has no other version."))
    shown = request.args.get("to", type=int)
    target = processes.model(door(), source.key, request.form.get("to", shown, type=int))
    if target.number == source.number:
        target = processes.model(door(), source.key, others[0].version)
    rows = progress.steps_to_map(door(), source.key, source.number, target.number)
    # What was mapped for one target says nothing about another.
    if request.method == "POST" and shown in (None, target.number):
        steps = _typed_steps()
    else:
        steps = {row.step.name: row.proposed for row in rows if row.proposed}
    wanted = migrations.Plan(source.key, source.number, target.number, steps)
    fingerprint = repr(
        (target.number, sorted(each for each in steps.items() if each[0] != each[1]))
    )
    if request.method == "POST":
        with submission.trying():
            # Only the plan that has been tried is started.
            if request.form.get("start") == fingerprint:
                outcome = migrations.start(door(), wanted, request.form.get("reason", ""))
                notify_outcome(outcome)
                if isinstance(outcome, Proposed):
                    return redirect(url_for("proposals.index"), 303)
                return _to(outcome)
            tried = migrations.dry_run(door(), wanted)
            if "start" in request.form:
                raise Invalid(
                    _("The version or the mapping has changed. Look at the new result, then start.")
                )
    return preview(
        submission,
        "migrations/plan.html",
        source=source,
        target=target,
        others=others,
        rows=rows,
        mapped=steps,
        most_in_a_menu=_MOST_IN_A_MENU,
        tried=tried,
        fingerprint=fingerprint,
    )


@blueprint.get("/processes/migrations/<version:migration_id>")
@opens(progress.show)
def show(migration_id: int) -> ResponseReturnValue:
    migration = progress.show(door(), migration_id)
    return render_live(
        "migrations/show.html",
        migration,
        migration=migration,
        source=processes.model(door(), migration.process, migration.source),
        target=processes.model(door(), migration.process, migration.target),
        page=progress.left_behind(door(), migration_id, page_number()),
    )


@blueprint.post("/processes/migrations/<version:migration_id>/stop")
@opens(migrations.stop)
def stop(migration_id: int) -> ResponseReturnValue:
    migrations.stop(door(), migration_id)
    return _to(migration_id)


@blueprint.route("/cases/<case:case_id>/move/<serial:step>", methods=["GET", "POST"])
@opens(steering.move)
def move(case_id: str, step: int) -> ResponseReturnValue:
    submission, to, movable = (
        Submission(),
        request.form.get("to", ""),
        case_details.movable(door(), case_id, step),
    )
    if request.method == "POST":
        with submission.trying():
            # A confirmation is for the step that was asked about, not for one chosen since.
            confirmed, reason = request.form.get("confirmed") == to, request.form.get("reason", "")
            notify_outcome(steering.move(door(), case_id, step, to, reason, confirmed=confirmed))
            return to_case(case_id)
    to_confirm = isinstance(submission.rejection, NeedsConfirmation)
    return submission.render(
        "migrations/move.html", to=to, to_confirm=to_confirm, **movable._asdict()
    )


def _to(migration_id: int) -> ResponseReturnValue:
    return redirect(url_for("migrations.show", migration_id=migration_id), 303)


def _typed_steps() -> dict[str, str]:
    return {
        name.removeprefix(_STEP_FIELD): chosen.strip()
        for name, chosen in request.form.items()
        if name.startswith(_STEP_FIELD) and chosen.strip()
    }
