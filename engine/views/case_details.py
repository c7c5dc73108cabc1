"""All that the page of one case shows, and what its forms need to know before they change it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.errors import Conflict, Phrase
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime.case import Case as RunningCase
from amends.engine.runtime.effects import Happened, StepKind
from amends.engine.runtime.four_eyes import is_guarded
from amends.engine.runtime.migration.step_moves import destinations
from amends.engine.runtime.process import Process
from amends.engine.runtime.resolution import sent_jobs
from amends.engine.runtime.seen import seen_at
from amends.engine.runtime.token import Token
from amends.engine.transactions import inspection
from amends.engine.transactions.reader import Reader
from amends.engine.views import evaluations, proposals, timeline
from amends.engine.views.cases import Attachment, Case, files_of, still_standing
from amends.engine.views.rows import PAGE_SIZE, Model, Paged, Part, Position, model_of, named, paged
from amends.engine.views.steps import Step, steps_of
from amends.models.cases import case_lists, messages, status_links, timelines
from amends.models.db.schema import Record
from amends.models.work import task_lists

_MARKS = {
    Happened.STEP_COMPLETED: "done",
    Happened.LATE_SUCCESS: "done",
    Happened.STEP_FAILED: "failed",
    Happened.STEP_UNDONE: "undone",
}


class Awaited(NamedTuple):
    message: str
    label: str


class Details(NamedTuple):
    case: Case
    revision: int
    model: Model
    variables: dict[str, Any]
    steps: Paged[Step]
    own_tasks: set[int]
    awaited: dict[int, Awaited]
    """By step."""
    marks: dict[str, str]
    """For each element, the latest that there is to say of it."""
    called: list[tuple[Model, dict[str, str]]]
    """The called processes in which it stands, each with its marks."""
    ended_in: str | None
    """The name of the end event that it has reached."""
    left_standing: list[str]
    kept_until: datetime | None
    history: Paged[timeline.Entry]
    files: list[Attachment]
    is_shared: bool
    proposals: list[proposals.Proposal]
    explanations: list[evaluations.Explanation]
    """Of the latest decisions on this page of the history."""


class Wait(NamedTuple):
    case: Case
    element: Part
    context: Standalone
    is_over: bool


class Correctable(NamedTuple):
    case: Case
    model: Model
    context: Standalone
    seen: dict[str, Any]
    sent: list[str]
    """The jobs that may have run, and so keep the input that they were sent with."""
    needs_second: bool
    label: str
    """Of the step."""


class Movable(NamedTuple):
    case: Case
    step: Part
    choices: list[Part]
    needs_second: bool


@needs(Permission.SEE_CASES)
def details(door: Door, case_id: str, history: Position) -> Details:
    with door.reading() as viewer:
        row, connection = viewer.case(case_id), viewer.connection
        process, inside = viewer.version(row.version_id), inspection.load(viewer, case_id)
        steps = case_lists.open_steps(connection, case_id)
        awaited = [
            each for each in messages.awaited_by(connection, case_id) if each.kind == "message"
        ]
        happened = timelines.kinds_by_element(connection, case_id, row.version_id)
        places = case_lists.positions(connection, [case_id]).get(case_id, [])
        called = [
            (
                model_of(viewer.version(each)),
                _marks(inside, each, timelines.kinds_by_element(connection, case_id, each), places),
            )
            for each in dict.fromkeys(each.version_id for each in places)
            if viewer.version(each).key != process.key
        ]
        entries = timeline.entries(viewer, case_id, history)
        return Details(
            named(Case, viewer, row, stands=still_standing(viewer, [row]).get(case_id, [])),
            row.revision,
            model_of(process),
            {name: inside.read(value) for name, value in inside.task_tree.data.items()},
            paged(viewer, steps, steps_of(viewer, steps.rows)),
            set()
            if door.by.oversees
            else task_lists.steps_meant_for(connection, case_id, viewer.person),
            {each.step: Awaited(each.name, _label(viewer, each)) for each in awaited[:PAGE_SIZE]},
            _marks(inside, row.version_id, happened, places),
            called,
            next(
                filter(None, (_named_end(process, each.element) for each in reversed(happened))),
                None,
            ),
            [_label(viewer, record) for record in inspection.left_standing(viewer, [case_id])],
            viewer.settings.retention.kept_until(row.process_key, row.ended_at),
            entries,
            files_of(viewer, case_id),
            status_links.is_shared(connection, case_id),
            proposals.of_case(viewer, case_id),
            evaluations.latest_among(viewer, case_id, entries.rows),
        )


@needs(Permission.SEE_CASES)
def wait_for_message(door: Door, case_id: str, step: int) -> Wait:
    """Also one that is over, so that a page can give back what was typed for it."""
    with door.reading() as viewer:
        case, connection = named(Case, viewer, viewer.case(case_id)), viewer.connection
        waits = [row for row in messages.awaited_by(connection, case_id) if row.kind == "message"]
        waits += [
            row
            for row in case_lists.open_steps(connection, case_id).rows
            if row.kind == StepKind.RECEIVE
        ]
        row = next((each for each in waits if each.step == step), None)
        is_over, context = row is None, Standalone({}, viewer.now)
        if row is not None:
            context = inspection.context_of(viewer, inspection.token_at(viewer, case_id, step))
        elif past := timelines.of_steps(connection, case_id, [step], [Happened.MESSAGE_RECEIVED]):
            row = past[0]
        else:
            raise Conflict(Phrase("The case is no longer waiting for this."))
        return Wait(
            case, model_of(viewer.version(row.version_id)).elements[row.element], context, is_over
        )


@needs(Permission.STEER)
def correctable(door: Door, case_id: str, step: int | None = None) -> Correctable:
    """The variables of the case, or those that one of its steps sees."""
    with door.reading() as viewer:
        case = named(Case, viewer, viewer.case(case_id))
        token = inspection.token_at(viewer, case_id, step)
        model, context = model_of(token.task_spec.process), inspection.context_of(viewer, token)
        return Correctable(
            case,
            model,
            context,
            seen_at(token, None),
            list(dict.fromkeys(sent_jobs(token).values())),
            _needs_second(door, token),
            token.task_spec.label,
        )


@needs(Permission.STEER)
def movable(door: Door, case_id: str, step: int) -> Movable:
    with door.reading() as viewer:
        case = named(Case, viewer, viewer.case(case_id))
        token = inspection.token_at(viewer, case_id, step)
        parts = model_of(token.task_spec.process).elements
        choices = [parts[each.name] for each in destinations(token)]
        return Movable(case, parts[token.task_spec.name], choices, _needs_second(door, token))


def _needs_second(door: Door, token: Token) -> bool:
    return door.by.four_eyes == "bound" and is_guarded(token.case)


def _label(reader: Reader, row: Record) -> str:
    return reader.version(row.version_id).label(row.element)


def _named_end(process: Process, element: str | None) -> str | None:
    end = process.elements.get(element or "")
    is_named = end and end.tag == "endEvent" and end.scope is process.spec and end.label != element
    return end.label if end and is_named else None


def _marks(
    case: RunningCase, version_id: int, happened: Sequence[Record], places: Sequence[Record]
) -> dict[str, str]:
    past = {each.element: _MARKS[each.kind] for each in happened if each.kind in _MARKS}
    present = {
        each.element: "failed" if each.incidents else "current"
        for each in places
        if each.version_id == version_id
    }
    return past | present | _running_scopes(case, version_id)


def _running_scopes(case: RunningCase, version_id: int) -> dict[str, str]:
    """A call activity or a subprocess is marked for the steps inside it, which may be hidden."""
    marks: dict[str, str] = {}
    for token in case.all_tokens():
        for around in token.upwards():
            spec = around.task_spec
            if spec.runs_a_scope and spec.process.version_id == version_id:
                has_failed = token.incident is not None or marks.get(spec.bpmn_id) == "failed"
                marks[spec.bpmn_id] = "failed" if has_failed else "current"
    return marks
