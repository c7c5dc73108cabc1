"""User tasks."""

from dataclasses import replace
from typing import Any

from flask import Blueprint, Response

from amends.engine.actors import Actor
from amends.engine.commands import AssignTask, ClaimTask, CompleteTask, ReleaseTask
from amends.engine.errors import Forbidden, Invalid, NotFound
from amends.engine.runtime.names import checked_name, step_id
from amends.engine.transactions.reader import Reader
from amends.models.db.schema import Record
from amends.models.work import queryables
from amends.models.work.queries import Criterion
from amends.webapp import colleagues
from amends.webapp.accounts import find_user
from amends.webapp.api import held_to_forms
from amends.webapp.camunda import instances, queries, wire
from amends.webapp.camunda.queries import Query, among, equal, is_set, like, number, switch
from amends.webapp.camunda.variables import TypedVariables, date_text, read_all, write_all
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, allows, needs

blueprint = Blueprint("tasks", __name__)


def _present(reader: Reader, row: Record) -> dict[str, Any]:
    process = reader.version(row.version_id)
    element = process.elements[row.element].activity
    return {
        **wire.of_step(process, row.element, row.case_id, row.step),
        "id": step_id(row.case_id, row.step),
        "name": element.label,
        "description": element.documentation,
        "taskDefinitionKey": row.element,
        "assignee": row.assignee,
        "priority": row.priority,
        "created": date_text(row.since),
        "due": date_text(row.due_at),
        "followUp": date_text(row.follow_up_at),
        "suspended": row.suspended,
        **dict.fromkeys(("owner", "delegationState", "parentTaskId", "formKey", "lastUpdated")),
    }


_TASKS = Query(
    queryables.TASKS,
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
        "assigned": switch(is_set("assignee")),
        "unassigned": switch(is_set("assignee", False)),
        "candidateGroup": equal("candidate_group"),
        "candidateGroups": among("candidate_group"),
        "candidateUser": lambda _name: (),  # `_tasks` chooses the listing by it.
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
)


def _tasks(reader: Reader, given: dict[str, Any]) -> Query:
    query = _TASKS
    if "candidateUser" in given:
        name = queries.parsed("candidateUser", queries.text, given["candidateUser"])
        account = find_user(engine().database, name)
        groups = account.groups if account else ()
        query = replace(query, listing=queryables.tasks_open_to(reader.connection, name, groups))
    by_candidate = given.keys() & {"candidateUser", "candidateGroup", "candidateGroups"}
    if by_candidate and given.get("includeAssignedTasks") not in (True, "true"):
        query = replace(query, always=[is_set("assignee", False)])
    return query


queries.serve(blueprint, "/task", Permission.OVERSEE, _tasks)


def _find(task_id: str) -> Record:
    with engine().reading() as reader:
        return _TASKS.one(reader, "task", "taskId", task_id)


@blueprint.get("/task/<task_id>")
@needs(Permission.OVERSEE, keeps_limits=True)
def show(task_id: str) -> Response:
    task = _find(task_id)
    with engine().reading() as reader:
        return wire.reply(_present(reader, task))


@blueprint.get("/task/<task_id>/variables")
@blueprint.get("/task/<task_id>/variables/<name>")
@needs(Permission.OVERSEE, keeps_limits=True)
def variables(task_id: str, name: str | None = None) -> Response:
    task = _find(task_id)
    return instances.variables_reply(task.case_id, task.step, name)


def _acts_for_others() -> bool:
    """A task list of the team's own signs its users in itself, and holds a lead's token."""
    return allows(user(), Permission.STEER)


def _assign(task: Record, name: str | None, *, unless_taken: bool = False) -> None:
    """A name with no account passes: the users of such a task list need none."""
    name = None if name is None else checked_name("An assignee", name)
    if name is not None and find_user(engine().database, name):
        try:
            colleagues.named(name, task.called_from or task.process_key)
        except NotFound as refusal:
            raise Invalid(*refusal.args) from None  # To a client, 404 says that the task is gone.
    wire.execute(AssignTask(task.case_id, task.step, name, user().name, unless_taken))


class _Person(wire.Body):
    user_id: str | None = None


@blueprint.post("/task/<task_id>/claim")
@needs(Permission.WORK, keeps_limits=True)
def claim(task_id: str) -> Response:
    task, me = _find(task_id), user()
    name = wire.body(_Person).user_id or me.name
    if name == me.name:
        wire.execute(ClaimTask(task.case_id, task.step, me.actor))
    elif _acts_for_others():
        _assign(task, name, unless_taken=True)
    else:
        raise Forbidden("Claiming a task for someone else takes the role lead.")
    return wire.done()


@blueprint.post("/task/<task_id>/unclaim")
@needs(Permission.WORK, keeps_limits=True)
def unclaim(task_id: str) -> Response:
    task = _find(task_id)
    if _acts_for_others():
        _assign(task, None)
    else:
        wire.execute(ReleaseTask(task.case_id, task.step, user().actor))
    return wire.done()


@blueprint.post("/task/<task_id>/assignee")
@needs(Permission.STEER, keeps_limits=True)
def assign(task_id: str) -> Response:
    _assign(_find(task_id), wire.body(_Person).user_id)
    return wire.done()


class _Completion(wire.Body):
    variables: TypedVariables = None
    with_variables_in_return: bool | None = None


@blueprint.post("/task/<task_id>/complete")
@needs(Permission.WORK, keeps_limits=True)
def complete(task_id: str) -> Response:
    task, sent, actor = _find(task_id), wire.body(_Completion), user().actor
    if task.assignee and _acts_for_others() and not user().is_person:
        actor = Actor(task.assignee)
    values = held_to_forms.at_step(task.case_id, task.step, read_all(sent.variables))
    wire.execute(CompleteTask(task.case_id, task.step, values, actor))
    if not sent.with_variables_in_return:
        return wire.done()
    return wire.reply(write_all(engine().variables(task.case_id), deserialized=False))
