"""Commands that an application commits in a transaction of its own, as follow-ups.

Each is checked when it is promised. What is refused only after the commit is listed for the leads.
"""

import logging
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec

from amends.client.values import encode
from amends.engine.actors import Actor
from amends.engine.commands.answers import CompleteJob
from amends.engine.commands.base import Command, Variables
from amends.engine.commands.callers import on_behalf_of
from amends.engine.commands.cases import StartCase, Started
from amends.engine.commands.events import Receipt, RedirectMessage, SendMessage
from amends.engine.commands.tasks import CompleteTask
from amends.engine.errors import Conflict, NotFound, Phrase, Rejected
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.seen import Seen
from amends.engine.transactions.batch import Again, Batch
from amends.models.cases import messages
from amends.models.feed import alerts

log = logging.getLogger("amends.engine")


class Promise(Command[None], frozen=True):
    """Its fields are stored, so a later release must still read them."""

    name: str
    """Of the process, or of the message."""
    key: str | None
    variables: Variables
    by: Actor
    at: datetime

    def prepare(self, batch: Batch) -> Callable[[], None]:
        action: Callable[[], object] | Rejected
        try:
            action = self.keep(batch)
        except Rejected as rejection:
            action = rejection

        def apply() -> None:
            try:
                if isinstance(action, Rejected):
                    raise action
                action()
            except Rejected as rejection:
                self._list_as_refused(batch, rejection)

        return apply

    def keep(self, batch: Batch) -> Callable[[], object]:
        """As `prepare`, and a rejection reaches the caller."""
        raise NotImplementedError

    def _list_as_refused(self, batch: Batch, rejection: Rejected) -> None:
        kind = str(self.__struct_config__.tag).removeprefix("promised_")
        log.warning("A %s that an application has committed is refused: see the messages.", kind)
        row = messages.RefusedPromise(
            name=self.name,
            key=self.key,
            variables=encode(self.variables),
            sent_at=batch.now,
            sent_by=self.by.name,
            refusal=str(rejection),
            sender=self.case_id if isinstance(self, PromisedCompletion) else None,
            kind=kind,
            command=encode(self) if isinstance(self, PromisedStart) else None,
        )
        batch.rows[messages.LIST_REFUSED].append(row)
        for name, alert in batch.settings.alerts.items():
            # A message belongs to no process, so every team that wants refusals hears of it.
            is_theirs = kind == "message" or not alert.processes or self.name in alert.processes
            if "refusals" in alert.about and is_theirs:
                team = f"alert:{name}"
                notice = alerts.NoticeRow(team, team, "refusals", batch.now, topic=self.name)
                batch.rows[alerts.NOTE].append(notice)


class PromisedStart(Promise, frozen=True, tag="promised_start"):
    case_id: str
    request_id: str | None
    version: int | None

    def keep(self, batch: Batch) -> Callable[[], Receipt]:
        ids = self.request_id, self.version, self.case_id
        command = StartCase(self.name, self.key, self.variables, self.by.name, *ids)
        start: Callable[[], Started] = on_behalf_of(self.by, command).prepare(batch)

        def apply() -> Receipt:
            if not (started := start()).is_new:  # The caller holds an id that names no case.
                raise Conflict(
                    Phrase("Its request id has started the case %(case)s.", case=started.case_id)
                )
            batch.holds.note_start(self.case_id, self.at, None)
            return Receipt("started", self.case_id)

        return apply


class PromisedMessage(Promise, frozen=True, tag="promised_message"):
    message_id: str | None

    def keep(self, batch: Batch) -> Callable[[], None]:
        command = SendMessage(self.name, self.key, self.variables, self.by.name, self.message_id)
        send = on_behalf_of(self.by, command).prepare(batch)

        def apply() -> None:
            if (receipt := send()).outcome == "started" and receipt.case_id:
                batch.holds.note_start(receipt.case_id, self.at, None)

        return apply


class PromisedCompletion(Promise, frozen=True, tag="promised_task"):
    case_id: str
    step: int
    seen: Seen

    def keep(self, batch: Batch) -> Callable[[], None]:
        command = CompleteTask(self.case_id, self.step, self.variables, self.by, self.seen)
        return on_behalf_of(self.by, command).prepare(batch)


class CommittedAnswer(Command[bool], frozen=True, tag="answer"):
    """A handler's success, which it has committed together with its own writes."""

    job_id: str
    variables: Variables

    def prepare(self, batch: Batch) -> Callable[[], bool]:
        try:
            return CompleteJob(self.job_id, self.variables).prepare(batch)
        except Rejected:
            return lambda: False


class SendAgain(RedirectMessage, frozen=True):
    """Sends a message again under a corrected key, or a start that was refused after its commit."""

    def prepare(self, batch: Batch) -> Callable[[], Receipt]:
        batch.caller.limits.check_all_processes()
        row = messages.lock_message(batch.connection, self.message)
        if row is None or row.kind not in ("start", "task"):
            return super().prepare(batch)
        if row.kind == "task":
            raise Conflict(Phrase("A task's completion cannot be sent again."))
        key = checked_name("A key", self.key)
        promise = msgspec.json.Decoder(PromisedStart, float_hook=Decimal).decode(row.command)
        # As the lead, so that four eyes hold, and the history says who chose the key.
        by = msgspec.structs.replace(batch.caller, name=self.by or promise.by.name)
        start: Callable[[], Any] = msgspec.structs.replace(promise, key=key, by=by).keep(batch)

        def apply() -> Receipt:
            if row.id in batch.arrivals.taken:
                raise Again
            receipt: Receipt = start()
            batch.arrivals.take(row.id)
            return receipt

        return apply


class DismissMessage(Command[None], frozen=True):
    """Deletes a message that has found no case, or what was refused after its commit."""

    message: int

    def prepare(self, batch: Batch) -> Callable[[], None]:
        batch.caller.limits.check_all_processes()
        if messages.lock_message(batch.connection, self.message) is None:
            raise NotFound(Phrase("This message is no longer listed."))

        def apply() -> None:
            if self.message in batch.arrivals.taken:
                raise Again
            batch.arrivals.take(self.message)

        return apply
