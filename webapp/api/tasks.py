"""People's tasks. A token does them as the account that it acts as, or under its own name."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict

from amends.engine.forms.fields import FieldType, Form
from amends.engine.operations import tasks as doing
from amends.engine.views import tasks
from amends.engine.views.steps import Step
from amends.webapp.api.job_shapes import BusinessError
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Moment, Name, Paging, Seen, Variables, listing
from amends.webapp.context import door

routes = Routes("tasks")
_ONE = "/tasks/<case:case_id>/<serial:step>"


class TaskFilter(Paging):
    show: Annotated[
        tasks.ListName | None,
        Meta(description="By default `all` for a token that oversees and is no person."),
    ] = None
    process: Name | None = None
    element: Name | None = None
    deadline: Literal["at_risk", "overdue"] | None = None
    q: Annotated[str, Meta(description="Finds cases as their own list does.")] = ""


class FormField(Struct):
    id: str
    label: str
    type: FieldType
    required: bool
    readonly: bool
    choices: dict[str, str]
    row: "FormRow | None" = None


class FormRow(Struct):
    """What each row of a list holds."""

    fields: list[FormField]


class OpenTask(Step):
    variables: Variables = {}
    seen: Annotated[dict[str, Any], Meta(description="To send with the completion.")] = {}
    description: str | None = None
    sent_back: Annotated[str | None, Meta(description="Why a listener denied it.")] = None
    instructions: Annotated[str | None, Meta(description="Markdown.")] = None
    buttons: Annotated[dict[str, str], Meta(description="Their labels, by id.")] = {}
    form: list[FormField] = []
    camunda_form: Annotated[dict[str, Any] | None, Meta(description="For form-js.")] = None


class TaskCompletion(Input):
    variables: Variables = {}
    seen: Seen = {}


class Press(Input):
    button: Name
    seen: Seen = {}


class Assignment(Input):
    assignee: Name | None


class HandOver(Input):
    to: Name


class FollowUp(Input):
    at: Moment | None


@routes.get("/tasks", tasks.find)
def index(query: TaskFilter) -> Listing[Step]:
    """List the tasks that can be done, most urgent first."""
    wanted = tasks.Wanted(
        process=query.process, element=query.element, deadline=query.deadline, text=query.q
    )
    return listing(tasks.find(door(), query.show, wanted, query.cursor))


@routes.get("/tasks/done", tasks.done)
def done(query: Paging) -> Listing[tasks.DoneTask]:
    """List the tasks that the caller has completed, latest first."""
    return listing(tasks.done(door(), tasks.Wanted(), query.cursor))


@routes.get(_ONE, tasks.show)
def show(case_id: str, step: int) -> OpenTask:
    """Read an open task, with its form and the variables that it sees."""
    shown = tasks.show(door(), case_id, step)
    task, model, context, seen, description, *_ = shown
    form = model.elements[task.element].form or Form(())
    return OpenTask(
        **asdict(task),
        variables=dict(context.variables),
        seen=seen,
        description=description,
        sent_back=shown.sent_back,
        instructions=shown.instructions(),
        buttons={each.id: each.label for each in shown.buttons},
        form=msgspec.convert(form.fields, list[FormField], from_attributes=True),
        camunda_form=form.file.schema if form.file else None,
    )


@routes.post(f"{_ONE}/claim", doing.claim)
def claim(case_id: str, step: int) -> None:
    """Take a task."""
    doing.claim(door(), case_id, step)


@routes.post(f"{_ONE}/release", doing.release)
def release(case_id: str, step: int) -> None:
    """Give a task back."""
    doing.release(door(), case_id, step)


@routes.post(f"{_ONE}/assign", doing.assign)
def assign(case_id: str, step: int, body: Assignment) -> None:
    """Give a task to someone, or with null to nobody."""
    doing.assign(door(), case_id, step, body.assignee)


@routes.post(f"{_ONE}/hand-over", doing.hand_over)
def hand_over(case_id: str, step: int, body: HandOver) -> None:
    """Give one's task to a colleague who could have taken it."""
    doing.hand_over(door(), case_id, step, body.to)


@routes.post(f"{_ONE}/follow-up", doing.put_off)
def follow_up(case_id: str, step: int, body: FollowUp) -> None:
    """Take a task and put it off, or with null bring it back."""
    doing.put_off(door(), case_id, step, body.at)


@routes.post(f"{_ONE}/complete", doing.complete)
def complete(case_id: str, step: int, body: TaskCompletion) -> None:
    """Complete a task. If it has a form, the variables must fit it."""
    doing.complete(door(), case_id, step, body.variables, seen=body.seen)


@routes.post(f"{_ONE}/press", doing.press)
def press(case_id: str, step: int, body: Press) -> None:
    """Press one of a task's buttons, which sends a signal to its case."""
    doing.press(door(), case_id, step, body.button, seen=body.seen)


@routes.post(f"{_ONE}/error", doing.report_error)
def error(case_id: str, step: int, body: BusinessError) -> None:
    """End a task with a business error, for the model to catch."""
    doing.report_error(door(), case_id, step, body.code, body.message, body.variables)
