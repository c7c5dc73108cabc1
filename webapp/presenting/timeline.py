"""A case's history in business words."""

from datetime import datetime
from typing import Any, NamedTuple

from flask_babel import gettext as _

from amends.engine.views.rows import Model, Paged
from amends.engine.views.terms import Happened
from amends.engine.views.timeline import Entry
from amends.webapp.presenting import formats, words

_REMARKS = ("reason", "cause", "message", "comment")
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


class Line(NamedTuple):
    entry: Entry
    text: str
    tone: str
    author: str | None
    remark: str | None
    facts: list[words.Fact]
    incident: int | None


def lines(history: Paged[Entry]) -> list[Line]:
    return [_line(history.models[entry.version_id], entry) for entry in history.rows]


def _line(model: Model, entry: Entry) -> Line:
    details, is_message = entry.details, entry.kind == Happened.MESSAGE_RECEIVED
    said = details | {"cause": formats.translated(details.get("cause") or "")}
    return Line(
        entry,
        _sentence(model, entry, details),
        _TONES.get(entry.kind, "plain"),
        _author(entry),
        None if is_message else next(filter(None, map(said.get, _REMARKS)), None),
        _facts(model, entry),
        entry.number if entry.kind == Happened.INCIDENT_OPENED else details.get("incident"),
    )


def _author(entry: Entry) -> str | None:
    if second := entry.details.get("confirmed_by"):
        return str(_("%(name)s, confirmed by %(second)s", name=entry.actor, second=second))
    if entry.details.get("exempt"):
        return str(_("%(name)s, exempt from the second lead", name=entry.actor))
    if token := entry.details.get("through"):
        return str(_("%(name)s, through %(token)s", name=entry.actor, token=token))
    return entry.actor


def _facts(model: Model, entry: Entry) -> list[words.Fact]:
    values = _unpacked(entry.details.get("variables", {}))
    was = _unpacked(entry.details.get("was", {})) if entry.kind == Happened.VARIABLES_SET else {}
    return [
        fact._replace(text=words.change_text(model, fact.name, was[fact.name], values[fact.name]))
        if fact.name in was
        else fact
        for fact in words.facts(model, values)
        if fact.name in was or values[fact.name] is not None
    ]


def _unpacked(packed: dict[str, Any]) -> dict[str, Any]:
    large = dict.fromkeys(packed.get("large", ()), _("(too large to show here)"))
    return {**packed.get("small", {}), **large}


def _sentence(process: Model, row: Entry, details: dict[str, Any]) -> str:
    step = process.label(row.element) if row.element else ""
    handler = process.label(details["handler"]) if "handler" in details else ""
    match row.kind:
        case Happened.CASE_STARTED if "imported" in details:
            text = _("The case was started in SpiffWorkflow, and imported later")
        case Happened.CASE_STARTED:
            text = _("The case was started")
        case Happened.CASE_COMPLETED:
            text = _("The case is finished")
        case Happened.CASE_SUSPENDED:
            text = _("The case was suspended")
        case Happened.CASE_RESUMED:
            text = _("The case was resumed")
        case Happened.CASE_RELEASED:
            text = _("The case was released from its hold after a restore")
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
        case Happened.CHANGE_PROPOSED if "to" in details:
            to = process.label(details["to"])
            text = _("A second lead was asked to confirm a move to “%(to)s”", to=to)
        case Happened.CHANGE_PROPOSED if "action" in details:
            action = words.resolutions()[details["action"]]
            text = _(
                "A second lead was asked to confirm for “%(step)s”: %(what)s",
                step=step,
                what=action,
            )
        case Happened.CHANGE_PROPOSED:
            text = _("A second lead was asked to confirm a correction")
        case Happened.CHANGE_DECLINED:
            text = _("The change that %(name)s asked for was not made", name=details["proposed_by"])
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
            text = _("The message “%(name)s” arrived", name=details["message"])
        case Happened.TASK_OPENED:
            text = _("The task “%(step)s” was opened", step=step)
        case Happened.TASK_ASSIGNED if "assignee" in details:
            text = _("“%(step)s” went to %(name)s", step=step, name=details["assignee"])
        case Happened.TASK_ASSIGNED if "taken_from" in details:
            name = details["taken_from"]
            text = _(
                "“%(step)s” went back to its group, as %(name)s lost access", step=step, name=name
            )
        case Happened.TASK_ASSIGNED:
            text = _("“%(step)s” was released", step=step)
        case Happened.TASK_SUBMITTED:
            text = _("“%(step)s” was sent to be checked", step=step)
        case Happened.TASK_SENT_BACK:
            text = _("A service sent “%(step)s” back", step=step)
        case Happened.TASK_CHANGE_DENIED if "overruled" in details:
            text = _("A service denied a change to “%(step)s” that must stand", step=step)
        case Happened.TASK_CHANGE_DENIED:
            text = _("A service denied the change to “%(step)s”", step=step)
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
