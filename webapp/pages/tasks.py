"""The task list, and doing a task."""

from datetime import timedelta

from flask import Blueprint, redirect, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import Forbidden, NotFound, Rejected
from amends.engine.operations.tasks import claim_next
from amends.engine.operations.tasks import complete as complete_task
from amends.engine.operations.tasks import press as press_button
from amends.engine.views import people, tasks
from amends.engine.views.terms import Happened, Standalone
from amends.engine.views.timeline import Ending
from amends.webapp import forms
from amends.webapp.context import door, engine
from amends.webapp.errors import cause_of
from amends.webapp.pages import task_lists
from amends.webapp.presenting import formats, words
from amends.webapp.presenting.markdown import to_html
from amends.webapp.rendering import Submission, has_seen, notify, page_number, render_live
from amends.webapp.routes import opens, repeatable

_ONE = "/<case:case_id>/<serial:step>"

blueprint = Blueprint("tasks", __name__, url_prefix="/tasks")
blueprint.add_app_template_global(task_lists.address, "list_address")


@blueprint.get("")
@opens(tasks.find)
def index() -> ResponseReturnValue:
    tab, wanted, by = task_lists.current_tab(), task_lists.wanted(), door().by
    page = (
        tasks.done(door(), wanted, page_number())
        if tab == "done"
        else tasks.find(door(), task_lists.LISTS[tab], wanted, page_number())
    )
    if has_seen(page):
        return "", 204
    return render_live(
        "tasks/index.html",
        page,
        page=page,
        tabs=task_lists.tabs(),
        tab=tab,
        kinds=tasks.kinds(door()),
        covers=tasks.covered(door()),
        absences=people.absences(door(), by.name) if by.account and by.account.does_tasks else [],
    )


@blueprint.get(_ONE)
@opens(tasks.show)
def show(case_id: str, step: int) -> ResponseReturnValue:
    return _task_page(Submission(), case_id, step)


@blueprint.post(_ONE)
@opens(complete_task)
def complete(case_id: str, step: int) -> ResponseReturnValue:
    submission = Submission()
    with submission.trying():
        task = tasks.show(door(), case_id, step)
        complete_task(door(), case_id, step, _filling(task).entered(), seen=forms.sent_json("seen"))
        forms.forget_autosave()
        name = words.case_name(task.task.business_key, case_id)
        notify(_("“%(task)s” is done for %(case)s.", task=task.task.name, case=name))
        return redirect(
            _next_task() if "next" in request.form else task_lists.address(".index"), 303
        )
    return _task_page(submission, case_id, step)


@blueprint.post(f"{_ONE}/press")
@opens(press_button)
def press(case_id: str, step: int) -> ResponseReturnValue:
    submission, seen = Submission(), forms.sent_json("seen")
    with submission.trying():
        press_button(door(), case_id, step, request.form["button"], seen=seen)
        notify(_("Your choice has been passed on."))
        return redirect(task_lists.address(".index"), 303)
    return _task_page(submission, case_id, step)


@blueprint.route(f"{_ONE}/news", methods=["GET", "POST"])
@opens(tasks.news)
@repeatable
def news(case_id: str, step: int) -> ResponseReturnValue:
    """Warns someone who is typing that the task is no longer theirs, or not as they see it."""
    found = tasks.news(door(), case_id, step, forms.sent_json("seen"))
    text = _how_it_closed(found.ending) if found.ending else ""
    if found.holder is not None:
        text = _("%(name)s has this task.", name=found.holder)
    elif found.is_suspended:
        text = _("The case is suspended.")
    return render_template("tasks/news.html", text=text, changes=found.changes, model=found.model)


def _filling(task: tasks.OpenTask) -> forms.Filling:
    return forms.Filling(task.model.elements[task.task.element].form, task.context)


def _task_page(submission: Submission, case_id: str, step: int) -> ResponseReturnValue:
    try:
        task, around = tasks.with_surroundings(door(), case_id, step)
    except (NotFound, Forbidden) as refusal:
        return _typed_in_vain(refusal, case_id, step)
    inputs = _filling(task)
    inputs.mark_faults(submission.rejection)
    return submission.render(
        "tasks/show.html",
        task=task.task,
        process=task.model,
        element=task.model.elements[task.task.element],
        description=task.description,
        sent_back=task.sent_back,
        instructions=to_html(text) if (text := task.instructions()) else None,
        buttons=task.buttons,
        inputs=inputs,
        shown=task.seen,
        changes=submission.changes,
        facts=words.facts(task.model, task.context.variables),
        tomorrow=(inputs.context.now + timedelta(days=1)).date(),
        **around._asdict(),
    )


def _typed_in_vain(refusal: Rejected, case_id: str, step: int) -> ResponseReturnValue:
    """Says who was first, and shows again what was typed."""
    is_sent = request.method == "POST"
    try:
        found = tasks.news(door(), case_id, step, {})
    except NotFound:
        if not is_sent:
            raise
        # Whoever may not see the case, or no longer, gets back only what they have sent.
        refused = Submission(_("This task is for someone else, or is no longer open."), 404)
        return refused.render("typed.html", title=_("Task"), inputs=forms.as_sent(), case_id=None)
    if found.ending is not None:
        refused = Submission(_how_it_closed(found.ending), 409 if is_sent else 200)
    elif is_sent:
        refused = Submission(cause_of(refusal), 403)
    else:
        raise refusal
    inputs = forms.Filling(found.element.form, Standalone({}, engine().clock.now()))
    typed = [each for each in inputs if each.name in inputs.typed]
    return refused.render("typed.html", title=found.element.label, inputs=typed, case_id=case_id)


def _next_task() -> str:
    task = claim_next(
        door(), "held" if task_lists.current_tab() == "mine" else "to_do", task_lists.wanted()
    )
    return (
        task_lists.address(".show", case_id=task.case_id, step=task.step)
        if task
        else task_lists.address(".index")
    )


def _how_it_closed(entry: Ending) -> str:
    if entry.kind == Happened.STEP_COMPLETED and entry.actor:
        time = formats.moment(entry.at)
        return str(_("%(name)s finished this task on %(time)s.", name=entry.actor, time=time))
    if entry.kind == Happened.TASK_SUBMITTED:
        return str(_("This task has been sent, and a service is checking it."))
    if entry.kind == Happened.STEP_INTERRUPTED:
        return str(_("This task was withdrawn on %(time)s.", time=formats.moment(entry.at)))
    return str(_("This task is no longer open."))
