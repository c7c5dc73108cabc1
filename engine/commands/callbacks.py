"""Leaving a job to its service's callback."""

from amends.engine.commands.answers import Answer
from amends.engine.runtime import attempts
from amends.engine.runtime.token import Token


class AwaitCallback(Answer[bool], frozen=True):
    """The attempt holds the job until its time-out, with no heartbeat. False if it has ended."""

    def answer(self, token: Token | None, attempt: int) -> bool:
        return token is not None and attempts.await_callback(token, attempt)
