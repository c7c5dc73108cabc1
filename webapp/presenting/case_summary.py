"""Where one case stands, in a sentence."""

from datetime import datetime

from flask_babel import gettext as _

from amends.engine.views.case_details import Details
from amends.engine.views.cases import Case
from amends.engine.views.terms import CaseState, StepKind
from amends.webapp.presenting.formats import moment


def sentence(details: Details, now: datetime) -> str:
    case, steps = details.case, details.steps.rows
    if case.ended_at is not None:
        ending = _how_it_ended(case, case.ended_at, details.ended_in)
        if doubts := [each.name for each in steps if each.kind == StepKind.DOUBT]:
            ending += " " + _("Whether “%(step)s” happened is not known.", step=doubts[0])
        return ending
    if not steps:
        return str(_("This case is on its way to its next step."))
    first = steps[0]
    facts = {"step": first.name, "time": moment(first.since)}
    if case.state == CaseState.SUSPENDED:
        text = _("This case is suspended at “%(step)s”. Nothing moves until it resumes.", **facts)
    elif first.incident is not None:
        text = _("An incident has stopped this case at “%(step)s”. A lead must look.", **facts)
    elif first.is_paused:
        text = _("This case is held at “%(step)s”, as a lead has paused its topic.", **facts)
    elif case.state == CaseState.COMPENSATING:
        text = _("This case is being undone, and has got to “%(step)s”.", **facts)
    elif first.kind == StepKind.TASK and first.follow_up_at and first.follow_up_at > now:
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
    if first.due_at <= now:
        deadline = _("Its deadline passed on %(time)s.", time=moment(first.due_at))
    else:
        deadline = _("Its deadline is %(time)s.", time=moment(first.due_at))
    return f"{text} {deadline}"


def _how_it_ended(case: Case, ended_at: datetime, end: str | None) -> str:
    time = moment(ended_at)
    if case.stands:
        return str(_("This case was cancelled, and undone in part on %(time)s.", time=time))
    if case.state == CaseState.COMPENSATED:
        return str(_("This case was cancelled, and its undo finished on %(time)s.", time=time))
    if case.state == CaseState.CANCELLED:
        return str(_("This case was cancelled without undo on %(time)s.", time=time))
    if end is not None:
        return str(_("This case ended in “%(end)s” on %(time)s.", end=end, time=time))
    return str(_("This case finished on %(time)s.", time=time))
