"""The public name of each kind of history entry."""

from amends.engine.runtime.effects import Happened

_RENAMED: dict[str, str] = {
    Happened.LEFTOVER_UNDO_STARTED: "case_leftover_undo_started",
    Happened.VARIABLES_SET: "case_variables_set",
    Happened.MESSAGE_RECEIVED: "step_message_received",
    Happened.ATTEMPT_FAILED: "step_attempt_failed",
    Happened.LATE_SUCCESS: "step_late_success",
    Happened.UNDO_STARTED: "step_undo_started",
    Happened.UNDO_SKIPPED: "step_undo_skipped",
}


def event_type(kind: str) -> str:
    return "amends." + _RENAMED.get(kind, kind).replace("_", ".", 1)
