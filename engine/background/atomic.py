"""Runs a handler whose writes and whose answer commit together, in a transaction of its own.

The transaction first takes the step, by a row that only one attempt can commit. Its last write is
the answer, as a follow-up, so a node that dies after the commit has lost nothing.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from amends.client import BusinessError, Job, NotDone, answers
from amends.client.signatures import Prepared
from amends.client.typed import Misfit
from amends.client.values import encode
from amends.engine.commands.promises import CommittedAnswer
from amends.engine.engine import Engine
from amends.engine.errors import Invalid
from amends.engine.runtime.names import split_attempt_id, step_id
from amends.engine.runtime.values import admit_all, plain
from amends.models.cases import promises
from amends.models.db import joining
from amends.models.db.joining import Step
from amends.models.db.releases import WHY_OUTDATED

log = logging.getLogger("amends.handlers")
_DONE_BEFORE = "An earlier attempt has committed this step."
_ROLLED_BACK = "The handler's transaction was rolled back."


def in_their_transactions(
    handlers: Mapping[str, Prepared], engine: Engine | None
) -> dict[str, Prepared]:
    """Without an engine nothing is written beside the handler's own rows, as in the test kit."""
    return {
        topic: _atomic(each, engine) if each.terms.transaction else each
        for topic, each in handlers.items()
    }


def _atomic(handler: Prepared, engine: Engine | None) -> Prepared:
    begin: Any = handler.terms.transaction

    def call(job: Job) -> Mapping[str, Any]:
        attempt = _Attempt(job, engine)
        with attempt.telling_what_was_done(), begin() as transaction:
            joining.check_is_begun(transaction)
            if engine and not joining.run(transaction, attempt.taking()):
                raise NotDone(_DONE_BEFORE)
            variables = attempt.checked(handler.call(job, transaction))
            joining.flush(transaction)
            if engine and not joining.run(transaction, attempt.answering(variables)):
                raise NotDone(WHY_OUTDATED)
            return variables
        raise NotDone(_ROLLED_BACK)

    async def call_async(job: Job) -> Mapping[str, Any]:
        attempt = _Attempt(job, engine)
        with attempt.telling_what_was_done():
            async with begin() as transaction:
                joining.check_is_begun(transaction)
                if engine and not await joining.run_async(transaction, attempt.taking()):
                    raise NotDone(_DONE_BEFORE)
                variables = attempt.checked(await handler.call(job, transaction))
                await joining.flush_async(transaction)
                if engine and not await joining.run_async(
                    transaction, attempt.answering(variables)
                ):
                    raise NotDone(WHY_OUTDATED)
                return variables
        raise NotDone(_ROLLED_BACK)

    return handler._replace(call=call_async if handler.is_async else call)


class _Attempt:
    def __init__(self, job: Job, engine: Engine | None) -> None:
        self._job, self._engine = job, engine
        self._may_commit = False

    def taking(self) -> list[Step]:
        assert self._engine is not None
        case_id, step, _ = split_attempt_id(self._job.id)
        dialect, now = self._engine.database.dialect, self._engine.clock.now()
        return [promises.take_step(dialect, step_id(case_id, step), case_id, now)]

    def checked(self, result: object) -> Mapping[str, Any]:
        """Before the commit, since writes whose answer is refused could not be taken back."""
        answer = answers.returned(self._job, result)
        if isinstance(answer, answers.Failure):
            raise Invalid(answer.cause)
        return plain(admit_all(answer.variables))

    def answering(self, variables: Mapping[str, Any]) -> list[Step]:
        """It wakes nobody: if this node lives, its usual answer comes first."""
        assert self._engine is not None
        self._may_commit, job = True, self._job
        answer = encode(CommittedAnswer(job.id, variables))
        return [promises.add_answer(self._engine.database.dialect, answer, job.case_id)]

    @contextmanager
    def telling_what_was_done(self) -> Iterator[None]:
        """A fault before the commit has done nothing. After that, the next attempt finds out."""
        try:
            yield
        except (BusinessError, NotDone, Misfit):
            raise
        except Exception as error:
            if self._may_commit:
                raise
            job, text = self._job, "The handler of '%s' failed on job %s, and was rolled back."
            log.warning(text, job.topic, job.id, exc_info=error, extra={"job_id": job.id})
            raise NotDone(f"{type(error).__name__}: {answers.text_of(error)}") from error
