"""Resolving an incident, and giving a job more attempts or none."""

from collections.abc import Callable

from amends.engine.commands.base import CaseCommand, Variables, find_step, required_reason
from amends.engine.errors import Conflict, NotFound, Phrase
from amends.engine.runtime.case import Case
from amends.engine.runtime.incidents import open_incident
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.resolution import Action, resolve
from amends.engine.runtime.values import admit_all
from amends.engine.runtime.work import IncidentKind, JobWork, Stage
from amends.engine.transactions.batch import Batch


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

    def prepare(self, batch: Batch) -> Callable[[], None]:
        batch.want(self.case_id)

        def apply() -> None:
            with batch.changing(self.case_id) as case:
                token = find_step(case, self.step)
                if token is not None and isinstance(token.work, JobWork):
                    batch.limits.check_topic(token.work.topic)
                self.change(case)

        return apply

    def change(self, case: Case) -> None:
        token, action = find_step(case, self.step), Action(self.action)
        if token is None or token.incident is None or token.incident.number != self.incident:
            raise Conflict(Phrase("This incident is already resolved."))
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


class SetRetries(CaseCommand[None], frozen=True):
    """Set a job's retries left. Zero opens an incident; more resolves an open one by a retry."""

    step: int
    retries: int
    by: str | None = None

    def change(self, case: Case) -> None:
        token = find_step(case, self.step)
        if token is None or token.stage is not Stage.WAIT or not isinstance(token.work, JobWork):
            raise NotFound(Phrase("This job is no longer open."))
        work, reason = token.work, f"Its retries were set to {self.retries}."
        if token.incident is None and not self.retries:
            if work.available_at is None:
                raise Conflict(Phrase("This job is under way. Wait for its answer."))
            work.available_at = None
            open_incident(token, IncidentKind.ATTEMPTS_EXHAUSTED, reason)
        elif token.incident is not None and self.retries:
            resolve(
                token, Action.RETRY, {}, by=self.by, reason=reason, error_code=None, confirmed=False
            )
        work.retries_left = self.retries
        token.touch()
