"""Says in plain words what is known about an incident, and what to do next."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from amends.engine.runtime.work import IncidentKind


def explain(
    kind: IncidentKind,
    details: dict[str, Any],
    label: str,
    format_time: Callable[[datetime], str],
    gettext: Callable[[str], str] = str,
) -> str:

    sent_at = details.get("sent_at")
    facts = {
        "step": label,
        "time": format_time(datetime.fromisoformat(sent_at)) if sent_at else "",
        "attempts": details.get("attempts", 0),
    }
    known = _what_is_known(kind, details, gettext)
    return known % facts


def _what_is_known(
    kind: IncidentKind, details: dict[str, object], gettext: Callable[[str], str]
) -> str:
    match kind:
        case IncidentKind.OUTCOME_UNKNOWN if details.get("already_done"):
            return gettext(
                "“%(step)s” is done, but it was sent once more at %(time)s, and that attempt gave "
                "no clear answer. Check with the service. If it happened a second time, mark it "
                "done. If it did not, skip it."
            )
        case IncidentKind.OUTCOME_UNKNOWN if details.get("moved_past"):
            return gettext(
                "“%(step)s” was sent at %(time)s, and the case has moved on without a clear "
                "answer. Check with the service. If it happened, mark it done, and it is undone "
                "where the model can undo it. If it did not, skip it."
            )
        case IncidentKind.OUTCOME_UNKNOWN:
            return gettext(
                "“%(step)s” was sent at %(time)s and no clear answer came, so it may or may not "
                "have happened. It will not be sent again by itself. Check with the service "
                "before you retry."
            )
        case IncidentKind.ATTEMPTS_EXHAUSTED if details.get("in_doubt"):
            return gettext(
                "“%(step)s” has used up its attempts (%(attempts)s), the last at %(time)s. "
                "One of them may have gone through. Retry once the service works again."
            )
        case IncidentKind.ATTEMPTS_EXHAUSTED:
            return gettext(
                "“%(step)s” has used up its attempts (%(attempts)s), the last at %(time)s. "
                "Nothing was done. Retry once the service works again."
            )
        case IncidentKind.JOB_REFUSED if details.get("in_doubt"):
            return gettext(
                "“%(step)s” was refused at %(time)s, and is not sent again by itself. It may have "
                "been done all the same. Correct the data or the service, and retry."
            )
        case IncidentKind.JOB_REFUSED:
            return gettext(
                "“%(step)s” was refused at %(time)s, and is not sent again by itself. Nothing was "
                "done. Correct the data or the service, and retry."
            )
        case IncidentKind.UNCAUGHT_ERROR:
            return gettext(
                "“%(step)s” ended in a business error for which the model has no path. "
                "Correct the data and retry, skip the step, or cancel the case."
            )
        case IncidentKind.DONE_TWICE:
            return gettext(
                "“%(step)s” must run only once, but it succeeded when it was already done. If a "
                "person had marked it done, this may be the same run. Check with the service, and "
                "if it happened twice, take one back there. Then mark this done."
            )
        case IncidentKind.DONE_TOO_LATE:
            return gettext(
                "“%(step)s” succeeded after the case had moved on, and nothing in the model "
                "undoes it. Put that right at the service, then mark this done."
            )
        case IncidentKind.ENDLESS_LOOP:
            return gettext(
                "The case goes round a loop through “%(step)s” and never waits, or keeps opening "
                "branches. Correct the data that should end the loop and retry, or cancel the case."
            )
        case IncidentKind.ENDLESS_CHAIN:
            return gettext(
                "Cases keep setting each other off by message or signal, so the chain was stopped "
                "at “%(step)s”, and all that they throw is held back. Retry to send it. Skip the "
                "step or cancel this case to drop it."
            )
        case IncidentKind.HELD:
            return gettext(
                "The database was restored or copied, so “%(step)s” may have been done since, and "
                "it must never run twice. Check with the service. If it happened, mark it done. "
                "If it did not, retry."
            )
        case IncidentKind.MODEL_FAULT:
            return gettext(
                "The model could not be followed at “%(step)s”. Correct the data and retry: "
                "work that is already done is not repeated."
            )
