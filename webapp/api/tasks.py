"""People's tasks. A token does them as the account that it acts as, or under its own name."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from amends.engine.commands import AssignTask, ClaimTask, CompleteTask, ReleaseTask, ReportTaskError
from amends.engine.errors import Forbidden, NotFound
from amends.engine.forms.fields import Field, FieldType
from amends.engine.runtime.search import folded
from amends.engine.transactions import inspection
from amends.models.work import task_lists
from amends.webapp import colleagues
from amends.webapp.api import held_to_forms
from amends.webapp.api.job_shapes import BusinessError, Completion
from amends.webapp.api.routing import Routes, refuse_field
from amends.webapp.api.shapes import Input, Listing, Name, Paging, Step, Variables, listing, shaped
from amends.webapp.api.writes import write
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, allows
from amends.webapp.visibility import require_case, visible_case

routes = Routes("tasks")
_ONE = "/tasks/<case:case_id>/<serial:step>"
_LISTS = {
    "to_do": task_lists.to_do,
    "held": task_lists.held,
    "groups": task_lists.of_groups,
    "put_off": task_lists.put_off,
    "all": task_lists.everyones,
}


class TaskFilter(Paging):
    show: Annotated[
        Literal["to_do", "held", "groups", "put_off", "all"] | None,
        Meta(description="By default `all` for a token that oversees and is no person."),
    ] = None
    process: Name | None = None
    element: Name | None = None
    deadline: Literal["at_risk", "overdue"] | None = None
    q: Annotated[str, Meta(description="Finds cases as their own list does.")] = ""


class Task(Step):
    business_key: str | None = None


class FormField(Struct):
    id: str
    label: str
    type: FieldType
    required: bool
    readonly: bool
    choices: dict[str, str]


class OpenTask(Task):
    variables: Variables = {}
    form: list[FormField] = []
    camunda_form: Annotated[dict[str, Any] | None, Meta(description="For form-js.")] = None


class Assignment(Input):
    assignee: Name | None


@routes.get("/tasks", Permission.SEE_CASES, keeps_limits=True)
def index(query: TaskFilter) -> Listing[Task]:
    """List the tasks that can be done, most urgent first."""
    me = user()
    oversees = allows(me, Permission.OVERSEE)
    show = query.show or ("all" if oversees and not me.is_person else "to_do")
    if show == "all" and not oversees:
        raise Forbidden("This token's role sees only its own tasks.")
    with engine().reading() as reader:
        wanted = task_lists.Filter(
            reader.now, me.processes, folded(query.q), query.process, query.element, query.deadline
        )
        page = _LISTS[show](reader.connection, reader.person(me.actor), wanted, query.cursor)
        return listing((shaped(Task, reader, row) for row in page.rows), page)


@routes.get(_ONE, Permission.SEE_CASES, keeps_limits=True)
def show(case_id: str, step: int) -> OpenTask:
    """Read an open task, with its form and the variables that it sees."""
    me = user()
    with engine().reading() as reader:
        visible_case(reader, me, case_id)
        if (row := task_lists.find(reader.connection, case_id, step)) is None:
            raise NotFound("There is no such open task.")
        theirs = task_lists.steps_meant_for(reader.connection, case_id, reader.person(me.actor))
        if not (step in theirs or allows(me, Permission.OVERSEE)):
            raise Forbidden("This task is for someone else.")
        task, variables = shaped(OpenTask, reader, row), inspection.variables(reader, case_id, step)
        form = reader.version(row.version_id).elements[row.element].activity.form
    task.variables, task.form = dict(variables), list(map(_field, form.fields if form else ()))
    task.camunda_form = form.file.schema if form and form.file else None
    return task


@routes.post(f"{_ONE}/claim", Permission.WORK, keeps_limits=True)
def claim(case_id: str, step: int) -> None:
    """Take a task."""
    require_case(case_id)
    write(ClaimTask(case_id, step, user().actor))


@routes.post(f"{_ONE}/release", Permission.WORK, keeps_limits=True)
def release(case_id: str, step: int) -> None:
    """Give a task back."""
    require_case(case_id)
    write(ReleaseTask(case_id, step, user().actor))


@routes.post(f"{_ONE}/assign", Permission.STEER, keeps_limits=True)
def assign(case_id: str, step: int, body: Assignment) -> None:
    """Give a task to someone, or with null to nobody."""
    if body.assignee is not None:
        case = require_case(case_id)
        try:
            colleagues.named(body.assignee, case.process_key)
        except NotFound as refusal:
            refuse_field(["assignee"], str(refusal))
    write(AssignTask(case_id, step, body.assignee, user().name))


@routes.post(f"{_ONE}/complete", Permission.WORK, keeps_limits=True)
def complete(case_id: str, step: int, body: Completion) -> None:
    """Complete a task. If it has a form, the variables must fit it."""
    variables = held_to_forms.at_step(case_id, step, body.variables, binds_all=True)
    write(CompleteTask(case_id, step, variables, user().actor))


@routes.post(f"{_ONE}/error", Permission.SEND_DATA, keeps_limits=True)
def error(case_id: str, step: int, body: BusinessError) -> None:
    """End a task with a business error, for the model to catch."""
    write(ReportTaskError(case_id, step, body.code, body.message, body.variables, user().actor))


def _field(field: Field) -> FormField:
    return FormField(
        field.id, field.label, field.type, field.required, field.readonly, field.choices
    )
