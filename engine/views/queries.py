"""Lists whose caller chooses the criteria, the order and the window, as Camunda's API does."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, NamedTuple, TypeVar, cast

from msgspec import Struct

from amends.engine.access import accounts
from amends.engine.access.decisions import visible_decisions
from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.runtime.effects import Happened, StepKind
from amends.engine.runtime.token import Token
from amends.engine.transactions import inspection, matching
from amends.engine.views.cases import Case
from amends.engine.views.decisions import DecisionVersion, version_from
from amends.engine.views.processes import Version, versions_from
from amends.engine.views.rows import Model, Paged, Part, model_of, named, paged
from amends.engine.views.steps import Step
from amends.models.db.filters import Criterion, Filter
from amends.models.work import queryables, steps
from amends.models.work.offers import Candidate
from amends.models.work.queries import Order, Queryable

T = TypeVar("T")
CUT_SHORT = [Happened.STEP_FAILED, Happened.STEP_INTERRUPTED, Happened.STEP_SKIPPED]

_NOT_IN_ROWS = ("candidate_user", "startable", "variables")


class JobStep(Step):
    retries_left: int | None = None
    job_rank: int | None = None
    wake_at: datetime | None = None
    last_failure: str | None = None
    """The details of that entry in the history, as JSON."""


class JobIncident(Struct):
    case_id: str
    number: int
    step: int
    version_id: int
    element: str
    cause: str
    opened_at: datetime
    topic: str | None
    attempt: int | None


class AnyStep(Struct):
    """Open, or ended."""

    case_id: str
    step: int
    version_id: int
    element: str
    since: datetime
    ended_at: datetime | None
    ending: str | None
    performer: str | None


class Activity(NamedTuple):
    """An open step, or a running scope around some."""

    model: Model
    element: Part
    step: int
    incident: int | None
    inside: list["Activity"]


class Subject(Generic[T]):
    """One kind of row. `view` lists those that meet the criteria, and `counter` counts them."""

    def __init__(
        self, queryable: Queryable, shape: type[T], permission: Permission = Permission.OVERSEE
    ) -> None:
        self.queryable, self._shape = queryable, shape
        self.view, self.counter = needs(permission)(self._rows), needs(permission)(self._count)

    def _rows(
        self,
        door: Door,
        criteria: Sequence[Criterion],
        orders: Sequence[Order],
        first: int,
        most: int,
    ) -> Paged[T]:
        with door.reading() as viewer:
            queryable, wanted = _narrowed(viewer, self, criteria)
            found = queryable.rows(viewer.connection, wanted, orders, first, most)
            if self._shape is Version:
                return paged(viewer, found, cast("list[T]", versions_from(found)))
            if self._shape is DecisionVersion:
                return Paged(cast("list[T]", list(map(version_from, found))))
            return paged(viewer, found, (named(self._shape, viewer, row) for row in found))

    def _count(self, door: Door, criteria: Sequence[Criterion]) -> int:
        with door.reading() as viewer:
            queryable, wanted = _narrowed(viewer, self, criteria)
            return queryable.count(viewer.connection, wanted)


VERSIONS = Subject(queryables.VERSIONS, Version, Permission.SEE_MODELS)
DECISIONS = Subject(queryables.DECISION_VERSIONS, DecisionVersion, Permission.SEE_MODELS)
CASES = Subject(queryables.CASES, Case)
TASKS = Subject(queryables.TASKS, Step)
JOBS = Subject(queryables.JOBS, JobStep)
INCIDENTS = Subject(queryables.OPEN_INCIDENTS, JobIncident)
STEPS_EVER = Subject(queryables.steps_ever([Happened.STEP_COMPLETED, *CUT_SHORT]), AnyStep)


def _narrowed(
    viewer: Viewer, subject: Subject[Any], criteria: Sequence[Criterion]
) -> tuple[Queryable, Filter]:
    queryable, topics = subject.queryable, viewer.by.limits.topics
    others = [each for each in criteria if each.field not in _NOT_IN_ROWS]
    if subject is DECISIONS and (keys := visible_decisions(viewer)) is not None:
        return queryable, Filter(None, [*others, Criterion("key", "in", sorted(keys))])
    if subject is JOBS and topics is not None:
        others.append(Criterion("topic", "in", sorted(topics)))
    if subject is CASES and viewer.limit is None and any(each.field == "state" for each in others):
        # The index of states begins with the process.
        others.append(Criterion("process_key", "in", [r.process_key for r in viewer.deployed()]))
    for name in (each.value for each in criteria if each.field == "candidate_user"):
        account = accounts.find(viewer.connection, name)
        others.append(
            Criterion("candidate", "is", Candidate(name, account.groups if account else ()))
        )
    wanted = Filter(viewer.limit, others)
    for each in criteria:
        if each.field == "startable":
            ids = [row.id for row in queryable.rows(viewer.connection, wanted)]
            fitting = [n for n in ids if viewer.version(n).is_startable_in_lists == each.value]
            others.append(Criterion("id", "in", fitting))
        elif each.field == "variables":
            column = "id" if subject is CASES else "case_id"
            rows = queryable.rows(viewer.connection, wanted, most=matching.MOST_CASES + 1)
            found = matching.cases_with(viewer, [row._mapping[column] for row in rows], each.value)
            others.append(Criterion(column, "in", found))
    return queryable, wanted


@needs(Permission.OVERSEE)
def variables_of(door: Door, case_ids: Iterable[str]) -> dict[str, Mapping[str, Any]]:
    with door.reading() as viewer:
        return {
            case.id: viewer.snapshot(case.id, case.task_tree.visible(), case.types)
            for case in inspection.load_all(viewer, case_ids)
            if door.by.limits.has_process(case.process.key)
        }


@needs(Permission.SEE_CASES)
def activity_tree(door: Door, case_id: str) -> Activity:
    with door.reading() as viewer:
        case = inspection.load(viewer, viewer.case(case_id).id)
        root, tokens = _activity(case.task_tree), {token.id: token for token in case.all_tokens()}
        nodes: dict[int, Activity] = {}
        for row in steps.of_case(viewer.connection, case_id):
            if (token := tokens.get(row.step)) is None or row.kind == StepKind.DOUBT:
                continue
            around = [each for each in token.holder.upwards() if each.task_spec.runs_a_scope]
            parent = root
            for each in (*reversed(around), token):
                if each.id not in nodes:
                    nodes[each.id] = _activity(each)
                    parent.inside.append(nodes[each.id])
                parent = nodes[each.id]
    return root


def _activity(token: Token) -> Activity:
    spec, model = token.task_spec, model_of(token.task_spec.process)
    element = model.elements[spec.name]._replace(name=spec.bpmn_id)
    return Activity(model, element, token.id, token.incident.number if token.incident else None, [])
