"""Leaving a job to its service's callback, and a callback that fails with a status."""

from amends.engine.commands.answers import Answer, FailJob, ReportJobError
from amends.engine.runtime import attempts
from amends.engine.runtime.specs.http import HttpTask
from amends.engine.runtime.token import Token


class AwaitCallback(Answer[bool], frozen=True):
    """The attempt holds the job until its time-out, with no heartbeat. False if it has ended."""

    def answer(self, token: Token | None, attempt: int) -> bool:
        return token is not None and attempts.await_callback(token, attempt)


class FailWithStatus(FailJob, frozen=True, kw_only=True):
    """A failure, unless the step's `amends.errorOn` makes its status a business error."""

    status: int

    def answer(self, token: Token | None, attempt: int) -> bool:
        spec = None if token is None else token.task_spec
        if isinstance(spec, HttpTask) and (code := spec.errors.get(self.status)):
            return ReportJobError(self.job_id, code, self.cause).answer(token, attempt)
        return super().answer(token, attempt)
