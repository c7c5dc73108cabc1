"""The task list, and doing a task."""

from contextlib import suppress
from datetime import timedelta

from flask import Blueprint, redirect, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.commands import ClaimTask, CompleteTask
from amends.engine.errors import Conflict, Forbidden, NotFound
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime.effects import Happened
from amends.engine.transactions.reader import Reader
from amends.models.cases import attachments, case_lists, timelines
from amends.models.db.schema import Record
from amends.models.people import staffing
from amends.models.work import task_lists
from amends.webapp import colleagues, drafts, forms, task_views
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, allows, needs
from amends.webapp.presenting import formats, timeline, words
from amends.webapp.rendering import Submission, notify, page_number, render_live
from amends.webapp.visibility import may_see_case, visible_case, within_limit

_ENDINGS = (
    Happened.STEP_COMPLETED,
    Happened.STEP_FAILED,
    Happened.STEP_SKIPPED,
    Happened.STEP_INTERRUPTED,
)

blueprint = Blueprint("tasks", __name__, url_prefix="/tasks")
blueprint.add_app_template_global(task_views.address, "list_address")


@blueprint.get("")
@needs(Permission.SEE_CASES)
def index() -> ResponseReturnValue:
    tab = task_views.current_tab()
    with engine().reading() as reader:
        who, wanted = reader.person(user().actor), task_views.read_filter(reader)
        page = task_views.LISTS[tab](reader.connection, who, wanted, page_number())
        found = case_lists.search_values(reader.connection, (row.case_id for row in page.rows))
        return render_live(
            "tasks/index.html",
            (page, found),
            page=page,
            found=found,
            tabs=task_views.tabs(),
            tab=tab,
            kinds=task_views.kinds(reader),
            covers=who.covers,
            absence=staffing.absence_of(reader.connection, who.name, reader.now),
            version=reader.version,
        )


@blueprint.get("/<case:case_id>/<serial:step>")
@needs(Permission.SEE_CASES)
def show(case_id: str, step: int) -> ResponseReturnValue:
    return _task_page(case_id, step)


@blueprint.post("/<case:case_id>/<serial:step>")
@needs(Permission.WORK)
def complete(case_id: str, step: int) -> ResponseReturnValue:
    return _task_page(case_id, step)


@blueprint.get("/<case:case_id>/<serial:step>/news")
@needs(Permission.SEE_CASES)
def news(case_id: str, step: int) -> ResponseReturnValue:
    """Warns someone who is still typing that the task is no longer theirs to do."""
    with engine().reading() as reader:
        visible_case(reader, user(), case_id)
        task, who = task_lists.find(reader.connection, case_id, step), reader.person(user().actor)
        if task is None:
            entries = timelines.of_steps(reader.connection, case_id, [step], _ENDINGS)
            text = _how_it_closed(entries[-1] if entries else None)
        elif task.assignee not in (None, who.name, *who.covers):
            text = _("%(name)s has this task.", name=task.assignee)
        else:
            text = ""
    return render_template("tasks/news.html", text=text)


def _task_page(case_id: str, step: int) -> ResponseReturnValue:
    me, submission = user(), Submission()
    with engine().reading() as reader:
        case = case_lists.head(reader.connection, case_id)
        if case is None or not within_limit(me, case.process_key):
            raise NotFound(_("There is no such task."))
        task = task_lists.find(reader.connection, case_id, step)
        if task is None:
            return _closed_page(reader, case, step)
        who = reader.person(me.actor)
        is_theirs = step in task_lists.steps_meant_for(reader.connection, case_id, who)
        # Someone whose task has just been given away must still get back what they typed.
        may_read = is_theirs or allows(me, Permission.OVERSEE)
        if not may_read and request.method == "GET":
            raise Forbidden(_("This task is for someone else."))
        if not (may_read or may_see_case(reader, me, case)):
            return _typed_in_vain(Submission(_("This task is for someone else."), 403))
        process, now = reader.version(task.version_id), reader.now
    element = process.elements[task.element].activity
    try:
        variables = engine().variables(case_id, step) if may_read else {}
    except NotFound:
        return _task_page(case_id, step)
    inputs = forms.inputs_of(element.form, Standalone(variables, now, task.business_key, case_id))
    if request.method == "POST":
        with submission.trying():
            if not may_read:
                raise Forbidden(_("This task is for someone else."))
            engine().execute(CompleteTask(case_id, step, forms.read(inputs), me.actor))
            drafts.forget(request.path)
            name = words.case_name(task.business_key, case_id)
            notify(_("“%(task)s” is done for %(case)s.", task=element.label, case=name))
            return redirect(_take_next() if "next" in request.form else _list(), 303)
    with engine().reading() as reader:
        if task_lists.find(reader.connection, case_id, step) is None:
            return _closed_page(reader, case, step)
        if not may_read:
            return submission.render("typed.html", title=element.label, inputs=inputs, case_id=None)
        is_open = not task.suspended and task.incident is None
        may_do = is_open and is_theirs and allows(me, Permission.WORK)
        may_do = may_do and task.assignee in (None, me.name, *who.covers)
        may_give = may_do or (is_open and allows(me, Permission.STEER))
        return submission.render(
            "tasks/show.html",
            task=task,
            process=process,
            element=element,
            inputs=inputs,
            facts=words.facts(process, variables),
            is_open=is_open,
            may_do=may_do,
            receivers=colleagues.receivers(reader, task, case.process_key) if may_give else [],
            tomorrow=(now.astimezone(formats.zone()) + timedelta(days=1)).date(),
            comments=timeline.comments(reader, case_id),
            files=attachments.of_case(reader.connection, case_id),
        )


def _list() -> str:
    return task_views.address(".index")


def _take_next() -> str:
    """It is taken, or everyone who works down one list would be sent to the same task."""
    me = user()
    with engine().reading() as reader:
        listing = task_lists.held if task_views.current_tab() == "mine" else task_lists.to_do
        page = listing(
            reader.connection, reader.person(me.actor), task_views.read_filter(reader), 1
        )
    for task in page.rows:
        with suppress(Conflict, Forbidden):
            if task.assignee is None:
                engine().execute(ClaimTask(task.case_id, task.step, me.actor))
            return task_views.address(".show", case_id=task.case_id, step=task.step)
    return _list()


def _closed_page(reader: Reader, case: Record, step: int) -> ResponseReturnValue:
    """Says who was first, and shows again what was typed in vain."""
    entries = timelines.of_steps(
        reader.connection, case.id, [step], [Happened.TASK_OPENED, *_ENDINGS]
    )
    may_see, is_sent = may_see_case(reader, user(), case), request.method == "POST"
    if not (entries and entries[0].kind == Happened.TASK_OPENED and (may_see or is_sent)):
        raise NotFound(_("There is no such task."))
    if not may_see:
        return _typed_in_vain(Submission(_how_it_closed(None), 409))
    element = reader.version(entries[0].version_id).elements[entries[0].element].activity
    inputs = forms.inputs_of(element.form, Standalone({}, reader.now))
    return Submission(_how_it_closed(entries[-1]), 409 if is_sent else 200).render(
        "typed.html",
        title=element.label,
        inputs=inputs if inputs.typed else [],
        case_id=case.id,
    )


def _typed_in_vain(refused: Submission) -> ResponseReturnValue:
    """For someone who may not see the case, or no longer: it holds only what they have sent."""
    return refused.render("typed.html", title=_("Task"), inputs=forms.as_sent(), case_id=None)


def _how_it_closed(entry: Record | None) -> str:
    if entry and entry.kind == Happened.STEP_COMPLETED and entry.actor:
        time = formats.moment(entry.at)
        return str(_("%(name)s finished this task on %(time)s.", name=entry.actor, time=time))
    if entry and entry.kind == Happened.STEP_INTERRUPTED:
        return str(_("This task was withdrawn on %(time)s.", time=formats.moment(entry.at)))
    return str(_("This task is no longer open."))
