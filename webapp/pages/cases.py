"""Lists of cases, and the page of one."""

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.client.values import encode
from amends.engine.operations import messages
from amends.engine.views import case_details, cases, processes
from amends.engine.views.export import export_case
from amends.engine.views.terms import OPEN_STATES, CaseState
from amends.webapp import forms
from amends.webapp.context import door, engine
from amends.webapp.presenting import case_summary, timeline
from amends.webapp.rendering import Submission, has_seen, notify, page_number, render_live, to_case
from amends.webapp.routes import opens

_STATE_FILTERS: dict[str, tuple[CaseState, ...]] = {
    "open": OPEN_STATES,
    **{state: (state,) for state in CaseState},
}

blueprint = Blueprint("cases", __name__, url_prefix="/cases")


@blueprint.get("")
@opens(cases.find)
def index() -> ResponseReturnValue:
    page = cases.find(door(), page_number(), *case_filter())
    return render_live(
        "cases/index.html", page, page=page, processes=processes.with_visible_cases(door())
    )


@blueprint.get("/<case:case_id>")
@opens(case_details.details)
def show(case_id: str) -> ResponseReturnValue:
    if "X-Seen" in request.headers and has_seen(cases.revision(door(), case_id)):
        return "", 204
    details = case_details.details(door(), case_id, page_number())
    return render_live(
        "cases/show.html",
        details.revision,
        sentence=case_summary.sentence(details, engine().clock.now()),
        lines=timeline.lines(details.history),
        **details._asdict(),
    )


@blueprint.get("/<case:case_id>/diagram")
@opens(cases.diagram)
def diagram(case_id: str) -> ResponseReturnValue:
    """As plain text, which no browser runs."""
    return Response(
        cases.diagram(door(), case_id, request.args.get("called", type=int)), mimetype="text/plain"
    )


@blueprint.get("/<case:case_id>/export")
@opens(export_case)
def export(case_id: str) -> ResponseReturnValue:
    response = Response(encode(export_case(door(), case_id)), mimetype="application/json")
    response.headers.set("Content-Disposition", "attachment", filename=f"case-{case_id}.json")
    return response


@blueprint.route("/<case:case_id>/record/<serial:step>", methods=["GET", "POST"])
@opens(messages.record)
def record(case_id: str, step: int) -> ResponseReturnValue:
    """For a message that came some other way, as a report does by mail."""
    wait, submission = case_details.wait_for_message(door(), case_id, step), Submission()
    inputs = forms.Filling(wait.element.form, wait.context)
    if wait.is_over:
        submission = Submission(_("The case is no longer waiting for this."), 409)
    elif request.method == "POST":
        with submission.trying():
            messages.record(door(), case_id, step, inputs.entered())
            forms.forget_autosave()
            notify(_("It is recorded."))
            return to_case(case_id)
    if submission.status == 409:
        typed = list(inputs) if request.method == "POST" else []
        return submission.render(
            "typed.html", title=wait.element.label, inputs=typed, case_id=case_id
        )
    inputs.mark_faults(submission.rejection)
    return submission.render(
        "cases/record.html",
        case=wait.case,
        element=wait.element,
        inputs=inputs,
        files=cases.files(door(), case_id),
    )


def case_filter() -> tuple[list[str], tuple[CaseState, ...], str]:
    """The processes, the states and the text that the address asks for."""
    asked = request.args
    states = _STATE_FILTERS.get(asked.get("state", ""), ())
    return list(filter(None, [asked.get("process")])), states, asked.get("q", "")
