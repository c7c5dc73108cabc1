"""Opening and closing the incident that stops a token."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from amends.client.values import encode
from amends.engine.runtime import runaways
from amends.engine.runtime.effects import Happened, IncidentRow, ResolutionRow, StepKey
from amends.engine.runtime.work import Incident, IncidentKind

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

MAX_CAUSE_LENGTH = 2000


def storable(text: str, limit: int = MAX_CAUSE_LENGTH) -> str:
    """Free text from a service, cut to a length and to what every database can store."""
    return text[:limit].replace("\0", "\ufffd").encode(errors="replace").decode()


def open_incident(token: Token, kind: IncidentKind, cause: str) -> None:
    case, spec = token.case, token.task_spec
    close_incident(token, "superseded")
    cause = storable(cause)
    entry = case.note(Happened.INCIDENT_OPENED, token, incident_kind=kind, cause=cause)
    details: dict[str, Any] = {"variables": case.pack(token.visible()), **spec.describe(token)}
    case.host.effects.incidents.append(
        IncidentRow(
            case.id,
            entry.number,
            token.id,
            spec.process.version_id,
            spec.process.key,
            spec.bpmn_id,
            kind,
            cause,
            encode(details).decode(),
            entry.at,
        )
    )
    token.incident = Incident(number=entry.number, kind=kind)
    token.error()
    token.touch()


def close_incident(
    token: Token, action: str, by: str | None = None, reason: str | None = None
) -> None:
    if token.incident is None:
        return
    case, number = token.case, token.incident.number
    case.note(
        Happened.INCIDENT_RESOLVED, token, by=by, incident=number, action=action, reason=reason
    )
    case.host.effects.resolutions.append(
        ResolutionRow(case.id, number, case.host.now, by, action, reason)
    )
    if token.incident.kind is IncidentKind.ENDLESS_LOOP:
        runaways.release(token)
    elif token.incident.kind is IncidentKind.ENDLESS_CHAIN:
        case.host.chains.end_stop(StepKey(case.id, token.id), goes_on=action == "retry")
    token.incident = None
    if token.alive:
        token.take_state(is_queued=token.id in case.queue)
    token.touch()
