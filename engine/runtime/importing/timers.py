"""Gives a timer the due time that it had in SpiffWorkflow."""

from datetime import UTC, datetime
from typing import Any

from amends.engine.runtime.specs.triggers import TimerTrigger
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import Fault, TimerWait
from amends.engine.timing import parse_timer


def carry_over(token: Token, trigger: TimerTrigger, saved: Any) -> None:
    """`saved` is the stock task's `event_value`. Without one, it counts from the token's start."""
    wait, place = token.work_as(TimerWait), trigger.timing.place(token.case.host)
    wait.start = token.since
    if saved is None or (trigger.form == "date" and isinstance(saved, str)):
        wait.due_at = parse_timer(trigger.form, saved or wait.text).first(token.since, place)
        return
    try:
        if trigger.form == "duration":
            wait.due_at = _moment(saved)
        elif (left := int(saved["cycles"])) == 0:
            wait.due_at = None
        else:
            wait.due_at = _moment(saved["next"])
            period = f"PT{round(saved['duration'])}S"
            wait.text = f"R{left if left > 0 else ''}/{wait.due_at.isoformat()}/{period}"
            parse_timer("cycle", wait.text)
    except (TypeError, KeyError, ValueError, ArithmeticError):
        raise Fault(f"Its timer was saved as {saved!r:.80}, which is no {trigger.form}.") from None


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        raise ValueError(text)
    return moment.astimezone(UTC)
