"""User tasks."""

from collections.abc import Mapping
from typing import Any

from flask import Blueprint, Response

from amends.engine.errors import NotFound
from amends.engine.operations import tasks as doing
from amends.engine.views import cases, tasks
from amends.engine.views.queries import TASKS
from amends.engine.views.rows import Model
from amends.engine.views.steps import Step
from amends.engine.views.terms import Criterion, step_id
from amends.webapp.camunda import instances, queries, wire
from amends.webapp.camunda.queries import Query, among, equal, is_set, like, number, switch
from amends.webapp.camunda.variables import TypedVariables, date_text, read_all, sending, write_all
from amends.webapp.context import door
from amends.webapp.routes import opens

blueprint = Blueprint("tasks", __name__)


def _unassigned(given: Mapping[str, Any]) -> list[Criterion]:
    by_candidate = given.keys() & {"candidateUser", "candidateGroup", "candidateGroups"}
    is_wanted = by_candidate and given.get("includeAssignedTasks") not in (True, "true")
    return [is_set("assignee", False)] if is_wanted else []


def _present(row: Step, models: Mapping[int, Model]) -> dict[str, Any]:
    process = models[row.version_id]
    element = process.elements[row.element]
    return {
        **wire.of_step(process, row.element, row.case_id, row.step),
        "id": step_id(row.case_id, row.step),
        "name": row.name,
        "description": element.documentation,
        "taskDefinitionKey": row.element,
        "assignee": row.assignee,
        "priority": row.priority,
        "created": date_text(row.since),
        "due": date_text(row.due_at),
        "followUp": date_text(row.follow_up_at),
        "suspended": row.suspended,
        "formKey": element.form_key,
        **dict.fromkeys(("owner", "delegationState", "parentTaskId", "lastUpdated")),
    }


_TASKS = Query(
    TASKS,
    queries.OF_A_CASE
    | {
        "taskId": queries.one_id("task", "step"),
        "executionId": queries.one_id("execution", "step"),
        "processInstanceBusinessKey": equal("business_key"),
        "processInstanceBusinessKeyIn": among("business_key"),
        "processInstanceBusinessKeyLike": like("business_key"),
        "processDefinitionKey": equal("process_key"),
        "processDefinitionKeyIn": among("process_key"),
        "taskDefinitionKey": equal("element"),
        "taskDefinitionKeyIn": among("element"),
        "assignee": equal("assignee"),
        "assigneeIn": among("assignee"),
        "processVariables": queries.by_variables,
        "assigned": switch(is_set("assignee")),
        "unassigned": switch(is_set("assignee", False)),
        "candidateGroup": equal("candidate_group"),
        "candidateGroups": among("candidate_group"),
        "candidateUser": equal("candidate_user"),
        "includeAssignedTasks": switch(),
        "priority": equal("priority", number),
        "minPriority": equal("priority", number, "at least"),
        "maxPriority": equal("priority", number, "at most"),
        "dueBefore": queries.before("due_at"),
        "dueAfter": queries.after("due_at"),
        "createdBefore": queries.before("since"),
        "createdAfter": queries.after("since"),
        "active": switch(Criterion("suspended", "is", False)),
        "suspended": switch(Criterion("suspended", "is", True)),
    },
    {
        "id": "case_id",
        "instanceId": "case_id",
        "created": "since",
        "dueDate": "due_at",
        "priority": "priority",
        "assignee": "assignee",
    },
    _present,
    _unassigned,
)


_TASKS.serve(blueprint, "/task")


@blueprint.get("/task/<task_id>")
@opens(tasks.show)
def show(task_id: str) -> Response:
    found = tasks.show(door(), *wire.split_id("task", task_id))
    shown = _present(found.task, {found.task.version_id: found.model})
    return wire.reply(shown | {"description": found.description})


@blueprint.get("/task/<task_id>/variables")
@blueprint.get("/task/<task_id>/variables/<name>")
@opens(tasks.show)
def variables(task_id: str, name: str | None = None) -> Response:
    return instances.variables_reply(
        tasks.show(door(), *wire.split_id("task", task_id)).context.variables, name
    )


class _Person(wire.Body):
    user_id: str | None = None


@blueprint.post("/task/<task_id>/claim")
@opens(doing.claim)
def claim(task_id: str) -> Response:
    doing.claim(door(), *_open(task_id), for_person=wire.body(_Person).user_id or None)
    return wire.done()


@blueprint.post("/task/<task_id>/unclaim")
@opens(doing.release)
def unclaim(task_id: str) -> Response:
    doing.release(door(), *_open(task_id))
    return wire.done()


@blueprint.post("/task/<task_id>/assignee")
@opens(doing.give)
def assign(task_id: str) -> Response:
    doing.give(door(), *_open(task_id), wire.body(_Person).user_id)
    return wire.done()


class _Completion(wire.Body):
    variables: TypedVariables = None
    with_variables_in_return: bool | None = None


@blueprint.post("/task/<task_id>/complete")
@opens(doing.complete)
def complete(task_id: str) -> Response:
    (case_id, step), sent = _open(task_id), wire.body(_Completion)
    doing.complete(sending(sent.variables), case_id, step, read_all(sent.variables))
    if not sent.with_variables_in_return:
        return wire.done()
    return wire.reply(write_all(cases.typed_variables(door(), case_id), deserialized=False))


def _open(task_id: str) -> tuple[str, int]:
    """To Camunda's clients, a task that is over is one that is not found."""
    case_id, step = wire.split_id("task", task_id)
    if tasks.news(door(), case_id, step, {}).ending is not None:
        raise NotFound(f"There is no task {task_id!r:.80}.")
    return case_id, step
