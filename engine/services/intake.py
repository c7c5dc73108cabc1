"""What comes in from a broker: replies, dead-lettered commands, and the messages of an inbox.

Each becomes a command that is harmless to repeat. What cannot be taken is kept as a dead letter.
"""

import hashlib
import logging
from codecs import BOM_UTF8
from collections.abc import Sequence
from concurrent.futures import Future
from decimal import Decimal
from enum import StrEnum
from typing import Any

import msgspec

from amends.engine.access import principals
from amends.engine.actors import Limits
from amends.engine.commands import (
    Command,
    FailJob,
    Outcome,
    SendMessage,
    StartCase,
    on_behalf_of,
)
from amends.engine.engine import Engine
from amends.engine.errors import Conflict, Forbidden, Invalid, NotFound, Rejected, Unavailable
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import split_attempt_id
from amends.engine.runtime.values import MAX_BYTES
from amends.engine.services.callbacks import Callbacks
from amends.engine.services.hiding import UNREADABLE
from amends.models.feed import broker_letters

log = logging.getLogger("amends.broker")

_EXCERPT_LENGTH = 500
_SIGNED = ":"


class Kind(StrEnum):
    REPLY = "reply"
    COMMAND = "command"
    INBOX = "inbox"


class Letter(msgspec.Struct, frozen=True):
    kind: Kind
    source: str
    """The name of the service or the inbox."""
    reference: str
    """A reply's or a command's `correlation_id`, and otherwise the `message_id`."""
    body: bytes
    death: str = ""
    """Why the broker says that a command was dead-lettered."""


class _Order(msgspec.Struct, forbid_unknown_fields=True):
    start: str | None = None
    message: str | None = None
    key: str | None = None
    variables: dict[str, Any] = {}


_read_order = msgspec.json.Decoder(_Order, float_hook=Decimal).decode


def correlation_id(callbacks: Callbacks, job_id: str) -> str:
    """The attempt with its signature, since this is all that most AMQP libraries send back."""
    return f"{job_id}{_SIGNED}{callbacks.sign(job_id, '')}"


class Intake:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._callbacks = engine, Callbacks(engine)

    def take(self, letters: Sequence[Letter]) -> list[str | None]:
        """Returns once each is committed, or kept with the cause that this gives.

        They share commits, in no certain order. Raises Unavailable if they must come again.
        """
        started = [self._submit(letter) for letter in letters]
        causes: list[str | None] = []
        for letter, future in zip(letters, started, strict=True):
            error = future.exception()
            if isinstance(error, Unavailable):
                raise error
            causes.append(None if error is None else self._keep(letter, error))
        return causes

    def _submit(self, letter: Letter) -> Future[Any]:
        try:
            return self._engine.submit(self._command(letter))
        except Rejected as rejection:
            refused: Future[Any] = Future()
            refused.set_exception(rejection)
            return refused

    def _command(self, letter: Letter) -> Command[Any]:
        if letter.kind == Kind.INBOX:
            return self._order(letter)
        if (job_id := self._attempt(letter)) is None:
            raise Forbidden("Its correlation_id is not that of a command from this installation.")
        if letter.kind == Kind.COMMAND:
            # Even one that has expired may have been delivered before, and put back.
            why = f" ({letter.death})" if letter.death else ""
            cause = f"The service '{letter.source}' has dead-lettered the command{why}."
            return FailJob(job_id, Outcome.UNKNOWN, cause, retry=False)
        service = self._engine.settings.services.get(letter.source)
        _check_size(letter, service.max_response_bytes if service else MAX_BYTES)
        return self._callbacks.answer(job_id, letter.reference.partition(_SIGNED)[2], letter.body)

    def _attempt(self, letter: Letter) -> str | None:
        job_id, _, signature = letter.reference.partition(_SIGNED)
        return job_id if self._callbacks.is_signed(job_id, signature) else None

    def _order(self, letter: Letter) -> Command[Any]:
        if (inbox := self._engine.settings.inboxes.get(letter.source)) is None:
            raise Conflict(f"The inbox '{letter.source}' is not in the settings.")
        if not letter.reference:
            raise Invalid("It has no message_id, so a second delivery could not be recognised.")
        _check_size(letter, MAX_BYTES)
        try:
            order = _read_order(letter.body.removeprefix(BOM_UTF8))
        except UNREADABLE as error:
            raise Invalid(f"The body cannot be read: {error}") from None
        limits = Limits(None, None if inbox.processes is None else frozenset(inbox.processes))
        by = principals.of_token(f"{letter.source} (inbox)", [principals.Role.SERVICE], limits)
        once = _digest(letter.source, letter.reference)  # Two inboxes may number alike.
        if order.start is not None and order.message is None:
            return on_behalf_of(
                by, StartCase(order.start, order.key, order.variables, by.name, once)
            )
        if order.message is not None and order.start is None:
            message = SendMessage(order.message, order.key, order.variables, by.name, once)
            return on_behalf_of(by, message)
        raise Invalid("The body must have either `start` or `message`.")

    def _keep(self, letter: Letter, error: BaseException) -> str:
        is_foreseen = isinstance(error, Rejected)
        cause = (
            storable(str(error)) if is_foreseen else "It failed. The server's log has the cause."
        )
        has_case = letter.kind != Kind.INBOX and not isinstance(error, NotFound)
        job_id = self._attempt(letter) if has_case else None
        if job_id and isinstance(error, Invalid):
            # The service does not hear of this, so the step would wait until its time-out.
            told = f"The service '{letter.source}' has replied, perhaps with success. {cause}"
            [outcome] = self._engine.execute_all([FailJob(job_id, Outcome.UNKNOWN, told)])
            job_id = None if isinstance(outcome, NotFound) else job_id
        row = broker_letters.LetterRow(
            digest=_digest(
                letter.kind, letter.source, letter.reference, letter.body[: MAX_BYTES + 1]
            ),
            kind=letter.kind,
            source=letter.source,
            reference=letter.reference.encode(),
            case_id=split_attempt_id(job_id)[0] if job_id else None,
            excerpt=storable(letter.body[:_EXCERPT_LENGTH].decode(errors="replace")),
            body=letter.body[: MAX_BYTES + 1],
            cause=cause,
            at=self._engine.clock.now(),
        )
        database = self._engine.database
        with database.write() as connection:
            broker_letters.keep(connection, database.dialect, row)
        log.warning("A message from '%s' is kept as a dead letter.", letter.source)
        return cause


def _check_size(letter: Letter, most: int) -> None:
    if len(letter.body) > most:
        raise Invalid(f"The body is larger than {most:,} bytes.")


def _digest(*parts: str | bytes) -> str:
    as_bytes = [each if isinstance(each, bytes) else each.encode() for each in parts]
    return hashlib.sha256(msgspec.msgpack.encode(as_bytes)).hexdigest()
