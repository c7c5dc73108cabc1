"""What a lead does to a case as a whole."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.commands import (
    CancelCase,
    ResumeCase,
    SetVariables,
    SuspendCase,
    UndoCase,
    UndoLeftStanding,
)
from amends.engine.commands.base import required_reason
from amends.engine.errors import Invalid
from amends.engine.transactions import inspection
from amends.webapp import corrections
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission
from amends.webapp.visibility import visible_case

_DECISIONS: dict[str, type[SuspendCase | ResumeCase | CancelCase | UndoLeftStanding]] = {
    "suspend": SuspendCase,
    "resume": ResumeCase,
    "cancel": CancelCase,
    "leftovers": UndoLeftStanding,
}

blueprint = Blueprint("steering", __name__, url_prefix="/cases/<case:case_id>")


@blueprint.before_request
def _keep_to_their_cases() -> None:
    with engine().reading() as reader:
        visible_case(reader, user(), (request.view_args or {})["case_id"])


@blueprint.route("/undo", methods=["GET", "POST"])
@needs(Permission.STEER)
def undo(case_id: str) -> ResponseReturnValue:
    submission = Submission()
    if request.method == "POST":
        with submission.trying():
            override = "override" in request.form
            engine().execute(UndoCase(case_id, user().name, _reason(), override))
            return _back_to(case_id)
    return _with_preview(submission, "cases/undo.html", case_id)


@blueprint.route(f"/<any({', '.join(_DECISIONS)}):decision>", methods=["GET", "POST"])
@needs(Permission.STEER)
def decide(case_id: str, decision: str) -> ResponseReturnValue:
    submission = Submission()
    if request.method == "POST":
        with submission.trying():
            engine().execute(_DECISIONS[decision](case_id, user().name, _reason()))
            return _back_to(case_id)
    return _with_preview(submission, "cases/decide.html", case_id, decision=decision)


@blueprint.route("/correct", methods=["GET", "POST"])
@needs(Permission.STEER)
def correct(case_id: str) -> ResponseReturnValue:
    submission, variables = Submission(), engine().variables(case_id)
    if request.method == "POST":
        with submission.trying():
            if not (values := corrections.read(variables)):
                raise Invalid(_("Name a variable to correct."))
            engine().execute(SetVariables(case_id, values, user().name, _reason()))
            return _back_to(case_id)
    name = request.args.get("name", "")
    chosen = corrections.row_for(name, variables[name]) if name in variables else None
    with engine().reading() as reader:
        case = visible_case(reader, user(), case_id)
    return submission.render(
        "cases/correct.html", case=case, rows=corrections.typed_rows(chosen), names=list(variables)
    )


def _reason() -> str:
    return required_reason(request.form.get("reason", ""))


def _back_to(case_id: str) -> ResponseReturnValue:
    return redirect(url_for("cases.show", case_id=case_id), 303)


def _with_preview(
    submission: Submission, template: str, case_id: str, **context: str
) -> ResponseReturnValue:
    with engine().reading() as reader:
        case = visible_case(reader, user(), case_id)
        preview = inspection.undo_preview(reader, case_id)
    return submission.render(template, case=case, preview=preview, **context)
