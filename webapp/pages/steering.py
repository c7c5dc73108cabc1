"""What a lead does to a case as a whole."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import Invalid
from amends.engine.operations import incidents, steering
from amends.engine.views import case_details, cases
from amends.engine.views.undo import preview
from amends.webapp import forms
from amends.webapp.context import door
from amends.webapp.corrections import Corrections
from amends.webapp.rendering import Submission, notify, notify_outcome, to_case
from amends.webapp.routes import opens

_DECISIONS = {
    "suspend": steering.suspend,
    "resume": steering.resume,
    "cancel": steering.cancel,
    "leftovers": steering.undo_left_standing,
}

blueprint = Blueprint("steering", __name__, url_prefix="/cases/<case:case_id>")


@blueprint.route("/undo", methods=["GET", "POST"])
@opens(steering.undo)
def undo(case_id: str) -> ResponseReturnValue:
    submission = Submission()
    if request.method == "POST":
        with submission.trying():
            steering.undo(door(), case_id, _reason(), override="override" in request.form)
            return to_case(case_id)
    return _with_preview(submission, "cases/undo.html", case_id)


@blueprint.route(f"/<any({', '.join(_DECISIONS)}):decision>", methods=["GET", "POST"])
@opens(steering.cancel)
def decide(case_id: str, decision: str) -> ResponseReturnValue:
    submission = Submission()
    if request.method == "POST":
        with submission.trying():
            _DECISIONS[decision](door(), case_id, _reason())
            return to_case(case_id)
    return _with_preview(submission, "cases/decide.html", case_id, decision=decision)


@blueprint.route("/correct", methods=["GET", "POST"])
@opens(steering.correct)
def correct(case_id: str) -> ResponseReturnValue:
    submission, subject = Submission(), case_details.correctable(door(), case_id)
    corrections = Corrections(subject, request.args.get("name"))
    if request.method == "POST":
        with submission.trying():
            values = corrections.read()
            seen = {name: was for name, was in forms.sent_json("seen").items() if name in values}
            notify_outcome(steering.correct(door(), case_id, values, _reason(), seen=seen))
            return to_case(case_id)
    corrections.mark_faults(submission.rejection)
    return submission.render(
        "cases/correct.html", case=subject.case, corrections=corrections, changes=submission.changes
    )


@blueprint.route("/erase", methods=["GET", "POST"])
@opens(steering.erase)
def erase(case_id: str) -> ResponseReturnValue:
    submission, case = Submission(), cases.show(door(), case_id)
    with submission.trying():
        steering.check_erasable(door(), case_id)
    if submission.refusal:
        return submission.render("error.html", title=_("Erase the case"), cause=submission.refusal)
    if request.method == "POST":
        with submission.trying():
            steering.erase(door(), case_id, _reason())
            notify(_("The case is erased."))
            return redirect(url_for("cases.index"), 303)
    return submission.render("cases/erase.html", case=case)


@blueprint.route("/steps/<serial:step>/settle", methods=["GET", "POST"])
@opens(incidents.settle)
def settle(case_id: str, step: int) -> ResponseReturnValue:
    submission = Submission()
    if request.method == "POST":
        with submission.trying():
            if (said := request.form.get("happened")) not in ("yes", "no"):
                raise Invalid(_("Choose one."))
            incidents.settle(door(), case_id, step, _reason(), happened=said == "yes")
            notify(_("It is recorded."))
            return to_case(case_id)
    subject = case_details.correctable(door(), case_id, step)
    return submission.render("cases/settle.html", case=subject.case, label=subject.label)


def _reason() -> str:
    return request.form.get("reason", "")


def _with_preview(
    submission: Submission, template: str, case_id: str, **context: str
) -> ResponseReturnValue:
    return submission.render(
        template, case=cases.show(door(), case_id), preview=preview(door(), case_id), **context
    )
