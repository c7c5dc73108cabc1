"""Where one case stands: in a sentence, and on its diagram."""

from collections.abc import Sequence

from flask_babel import gettext as _

from amends.engine.runtime.effects import Happened, StepKind
from amends.engine.runtime.work import CaseState
from amends.engine.transactions.reader import Reader
from amends.models.cases import timelines
from amends.models.db.schema import Record
from amends.webapp.presenting.formats import moment

_MARKS = {
    Happened.STEP_COMPLETED: "done",
    Happened.LATE_SUCCESS: "done",
    Happened.STEP_FAILED: "failed",
    Happened.STEP_UNDONE: "undone",
}


def sentence(reader: Reader, case: Record, steps: Sequence[Record]) -> str:
    """`steps` has the most pressing one first."""
    if case.ended_at is not None:
        return _how_it_ended(reader, case)
    if not steps:
        return str(_("This case is on its way to its next step."))
    first = steps[0]
    facts = {
        "step": reader.version(first.version_id).label(first.element),
        "time": moment(first.since),
    }
    if case.state == CaseState.SUSPENDED:
        text = _("This case is suspended at “%(step)s”. Nothing moves until it resumes.", **facts)
    elif first.incident is not None:
        text = _("An incident has stopped this case at “%(step)s”. A lead must look.", **facts)
    elif case.state == CaseState.COMPENSATING:
        text = _("This case is being undone, and has got to “%(step)s”.", **facts)
    elif first.kind == StepKind.TASK and first.follow_up_at and first.follow_up_at > reader.now:
        until = moment(first.follow_up_at)
        text = _("“%(step)s”, open since %(time)s, is put off until %(end)s.", end=until, **facts)
    elif first.assignee is not None:
        text = _("%(name)s has “%(step)s”, open since %(time)s.", name=first.assignee, **facts)
    elif first.kind == StepKind.TASK:
        text = _("This case has waited since %(time)s for someone to do “%(step)s”.", **facts)
    elif first.kind == StepKind.JOB:
        text = _("This case has waited since %(time)s for a service to do “%(step)s”.", **facts)
    else:
        text = _("This case has stood at “%(step)s” since %(time)s.", **facts)
    if first.due_at is None:
        return str(text)
    if first.due_at <= reader.now:
        deadline = _("Its deadline passed on %(time)s.", time=moment(first.due_at))
    else:
        deadline = _("Its deadline is %(time)s.", time=moment(first.due_at))
    return f"{text} {deadline}"


def _how_it_ended(reader: Reader, case: Record) -> str:
    time = moment(case.ended_at)
    if case.state == CaseState.COMPENSATED:
        return str(_("This case was cancelled, and its undo finished on %(time)s.", time=time))
    if case.state == CaseState.CANCELLED:
        return str(_("This case was cancelled without undo on %(time)s.", time=time))
    process = reader.version(case.version_id)
    for row in reversed(timelines.kinds_by_element(reader.connection, case.id, case.version_id)):
        end = process.elements.get(row.element)
        if end and end.tag == "endEvent" and end.scope is process.spec and end.label != row.element:
            return str(_("This case ended in “%(end)s” on %(time)s.", end=end.label, time=time))
    return str(_("This case finished on %(time)s.", time=time))


def marks(reader: Reader, case: Record, positions: Sequence[Record]) -> dict[str, str]:
    """For each element, the latest that there is to say of it."""
    happened = timelines.kinds_by_element(reader.connection, case.id, case.version_id)
    return {row.element: _MARKS[row.kind] for row in happened if row.kind in _MARKS} | {
        row.element: "failed" if row.incidents else "current"
        for row in positions
        if row.version_id == case.version_id
    }
