"""Decisions: their list, a version with a form to try it, replays, and how a case was decided."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.operations import decisions as choosing
from amends.engine.views import decision_replays, decisions, evaluations
from amends.engine.views.terms import File
from amends.webapp.context import door
from amends.webapp.presenting import decisions as presenting
from amends.webapp.rendering import Submission, as_download, notify, page_number
from amends.webapp.routes import opens, repeatable

ONE_VERSION = "/decisions/versions/<version:version_id>"

blueprint = Blueprint("decisions", __name__)
blueprint.add_app_template_global(presenting, "deciding")  # type: ignore[arg-type]


@blueprint.get("/decisions")
@opens(decisions.current)
def index() -> ResponseReturnValue:
    return render_template("decisions/index.html", decisions=decisions.current(door()))


@blueprint.route(ONE_VERSION, methods=["GET", "POST"])
@opens(decisions.evaluate)
@repeatable
def show(version_id: int) -> ResponseReturnValue:
    """A POST tries it."""
    submission, shown = Submission(), decisions.version_with_id(door(), version_id)
    described, outcome = decisions.describe(door(), shown.decision, shown.version), None
    rules: dict[str, list[int]] | None = None
    if request.method == "POST":
        with submission.trying():
            variables = presenting.read_inputs(described.parameters, request.form)
            outcome = decisions.evaluate(door(), shown.decision, variables, shown.version)
        failed = getattr(submission.rejection, "evaluation", None)
        rules = outcome.rules if outcome else failed.rules if failed else None
    return submission.render(
        "decisions/show.html",
        versions=decisions.versions(door(), shown.decision),
        outcome=outcome,
        rules=rules,
        page=page_number(),
        **described._asdict(),
    )


@blueprint.get(f"{ONE_VERSION}/file")
@opens(decisions.files)
def download(version_id: int) -> ResponseReturnValue:
    shown = decisions.version_with_id(door(), version_id)
    return as_download(decisions.files(door(), shown.decision, shown.version)[0])


@blueprint.get(f"{ONE_VERSION}/changes")
@opens(decisions.compare)
def compare(version_id: int) -> ResponseReturnValue:
    """`?old` and `?new` are version numbers. By default, this one against the one before."""
    shown = decisions.version_with_id(door(), version_id)
    old = request.args.get("old", max(shown.version - 1, 1), type=int)
    new = request.args.get("new", shown.version, type=int)
    return render_template(
        "decisions/compare.html",
        version=shown,
        old=old,
        new=new,
        differences=decisions.compare(door(), shown.decision, old, new),
        versions=decisions.versions(door(), shown.decision),
    )


@blueprint.route(f"{ONE_VERSION}/current", methods=["GET", "POST"])
@opens(choosing.make_current)
def make_current(version_id: int) -> ResponseReturnValue:
    submission, shown = Submission(), decisions.version_with_id(door(), version_id)
    if request.method == "POST":
        with submission.trying():
            choosing.make_current(door(), shown.decision, shown.version)
            notify(_("Cases now use version %(number)s.", number=shown.version))
            return redirect(url_for("decisions.show", version_id=version_id), 303)
    return submission.render(
        "decisions/make_current.html",
        version=shown,
        dependents=decisions.dependents(door(), shown.decision),
    )


@blueprint.route(f"{ONE_VERSION}/replay", methods=["GET", "POST"])
@opens(decision_replays.of_version)
@repeatable
def replay(version_id: int) -> ResponseReturnValue:
    """Against the files that are sent, or else against this version."""
    submission, shown, found = Submission(), decisions.version_with_id(door(), version_id), None
    if request.method == "POST":
        last = request.form.get("last", 0, type=int)
        files = [File(e.filename, e.read()) for e in request.files.getlist("files") if e.filename]
        with submission.trying():
            if files:
                found = decision_replays.of_files(door(), shown.decision, files, last)
            else:
                found = decision_replays.of_version(door(), shown.decision, shown.version, last)
    return submission.render(
        "decisions/replay.html",
        version=shown,
        replay=found,
        dependents=decisions.dependents(door(), shown.decision),
        default=decision_replays.DEFAULT_REPLAYED,
        most=decision_replays.MOST_REPLAYED,
    )


@blueprint.get("/cases/<case:case_id>/decisions/<serial:entry>")
@opens(evaluations.explanation)
def explain(case_id: str, entry: int) -> ResponseReturnValue:
    case, explanation = evaluations.explanation(door(), case_id, entry)
    return render_template("decisions/explanation.html", case=case, explanation=explanation)
