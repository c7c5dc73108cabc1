"""Resolving an incident."""

from amends.engine.commands.base import CaseCommand, Variables, find_step, required_reason
from amends.engine.errors import Conflict
from amends.engine.runtime.case import Case
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.resolution import Action, resolve
from amends.engine.runtime.values import admit_all


class ResolveIncident(CaseCommand[None], frozen=True):
    step: int
    incident: int
    """Its number, so that a click on a stale page cannot resolve a later incident of the step."""
    action: Action
    reason: str
    variables: Variables = {}
    """The result for `done`; otherwise, corrections."""
    error_code: str | None = None
    confirmed: bool = False
    """Needed to send a step again that must never run twice and may have run."""
    by: str | None = None

    def change(self, case: Case) -> None:
        token, action = find_step(case, self.step), Action(self.action)
        if token is None or token.incident is None or token.incident.number != self.incident:
            raise Conflict("This incident is already resolved.")
        is_error = action is Action.ERROR
        resolve(
            token,
            action,
            admit_all(self.variables),
            by=self.by,
            reason=required_reason(self.reason),
            error_code=checked_name("An error code", self.error_code or "") if is_error else None,
            confirmed=self.confirmed,
        )
