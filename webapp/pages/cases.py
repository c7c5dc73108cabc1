"""Lists of cases, and the page of one."""

from flask import Blueprint, Response, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.client.values import encode
from amends.engine.commands import DeliverEvent
from amends.engine.errors import NotFound
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime.effects import Happened, RecordState, StepKind
from amends.engine.runtime.lifecycle import OPEN_STATES
from amends.engine.runtime.work import CaseState
from amends.engine.transactions import inspection
from amends.engine.transactions.reader import Reader
from amends.engine.views.export import export_case
from amends.models.cases import (
    attachments,
    case_lists,
    messages,
    status_links,
    timelines,
    undo_records,
)
from amends.models.db.paging import PAGE_SIZE
from amends.models.db.schema import Record
from amends.models.work import task_lists
from amends.webapp import drafts, forms
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import case_summary, diagrams, timeline, words
from amends.webapp.rendering import Submission, has_seen, notify, page_number, render_live
from amends.webapp.visibility import find_cases, visible_case, visible_processes

_STATE_FILTERS: dict[str, tuple[CaseState, ...]] = {
    "open": OPEN_STATES,
    **{state: (state,) for state in CaseState},
}

blueprint = Blueprint("cases", __name__, url_prefix="/cases")


@blueprint.get("")
@needs(Permission.SEE_CASES)
def index() -> ResponseReturnValue:
    states = _STATE_FILTERS.get(request.args.get("state", ""), tuple(CaseState))
    wanted, text = request.args.get("process"), request.args.get("q", "")
    with engine().reading() as reader:
        page = find_cases(reader, user(), [wanted] if wanted else [], states, text, page_number())
        ids = [row.id for row in page.rows]
        return render_live(
            "cases/index.html",
            page,
            page=page,
            processes=visible_processes(reader, user()),
            found=case_lists.search_values(reader.connection, ids),
            positions=case_lists.positions(reader.connection, ids),
            version=reader.version,
        )


@blueprint.get("/<case:case_id>")
@needs(Permission.SEE_CASES)
def show(case_id: str) -> ResponseReturnValue:
    me = user()
    with engine().reading() as reader:
        case, connection = visible_case(reader, me, case_id), reader.connection
        if has_seen(case.revision):
            return "", 204
        process, steps = reader.version(case.version_id), case_lists.open_steps(connection, case_id)
        history = timelines.latest(connection, case_id, page_number())
        awaited = [row for row in messages.awaited_by(connection, case_id) if row.kind == "message"]
        positions = case_lists.positions(connection, [case_id]).get(case_id, [])
        inside = inspection.load(reader, case_id)
        variables = {name: inside.read(value) for name, value in inside.task_tree.data.items()}
        return render_live(
            "cases/show.html",
            case.revision,
            case=case,
            process=process,
            version=reader.version,
            sentence=case_summary.sentence(reader, case, steps.rows),
            marks=case_summary.marks(reader, case, positions),
            steps=steps,
            my_tasks=task_lists.steps_meant_for(connection, case_id, reader.person(me.actor)),
            awaited={row.step: row for row in awaited[:PAGE_SIZE]},
            left_standing=[
                record
                for record in undo_records.unfinished(connection, case_id)
                if record.left_standing and record.handler and record.state == RecordState.OPEN
            ],
            kept_until=reader.settings.retention.kept_until(case.process_key, case.ended_at),
            history=history,
            entries=timeline.entries(reader, case_id, history),
            facts=words.facts(process, variables),
            files=attachments.of_case(connection, case_id),
            is_shared=status_links.is_shared(connection, case_id),
        )


@blueprint.get("/<case:case_id>/diagram")
@needs(Permission.SEE_CASES)
def diagram(case_id: str) -> ResponseReturnValue:
    with engine().reading() as reader:
        return diagrams.response(reader, visible_case(reader, user(), case_id).version_id)


@blueprint.get("/<case:case_id>/export")
@needs(Permission.OVERSEE)
def export(case_id: str) -> ResponseReturnValue:
    with engine().reading() as reader:
        visible_case(reader, user(), case_id)
    response = Response(encode(export_case(engine(), case_id)), mimetype="application/json")
    response.headers.set("Content-Disposition", "attachment", filename=f"case-{case_id}.json")
    return response


@blueprint.route("/<case:case_id>/record/<serial:step>", methods=["GET", "POST"])
@needs(Permission.WORK)
def record(case_id: str, step: int) -> ResponseReturnValue:
    """For a message that came some other way, as a report does by mail."""
    submission = Submission()
    with engine().reading() as reader:
        case, now = visible_case(reader, user(), case_id), reader.now
        wait = _wait_for_message(reader, case_id, step)
        element = reader.version(wait.version_id).elements[wait.element].activity
    try:
        variables = engine().variables(case_id, step)
    except NotFound:
        variables, submission = {}, Submission(_("The case is no longer waiting for this."), 409)
    inputs = forms.inputs_of(element.form, Standalone(variables, now, case.business_key, case_id))
    if request.method == "POST" and submission.refusal is None:
        with submission.trying():
            engine().execute(DeliverEvent(case_id, step, forms.read(inputs), user().name))
            drafts.forget(request.path)
            notify(_("It is recorded."))
            return redirect(url_for(".show", case_id=case_id), 303)
    if submission.status == 409:
        typed = list(inputs) if request.method == "POST" else []
        return submission.render("typed.html", title=element.label, inputs=typed, case_id=case_id)
    return submission.render("cases/record.html", case=case, element=element, inputs=inputs)


def _wait_for_message(reader: Reader, case_id: str, step: int) -> Record:
    """A row that names its element, whether the wait is still on or over."""
    for row in messages.awaited_by(reader.connection, case_id):
        if (row.step, row.kind) == (step, "message"):
            return row
    for row in case_lists.open_steps(reader.connection, case_id).rows:
        if (row.step, row.kind) == (step, StepKind.RECEIVE):
            return row
    past = timelines.of_steps(reader.connection, case_id, [step], [Happened.MESSAGE_RECEIVED])
    return past[0] if past else abort(409, _("The case is no longer waiting for this."))
