"""Resolving an incident, and giving a job more attempts or none."""

from functools import partial

from amends.engine.commands.base import CaseCommand, Variables, find_step, required_reason
from amends.engine.commands.corrections import plan_key_change
from amends.engine.commands.four_eyes import Intervention, Planned
from amends.engine.errors import Conflict, NotFound, Phrase
from amends.engine.runtime import doubts, four_eyes
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.incidents import open_incident
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.projection import waiting_kind
from amends.engine.runtime.resolution import Action, is_moved_past, may_have_run, plan_resolution
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Values, admit_all
from amends.engine.runtime.work import IncidentKind, JobWork, Stage
from amends.engine.transactions.batch import Batch


class ResolveIncident(Intervention, frozen=True, tag="resolution"):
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

    def plan(self, case: Case, batch: Batch) -> Planned:
        token, action = find_step(case, self.step), Action(self.action)
        if token is not None and isinstance(token.work, JobWork):
            batch.caller.limits.check_topic(token.work.topic)
        if token is None or token.incident is None or token.incident.number != self.incident:
            raise Conflict(Phrase("This incident is already resolved."))
        values, is_error = admit_all(self.variables), action is Action.ERROR
        resolve = plan_resolution(
            token,
            action,
            values,
            by=self.by,
            reason=required_reason(self.reason),
            error_code=checked_name("An error code", self.error_code or "") if is_error else None,
            confirmed=self.confirmed,
        )
        reaches_case = not (is_error or is_moved_past(token))
        change_key = plan_key_change(token, values if reaches_case else {}, batch)

        def make() -> None:
            change_key()
            resolve()

        return Planned(make, token, partial(_could_matter, token, action, values), values)


class SetRetries(CaseCommand[None], frozen=True):
    """Set a job's retries left. Zero opens an incident; more resolves an open one by a retry."""

    step: int
    retries: int
    by: str | None = None

    def change(self, case: Case, batch: Batch) -> None:
        token = find_step(case, self.step)
        if token is None or token.stage is not Stage.WAIT or not isinstance(token.work, JobWork):
            raise NotFound(Phrase("This job is no longer open."))
        batch.caller.limits.check_topic(token.work.topic)
        work, reason = token.work, f"Its retries were set to {self.retries}."
        if token.incident is None and not self.retries:
            if work.available_at is None:
                raise Conflict(Phrase("This job is under way. Wait for its answer."))
            work.available_at = None
            open_incident(token, IncidentKind.ATTEMPTS_EXHAUSTED, reason)
        elif token.incident is not None and self.retries:
            if token.incident.kind is IncidentKind.HELD:  # Scripts set the retries of every job.
                raise may_have_run(token)
            plan_resolution(token, Action.RETRY, {}, by=self.by, reason=reason)()
        work.retries_left = self.retries
        token.touch()


class SettleDoubt(CaseCommand[None], frozen=True):
    """Say whether a job that the case has moved past happened, with no wait for its incident."""

    step: int
    happened: bool
    reason: str
    by: str | None = None

    def change(self, case: Case, batch: Batch) -> None:
        token, reason = find_step(case, self.step), required_reason(self.reason)
        if token is None or waiting_kind(token) is not StepKind.DOUBT:
            raise Conflict(Phrase("The outcome of this step is not in doubt."))
        batch.caller.limits.check_topic(token.work_as(JobWork).topic)
        if token.incident is None:
            doubts.ask_a_person(token)
        action = Action.DONE if self.happened else Action.SKIP
        plan_resolution(token, action, {}, by=self.by, reason=reason)()


def _could_matter(token: Token, action: Action, values: Values) -> bool:
    if is_moved_past(token) or (action is Action.RETRY and not values):
        return False
    spec = token.task_spec
    if action is Action.ERROR:
        catchers = (catcher for each in token.upwards() for catcher in each.task_spec.catchers)
        goes_to = [catcher.subprocess or catcher.event for catcher in catchers]
    elif action is Action.RETRY or not isinstance(spec, JobTask):
        goes_to = [spec]
    else:
        goes_to = four_eyes.after(spec)
    is_read = bool(values) and four_eyes.others_could_read(token)
    return is_read or four_eyes.leads_to_a_step(token, goes_to)
