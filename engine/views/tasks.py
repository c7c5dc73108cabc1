"""Lists of tasks, and one task as whoever is to do it sees it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from amends.engine.access import accounts, principals
from amends.engine.access.principals import Permission, Requirement
from amends.engine.access.tasks import audiences_of
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.errors import Forbidden, NotFound, Phrase
from amends.engine.expressions import Expression
from amends.engine.expressions.jinja.compiler import filled_in
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.seen import Change, Seen, changes_since, seen_at
from amends.engine.runtime.specs.tasks import Button, UserTask
from amends.engine.runtime.work import TaskWork
from amends.engine.transactions import inspection
from amends.engine.views import proposals, timeline
from amends.engine.views.cases import Attachment, files_of
from amends.engine.views.rows import Model, Paged, Part, Position, from_row, model_of, named, paged
from amends.engine.views.searches import search_for
from amends.engine.views.steps import Step, steps_of
from amends.models.cases import case_lists, timelines
from amends.models.db.filters import Criterion, Filter, equal
from amends.models.db.schema import Record
from amends.models.people import staffing
from amends.models.work import task_lists

ListName = Literal["to_do", "held", "groups", "put_off", "all"]
_LISTS = {
    "to_do": task_lists.to_do,
    "held": task_lists.held,
    "groups": task_lists.of_groups,
    "put_off": task_lists.put_off,
    "all": task_lists.everyones,
}
_ENDINGS = (
    Happened.STEP_COMPLETED,
    Happened.STEP_FAILED,
    Happened.STEP_SKIPPED,
    Happened.STEP_INTERRUPTED,
    Happened.TASK_SUBMITTED,
)


class Wanted(Struct, kw_only=True):
    process: str | None = None
    element: str | None = None
    deadline: Literal["at_risk", "overdue"] | None = None
    """Those at risk include those that are overdue."""
    text: str = ""


class DoneTask(Struct):
    case_id: str
    step: int
    business_key: str | None
    process: str
    version_id: int
    element: str
    name: str
    at: datetime
    search: dict[str, str]


class OpenTask(NamedTuple):
    task: Step
    model: Model
    context: Standalone
    """Its `variables` are those that the task sees."""
    seen: dict[str, Any]
    """To send back with the completion, which is then refused if any of it has changed."""
    description: str | None = None
    buttons: Sequence[Button] = ()
    template: Expression | None = None
    sent_back: str | None = None
    """Why a listener denied its last completion. Empty if it gave no reason."""

    def instructions(self) -> str | None:
        return filled_in(self.template, self.context) if self.template else None


class Surroundings(NamedTuple):
    may_do: bool
    barred: Phrase | None
    """Why the four-eyes rule keeps the caller from it."""
    absent: set[str]
    """Those who are away now."""
    receivers: list[str]
    """Those to whom the caller can give the task."""
    comments: list[timeline.Comment]
    files: list[Attachment]
    proposals: list[proposals.Proposal]


class News(NamedTuple):
    """What someone who is still typing into a task must be told."""

    element: Part
    holder: str | None = None
    """Someone else who has it now."""
    ending: timeline.Ending | None = None
    is_suspended: bool = False
    changes: Sequence[Change] = ()
    model: Model | None = None


@needs(Permission.SEE_CASES)
def find(door: Door, which: ListName | None, wanted: Wanted, position: Position) -> Paged[Step]:
    """Most urgent first. By default people get their to-do, and auditors and programs get all."""
    has_own_list = door.by.account is not None and door.by.may(Permission.WORK)
    which = which or ("all" if door.by.oversees and not has_own_list else "to_do")
    if which == "all":
        Requirement(Permission.OVERSEE).check(door.by)
    with door.reading() as viewer:
        criteria = _criteria(viewer, wanted)
        if wanted.deadline is not None:
            moment = "due_at" if wanted.deadline == "overdue" else "warn_at"
            criteria.append(Criterion(moment, "at most", viewer.now))
        page = _LISTS[which](
            viewer.connection, viewer.person, Filter(viewer.limit, criteria), position
        )
        return paged(viewer, page, steps_of(viewer, page.rows))


@needs(Permission.WORK)
def done(door: Door, wanted: Wanted, position: Position) -> Paged[DoneTask]:
    """Those that the caller has completed, latest first."""
    with door.reading() as viewer:
        connection = viewer.connection
        page = task_lists.done(
            connection, door.by.name, Filter(viewer.limit, _criteria(viewer, wanted)), position
        )
        found = case_lists.search_values(connection, {row.case_id for row in page.rows})
        rows = (
            named(DoneTask, viewer, row, search=found.get(row.case_id, {})) for row in page.rows
        )
        return paged(viewer, page, rows)


def _criteria(viewer: Viewer, wanted: Wanted) -> list[Criterion]:
    search = search_for(viewer, wanted.text)
    return equal(search=search, process_key=wanted.process, element=wanted.element)


@needs(Permission.SEE_CASES)
def kinds(door: Door) -> list[tuple[Model, list[Part]]]:
    """Each of their processes that has tasks, with those tasks."""
    with door.reading() as viewer:
        versions = [viewer.version(row.id) for row in viewer.visible_processes()]
    found = [
        (
            model,
            [model.elements[e.bpmn_id] for e in each.elements.values() if isinstance(e, UserTask)],
        )
        for each in versions
        for model in [model_of(each)]
    ]
    return [each for each in found if each[1]]


@needs(Permission.SEE_CASES)
def show(door: Door, case_id: str, step: int) -> OpenTask:
    with door.reading() as viewer:
        return _opened(viewer, _readable(viewer, case_id, step))


@needs(Permission.SEE_CASES)
def with_surroundings(door: Door, case_id: str, step: int) -> tuple[OpenTask, Surroundings]:
    with door.reading() as viewer:
        row = _readable(viewer, case_id, step)
        return _opened(viewer, row), _surroundings(door, viewer, row)


def _opened(viewer: Viewer, row: Record) -> OpenTask:
    token, model = (
        inspection.token_at(viewer, row.case_id, row.step),
        model_of(viewer.version(row.version_id)),
    )
    context, seen = inspection.context_of(viewer, token), seen_at(token, token.task_spec.form)
    work = token.work if isinstance(token.work, TaskWork) else TaskWork()
    description = work.description or token.task_spec.documentation
    shown = OpenTask(steps_of(viewer, [row])[0], model, context, seen, description)
    if isinstance(task := token.task_spec, UserTask):
        return shown._replace(
            buttons=task.buttons(token), template=task.instructions, sent_back=work.sent_back
        )
    return shown


def _surroundings(door: Door, viewer: Viewer, row: Record) -> Surroundings:
    case_id, steers = row.case_id, door.by.may(Permission.STEER)
    (audience,), is_open = (
        audiences_of(viewer, [row]),
        not row.suspended and row.incident is None,
    )
    may_do = is_open and door.by.may(Permission.WORK) and audience.may_do(viewer)
    others = (
        Viewer(viewer.shared, principals.of_account(each))
        for each in (accounts.everyone(viewer.connection) if may_do or (is_open and steers) else ())
        if each.does_tasks
    )
    receivers = [
        each.by.name
        for each in others
        if each.by.limits.has_process(audience.process)
        and not audience.is_barred(each.by)
        and (steers or audience.is_candidate(each))
    ]
    comments, waiting = timeline.comments(viewer, case_id), proposals.of_case(viewer, case_id)
    barred = audience.task.barring(door.by.name).args[0] if audience.is_barred(door.by) else None
    absent = staffing.absent_at(viewer.connection, viewer.now) if receivers else set()
    files = files_of(viewer, case_id)
    return Surroundings(may_do, barred, absent, receivers, comments, files, waiting)


@needs(Permission.SEE_CASES)
def news(door: Door, case_id: str, step: int, seen: Seen) -> News:
    with door.reading() as viewer:
        connection = viewer.connection
        viewer.case(case_id)
        if (row := task_lists.find(connection, case_id, step)) is None:
            entries = timelines.of_steps(
                connection, case_id, [step], [Happened.TASK_OPENED, *_ENDINGS]
            )
            if not entries or entries[0].kind != Happened.TASK_OPENED:
                raise _no_such_task()
            element = model_of(viewer.version(entries[0].version_id)).elements[entries[0].element]
            return News(element, ending=from_row(timeline.Ending, entries[-1]))
        model = model_of(viewer.version(row.version_id))
        if row.assignee not in (None, door.by.name, *viewer.covers):
            return News(model.elements[row.element], holder=row.assignee)
        if seen and not _may_read(viewer, row):
            raise _not_theirs(viewer, row)
        changes = changes_since(inspection.token_at(viewer, case_id, step), seen) if seen else []
        return News(
            model.elements[row.element], is_suspended=row.suspended, changes=changes, model=model
        )


@needs(Permission.SEE_CASES)
def covered(door: Door) -> list[str]:
    """The absent people for whom the caller stands in now."""
    with door.reading() as viewer:
        return viewer.covers


def _readable(viewer: Viewer, case_id: str, step: int) -> Record:
    if (row := task_lists.find(viewer.connection, viewer.case(case_id).id, step)) is None:
        raise _no_such_task()
    if not _may_read(viewer, row):
        raise _not_theirs(viewer, row)
    return row


def _not_theirs(viewer: Viewer, task: Record) -> Forbidden:
    (audience,) = audiences_of(viewer, [task])
    if audience.is_barred(viewer.by):
        return audience.task.barring(viewer.by.name)
    return Forbidden(Phrase("This task is for someone else."))


def _may_read(viewer: Viewer, task: Record) -> bool:
    return viewer.by.oversees or task.step in task_lists.steps_meant_for(
        viewer.connection, task.case_id, viewer.person
    )


def _no_such_task() -> NotFound:
    return NotFound(Phrase("There is no such task."))
