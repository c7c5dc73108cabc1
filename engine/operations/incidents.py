"""Resolving incidents."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from amends.engine.access.principals import Permission
from amends.engine.commands import Proposed, ResolveIncident, SetRetries
from amends.engine.commands.base import required_reason
from amends.engine.commands.incidents import SettleDoubt
from amends.engine.door import Door, needs
from amends.engine.errors import NeedsConfirmation, Phrase, Rejected
from amends.engine.operations.entering import held_to_fields
from amends.engine.runtime.resolution import Action
from amends.engine.views.incidents import IncidentKey, row_of


class Resolution(NamedTuple):
    action: Action
    reason: str
    variables: Mapping[str, Any] = {}
    """The result for `done`; otherwise, corrections."""
    error_code: str | None = None
    confirmed: bool = False
    """Needed to send a step again that must never run twice, and may have run."""


@needs(Permission.STEER)
def resolve(door: Door, case_id: str, number: int, resolution: Resolution) -> Proposed | None:
    with door.reading() as viewer:
        key = IncidentKey(case_id, row_of(viewer, case_id, number).step, number)
    return door.run(_command(door, key, resolution), Proposed | None)


@needs(Permission.STEER)
def resolve_many(
    door: Door, keys: Sequence[IncidentKey], resolution: Resolution, count: int | None = None
) -> list[Proposed | Rejected | None]:
    """A confirmation for several holds only with the `count` of the list that the lead has seen."""
    required_reason(resolution.reason)
    if resolution.confirmed and len(keys) != (1 if count is None else count):
        raise NeedsConfirmation(
            Phrase(
                "This would send %(count)s steps again that may already have run. Check the list, "
                "and confirm that count.",
                count=len(keys),
            )
        )
    return door.run_made(keys, lambda key: _command(door, key, resolution), Proposed | None)


@needs(Permission.STEER)
def set_retries(door: Door, case_id: str, step: int, retries: int) -> None:
    door.run(SetRetries(case_id, step, retries, door.by.name))


@needs(Permission.STEER)
def settle(door: Door, case_id: str, step: int, reason: str, *, happened: bool) -> None:
    """For a job whose outcome is not known, and which the case has moved past."""
    door.run(SettleDoubt(case_id, step, happened, reason, door.by.name))


def _command(door: Door, key: IncidentKey, resolution: Resolution) -> ResolveIncident:
    action, reason, variables, code, confirmed = resolution
    variables = held_to_fields(door, key.case_id, key.step, variables)
    return ResolveIncident(
        key.case_id, key.step, key.number, action, reason, variables, code, confirmed, door.by.name
    )
