"""A case's history in business words, with each undo paired with its step."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from flask_babel import gettext as _

from amends.client.values import decode
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.triggers import MessageTrigger, SignalTrigger
from amends.engine.transactions.reader import Reader
from amends.models.cases import timelines
from amends.models.db.paging import Page
from amends.models.db.schema import Record
from amends.webapp.presenting import formats, words

_DONE = (Happened.STEP_COMPLETED, Happened.LATE_SUCCESS)
_REMARKS = ("reason", "cause", "message", "comment")
_COMMENTING = (Happened.CASE_COMMENTED, Happened.CASE_FILE_ATTACHED)
_TONES = {
    Happened.CASE_COMMENTED: "current",
    Happened.CASE_FILE_ATTACHED: "current",
    Happened.STEP_COMPLETED: "done",
    Happened.CASE_COMPLETED: "done",
    Happened.STEP_UNDONE: "undone",
    Happened.CASE_COMPENSATED: "undone",
    Happened.STEP_FAILED: "failed",
    Happened.ATTEMPT_FAILED: "failed",
    Happened.INCIDENT_OPENED: "failed",
    Happened.DEADLINE_AT_RISK: "late",
    Happened.DEADLINE_PASSED: "late",
    Happened.LATE_SUCCESS: "late",
}


@dataclass(frozen=True)
class Entry:
    number: int
    at: datetime
    actor: str | None
    text: str
    tone: str
    remark: str | None
    facts: list[words.Fact]
    incident: int | None
    undoes: Record | None
    undone_by: Record | None


def entries(reader: Reader, case_id: str, page: Page) -> list[Entry]:
    """Oldest first."""
    steps = {row.step for row in page.rows if row.step is not None}
    paired = timelines.of_steps(reader.connection, case_id, steps, [*_DONE, Happened.STEP_UNDONE])
    done = {row.step: row for row in paired if row.kind in _DONE}
    undone = {row.step: row for row in paired if row.kind == Happened.STEP_UNDONE}
    # An undo and the completion of its handler are one event to the reader.
    handlers = {
        _details(row)["handler_step"] for row in page.rows if row.kind == Happened.STEP_UNDONE
    }
    found = []
    for row in reversed(page.rows):
        process, details = reader.version(row.version_id), _details(row)
        is_done, is_undo = row.kind in _DONE, row.kind == Happened.STEP_UNDONE
        if (is_done and row.step in handlers) or _is_plumbing(process, row):
            continue
        handled = done.get(details["handler_step"]) if is_undo else None
        found.append(
            Entry(
                row.number,
                row.at,
                (handled or row).actor,
                _sentence(process, row, details),
                _TONES.get(row.kind, "plain"),
                next(filter(None, map(details.get, _REMARKS)), None),
                _facts(process, _details(handled or row)),
                row.number if row.kind == Happened.INCIDENT_OPENED else details.get("incident"),
                undoes=done.get(row.step) if is_undo else None,
                undone_by=undone.get(row.step) if is_done else None,
            )
        )
    return found


class Comment(NamedTuple):
    number: int
    at: datetime
    actor: str
    text: str


def comments(reader: Reader, case_id: str) -> list[Comment]:
    """The latest ones, oldest first."""
    return [
        Comment(row.number, row.at, row.actor, text)
        for row in reversed(timelines.latest_of_kinds(reader.connection, case_id, _COMMENTING))
        if (text := _details(row).get("comment"))
    ]


def _details(row: Record) -> dict[str, Any]:
    details: dict[str, Any] = decode(row.details or "{}")
    if row.kind == Happened.MESSAGE_RECEIVED:
        details["name"] = details.pop("message")
    return details


def _facts(process: Process, details: dict[str, Any]) -> list[words.Fact]:
    packed = details.get("variables", {})
    large = dict.fromkeys(packed.get("large", ()), _("(too large to show here)"))
    values = {name: value for name, value in packed.get("small", {}).items() if value is not None}
    return words.facts(process, values | large)


def _is_plumbing(process: Process, row: Record) -> bool:
    """What only a modeler would miss. The export has it all."""
    if row.kind == Happened.UNDO_STARTED:
        return True
    if row.kind != Happened.STEP_COMPLETED:
        return False
    element = process.elements[row.element]
    if element.tag == "boundaryEvent" and row.actor is None:
        # An error or a deadline has its own entry, under the step that it befell.
        return not isinstance(getattr(element, "trigger", None), MessageTrigger | SignalTrigger)
    if row.details:
        return False
    if element.tag == "endEvent" and element.scope is not process.spec:
        return True
    is_unnamed_event = element.tag.endswith("Event") and element.label == row.element
    return is_unnamed_event or element.tag.endswith("Gateway") or element.tag == "startEvent"


def _sentence(process: Process, row: Record, details: dict[str, Any]) -> str:
    step = process.label(row.element) if row.element else ""
    handler = process.label(details["handler"]) if "handler" in details else ""
    match Happened(row.kind):
        case Happened.CASE_STARTED:
            text = _("The case was started")
        case Happened.CASE_COMPLETED:
            text = _("The case is finished")
        case Happened.CASE_SUSPENDED:
            text = _("The case was suspended")
        case Happened.CASE_RESUMED:
            text = _("The case was resumed")
        case Happened.CASE_CANCELLED:
            text = _("The case was cancelled without undo")
        case Happened.CASE_UNDO_STARTED if "overridden" in details:
            past = ", ".join(details["overridden"])
            text = _("The case was cancelled with undo, though past “%(step)s”", step=past)
        case Happened.CASE_UNDO_STARTED:
            text = _("The case was cancelled with undo")
        case Happened.CASE_COMPENSATED:
            text = _("The case is undone")
        case Happened.LEFTOVER_UNDO_STARTED:
            text = _("The undo of the steps left standing began")
        case Happened.VARIABLES_SET:
            text = _("Data was corrected")
        case Happened.CASE_COMMENTED:
            text = _("Comment")
        case Happened.CASE_FILE_ATTACHED:
            text = _("The file “%(name)s” was attached", name=details["file"])
        case Happened.CASE_FILE_REMOVED:
            text = _("The file “%(name)s” was removed", name=details["file"])
        case Happened.CASE_LINK_CREATED:
            text = _("A status link was made for the customer")
        case Happened.CASE_LINK_REVOKED:
            text = _("The customer's status link was revoked")
        case Happened.TASK_FOLLOW_UP_SET if "follow_up_at" in details:
            time = formats.moment(datetime.fromisoformat(details["follow_up_at"]))
            text = _("“%(step)s” was put off until %(time)s", step=step, time=time)
        case Happened.TASK_FOLLOW_UP_SET:
            text = _("“%(step)s” is no longer put off", step=step)
        case Happened.STEP_COMPLETED if "in_place_of" in details:
            text = _("%(step)s, in place of %(name)s", step=step, name=details["in_place_of"])
        case Happened.CASE_MIGRATED:
            versions = {"old": details["from_version"], "new": details["to_version"]}
            if details["process"] == process.key:
                text = _("The case was migrated from version %(old)s to %(new)s", **versions)
            else:
                text = _(
                    "Its call of %(process)s was migrated from version %(old)s to %(new)s",
                    process=details["process"],
                    **versions,
                )
        case Happened.STEP_MOVED:
            to = process.label(details["to"])
            text = _("The case was moved from “%(step)s” to “%(to)s”", step=step, to=to)
        case Happened.STEP_COMPLETED:
            text = step
        case Happened.STEP_INTERRUPTED if details.get("in_doubt"):
            text = _("“%(step)s” was stopped after it was sent, so it may have happened", step=step)
        case Happened.STEP_INTERRUPTED:
            text = _("“%(step)s” was withdrawn", step=step)
        case Happened.STEP_SKIPPED:
            text = _("“%(step)s” was skipped", step=step)
        case Happened.STEP_FAILED:
            text = _("“%(step)s” ended in the error %(code)s", step=step, code=details["code"])
        case Happened.DEADLINE_AT_RISK:
            text = _("The deadline of “%(step)s” came close", step=step)
        case Happened.DEADLINE_PASSED:
            text = _("The deadline of “%(step)s” passed", step=step)
        case Happened.DEADLINE_MOVED:
            new, old = (
                formats.moment(datetime.fromisoformat(details[n])) for n in ("due_at", "was")
            )
            text = _(
                "The deadline of “%(step)s” was moved from %(old)s to %(new)s",
                step=step,
                old=old,
                new=new,
            )
        case Happened.TASK_PRIORITY_SET:
            text = _("“%(step)s” was given priority %(n)s", step=step, n=details["priority"])
        case Happened.MESSAGE_RECEIVED:
            text = _("The message “%(name)s” arrived", name=details["name"])
        case Happened.TASK_OPENED:
            text = _("The task “%(step)s” was opened", step=step)
        case Happened.TASK_ASSIGNED if "assignee" in details:
            text = _("“%(step)s” went to %(name)s", step=step, name=details["assignee"])
        case Happened.TASK_ASSIGNED:
            text = _("“%(step)s” was released", step=step)
        case Happened.ATTEMPT_FAILED:
            text = _("Attempt %(n)s at “%(step)s” failed", step=step, n=details["attempt"])
        case Happened.LATE_SUCCESS:
            text = _("“%(step)s” succeeded after the case had moved on", step=step)
        case Happened.INCIDENT_OPENED:
            kind = words.incident_kinds()[details["incident_kind"]]
            text = _("Incident at “%(step)s”: %(what)s", step=step, what=kind)
        case Happened.INCIDENT_RESOLVED:
            action = words.resolutions().get(details["action"], details["action"])
            text = _("Incident at “%(step)s” resolved: %(what)s", step=step, what=action)
        case Happened.STEP_UNDONE:
            text = _("“%(handler)s” undid “%(step)s”", step=step, handler=handler)
        case Happened.UNDO_SKIPPED:
            text = _("“%(handler)s” was skipped, so “%(step)s” stands", step=step, handler=handler)
        case _:
            text = f"{row.kind} {step}"
    return str(text)
