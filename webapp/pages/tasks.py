"""The task list, and doing a task."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.commands import AssignTask, ClaimTask, Command, CompleteTask, ReleaseTask
from amends.engine.errors import Conflict, Forbidden, NotFound
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.standalone import Standalone
from amends.engine.writing.reader import Reader
from amends.models import case_lists, task_lists, timelines
from amends.models.schema import Record
from amends.webapp import accounts, formats, forms, words
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, allows, needs
from amends.webapp.rendering import Submission, notify, page_number, render_live
from amends.webapp.visibility import may_see_case

_ENDINGS = (
    Happened.STEP_COMPLETED,
    Happened.STEP_FAILED,
    Happened.STEP_SKIPPED,
    Happened.STEP_INTERRUPTED,
)

blueprint = Blueprint("tasks", __name__, url_prefix="/tasks")


@blueprint.get("")
@needs(Permission.SEE_CASES)
def index() -> ResponseReturnValue:
    me, number = user(), page_number()
    tabs = {"to_do": _("To do"), "mine": _("Taken by me")} if allows(me, Permission.WORK) else {}
    if allows(me, Permission.OVERSEE):
        tabs["all"] = _("Everyone's")
    tab = request.args["show"] if request.args.get("show") in tabs else next(iter(tabs))
    with engine().reading() as reader:
        if tab == "all":
            page = task_lists.everyones(
                reader.connection, reader.person(me.actor), task_lists.Filter(reader.now), number
            )
        elif tab == "mine":
            page = task_lists.held(
                reader.connection, reader.person(me.actor), task_lists.Filter(reader.now), number
            )
        else:
            page = task_lists.to_do(
                reader.connection, reader.person(me.actor), task_lists.Filter(reader.now), number
            )
        found = case_lists.search_values(reader.connection, (row.case_id for row in page.rows))
        return render_live(
            "tasks/index.html",
            (page, found),
            page=page,
            found=found,
            tabs=tabs,
            tab=tab,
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


@blueprint.post("/<case:case_id>/<serial:step>/claim")
@needs(Permission.WORK)
def claim(case_id: str, step: int) -> ResponseReturnValue:
    return _hand_over(ClaimTask(case_id, step, user().actor), case_id, step)


@blueprint.post("/<case:case_id>/<serial:step>/release")
@needs(Permission.WORK)
def release(case_id: str, step: int) -> ResponseReturnValue:
    return _hand_over(ReleaseTask(case_id, step, user().actor), case_id, step)


@blueprint.post("/<case:case_id>/<serial:step>/assign")
@needs(Permission.STEER)
def assign(case_id: str, step: int) -> ResponseReturnValue:
    name = request.form.get("assignee") or None
    if name is not None and name not in _assignable():
        raise NotFound(_("Nobody of that name can do tasks."))
    return _hand_over(AssignTask(case_id, step, name, user().name), case_id, step)


def _hand_over(command: Command[None], case_id: str, step: int) -> ResponseReturnValue:
    try:
        engine().execute(command)
    except Conflict as conflict:
        notify(str(conflict), "warning")
    return redirect(url_for(".show", case_id=case_id, step=step), 303)


def _assignable() -> list[str]:
    everyone = accounts.list_users(engine().database)
    return [each.name for each in everyone if allows(each, Permission.WORK) and not each.disabled]


def _task_page(case_id: str, step: int) -> ResponseReturnValue:
    me, submission = user(), Submission()
    with engine().reading() as reader:
        task = task_lists.find(reader.connection, case_id, step)
        if task is None:
            return _closed_page(reader, case_id, step)
        is_theirs = step in task_lists.steps_meant_for(
            reader.connection, case_id, reader.person(me.actor)
        )
        # Someone whose task has just been given away must still get back what they typed.
        may_read = is_theirs or allows(me, Permission.OVERSEE)
        if not may_read and request.method == "GET":
            raise Forbidden(_("This task is for someone else."))
        process, now = reader.version(task.version_id), reader.now
    element = process.elements[task.element].activity
    try:
        variables = engine().variables(case_id, step) if may_read else {}
    except NotFound:
        return _task_page(case_id, step)
    inputs = forms.inputs_of(element.form, Standalone(variables, now, task.business_key, case_id))
    if request.method == "POST":
        with submission.trying():
            engine().execute(CompleteTask(case_id, step, forms.read(inputs), me.actor))
            case = words.case_name(task.business_key, case_id)
            notify(_("“%(task)s” is done for %(case)s.", task=element.label, case=case))
            return redirect(url_for(".index"), 303)
        with engine().reading() as reader:
            if task_lists.find(reader.connection, case_id, step) is None:
                return _closed_page(reader, case_id, step)
        if not may_read:
            return submission.render("typed.html", title=element.label, inputs=inputs, case_id=None)
    is_open = not task.suspended and task.incident is None
    return submission.render(
        "tasks/show.html",
        task=task,
        process=process,
        element=element,
        inputs=inputs,
        facts=words.facts(process, variables),
        is_open=is_open,
        may_do=is_open
        and is_theirs
        and allows(me, Permission.WORK)
        and task.assignee in (None, me.name),
        assignable=_assignable() if is_open and allows(me, Permission.STEER) else [],
    )


def _closed_page(reader: Reader, case_id: str, step: int) -> ResponseReturnValue:
    """Says who was first, and shows again what was typed in vain."""
    entries = timelines.of_steps(
        reader.connection, case_id, [step], [Happened.TASK_OPENED, *_ENDINGS]
    )
    case = case_lists.head(reader.connection, case_id)
    may_see = case is not None and may_see_case(reader, user(), case)
    is_sent = request.method == "POST"
    if not (entries and entries[0].kind == Happened.TASK_OPENED and (may_see or is_sent)):
        raise NotFound(_("There is no such task."))
    element = reader.version(entries[0].version_id).elements[entries[0].element].activity
    inputs = forms.inputs_of(element.form, Standalone({}, reader.now)) if is_sent else []
    return Submission(_how_it_closed(entries[-1]), 409 if is_sent else 200).render(
        "typed.html", title=element.label, inputs=inputs, case_id=case_id if may_see else None
    )


def _how_it_closed(entry: Record) -> str:
    time = formats.moment(entry.at)
    if entry.kind == Happened.STEP_COMPLETED and entry.actor:
        return str(_("%(name)s finished this task on %(time)s.", name=entry.actor, time=time))
    if entry.kind == Happened.STEP_INTERRUPTED:
        return str(_("This task was withdrawn on %(time)s.", time=time))
    return str(_("This task is no longer open."))
