"""Messages and signals."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import Literal, NamedTuple

import msgspec

from amends.client.values import decode, encode
from amends.engine.commands import alone
from amends.engine.commands.base import CaseCommand, Command, Variables, find_step
from amends.engine.commands.cases import optional_name
from amends.engine.errors import Conflict, Forbidden, NotFound, Phrase
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Thrown
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import OWN_MESSAGE, Awaiting, ReceiveTask
from amends.engine.runtime.specs.triggers import MessageTrigger
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Values, admit_all, plain
from amends.engine.runtime.work import Subscription
from amends.engine.timing import Place, parse_duration
from amends.engine.transactions.batch import Again, Batch
from amends.engine.transactions.reader import Reader
from amends.models.cases import messages
from amends.models.db.schema import Record
from amends.models.versions import processes, version_cases


class Receipt(NamedTuple):
    outcome: Literal["delivered", "started", "kept", "repeated"]
    case_id: str | None = None


def offer(batch: Batch, token: Token | None, variables: Values, by: str | None) -> bool:
    """Give a step its message or signal. False if it is not waiting for one."""
    if token is None or not isinstance(spec := token.task_spec, Awaiting):
        return False
    can_be_told = isinstance(token.work, Subscription) or isinstance(spec, ReceiveTask)
    if can_be_told and spec.is_listening(token):
        alone.check_at_step(batch, token, variables)
        spec.accept(token, variables, by)
        return True
    return False


class DeliverEvent(CaseCommand[None], frozen=True, tag="deliver"):
    """Give one step the message or signal that it waits for, or let a receive task go on."""

    step: int
    variables: Variables = {}
    by: str | None = None

    def change(self, case: Case, batch: Batch) -> None:
        if not offer(batch, find_step(case, self.step), admit_all(self.variables), self.by):
            raise Conflict(Phrase("The case is no longer waiting for this."))


class StartByMessage(Command[Receipt], frozen=True):
    """Starts a case, although steps may wait for this message."""

    name: str
    key: str | None
    variables: Variables
    by: str | None

    def prepare(self, batch: Batch) -> Callable[[], Receipt]:
        def apply() -> Receipt:
            for start in processes.starts_on(batch.connection, "message", self.name):
                process, variables = batch.version(start.version_id), admit_all(self.variables)
                event = process.elements[start.element]
                case = batch.start(process, [event], self.key, variables, self.by)
                return Receipt("started", case.id)
            raise NotFound(f"Nothing waits for {_describe(self.name, self.key)}.")

        return apply


class SendMessage(Command[Receipt], frozen=True, tag="message"):
    name: str
    key: str | None = None
    variables: Variables = {}
    by: str | None = None
    message_id: str | None = None
    keep: bool = True
    """Whether to keep a message that has a key until a step waits for it, if none does yet."""
    from_case: str | None = None
    to_case: str | None = None
    """If given, only this case may receive the message, and it starts no new case."""

    def prepare(self, batch: Batch) -> Callable[[], Receipt]:
        name, key = checked_name("A message's name", self.name), optional_name("A key", self.key)
        request = optional_name("A message's id", self.message_id)
        request = request and f"message/{name}/{request}"
        variables = admit_all(self.variables)
        takers = messages.listeners(batch.connection, "message", name, key, 2, self.to_case)
        for taker in takers:
            batch.want(taker.case_id)
        if request:
            batch.requests.want(request)

        def apply() -> Receipt:
            if request and (earlier := batch.requests.get(request)):
                return Receipt("repeated", earlier.case_id)
            if _takers_changed(batch, name, key):
                raise Again
            if len(takers) > 1:
                cure = "" if key else " Give it a key."
                raise Conflict(f"Several steps wait for {_describe(name, key)}.{cure}")
            if takers:
                receipt = self._deliver(batch, takers[0], variables)
            else:
                receipt = self._start_or_keep(batch, name, key, variables)
            if request:
                batch.remember_request(request, receipt.case_id)
            return receipt

        return apply

    def _deliver(self, batch: Batch, taker: Record, variables: Values) -> Receipt:
        with batch.changing(taker.case_id) as case:
            if not offer(batch, case.token(taker.step), variables, self.by):
                raise Again
        return Receipt("delivered", case.id)

    def _start_or_keep(
        self, batch: Batch, name: str, key: str | None, variables: Values
    ) -> Receipt:
        for start in () if self.to_case else processes.starts_on(batch.connection, "message", name):
            process = batch.version(start.version_id)
            try:
                case = batch.start(
                    process, [process.elements[start.element]], key, variables, self.by
                )
            except Conflict:
                # The case that holds the key may yet come to wait for this message.
                if name not in process.awaited_messages or not self.keep:
                    raise
            else:
                return Receipt("started", case.id)
        if key is None or not self.keep:
            raise NotFound(f"Nothing waits for {_describe(name, key)}.")
        _check_may_keep(batch, name)
        alone.check_for_later(batch, partial(awaiting, batch, name), variables)
        until = parse_duration(batch.settings.keep_messages).after(batch.now, Place())
        content = encode(plain(variables))
        batch.rows[messages.KEEP].append(
            messages.MessageRow(
                name, key, content, batch.now, self.by, "kept", until, self.from_case
            )
        )
        return Receipt("kept")


def _check_may_keep(batch: Batch, name: str) -> None:
    """A kept message goes to whichever case comes to wait for it, so the limits must allow all."""
    if batch.caller.limits.processes is None:
        return
    versions = (batch.version(row.id) for row in processes.current_versions(batch.connection))
    takers = [process.key for process in versions if name in process.awaited_messages]
    if not takers or not all(map(batch.caller.limits.has_process, takers)):
        raise Forbidden(
            f"Nothing waits for the message '{name}'. This token may have it kept only if "
            "its own processes, and no others, can receive it."
        )


def awaiting(batch: Reader, message: str) -> Iterator[Element]:
    """The elements that can wait for this message, in any version that is current or has cases."""
    for row in processes.current_versions(batch.connection):
        for version_id in {row.id, *version_cases.counts(batch.connection, row.process_key)}:
            for element in batch.version(version_id).elements.values():
                if (
                    isinstance(element, Awaiting)
                    and isinstance(element.trigger, MessageTrigger)
                    and (element.trigger.name.source == message)
                ):
                    yield element


def _takers_changed(batch: Batch, name: str, key: str | None) -> bool:
    """Whether earlier commands of this batch have made the stored subscriptions stale."""
    return any(
        isinstance(work := token.work, Subscription)
        and (work.kind, work.name) == ("message", name)
        and key in (None, work.key)
        for case in batch.cases.values()
        for token in case.touched.values()
    )


def _describe(name: str, key: str | None) -> str:
    return f"the message '{name}'" + (f" with the key {key}" if key else "")


class RedirectMessage(Command[Receipt], frozen=True):
    """Send a kept, expired or refused message again, under a corrected key."""

    message: int
    key: str
    by: str | None = None

    def prepare(self, batch: Batch) -> Callable[[], Receipt]:
        batch.caller.limits.check_all_processes()
        row = messages.lock_message(batch.connection, self.message)
        if row is None:
            raise NotFound(Phrase("This message has found its case in the meantime."))
        key = checked_name("A key", self.key)
        message = SendMessage(row.name, key, decode(row.variables), self.by, from_case=row.sender)
        send = message.prepare(batch)

        def apply() -> Receipt:
            if messages.ById(row.id) in batch.rows[messages.REMOVE]:
                raise Again
            receipt = send()
            batch.rows[messages.REMOVE].append(messages.ById(row.id))
            return receipt

        return apply


class StartAtEvent(Command[None], frozen=True, tag="start"):
    version_id: int
    element: str
    variables: Variables = {}
    by: str | None = None
    key: str | None = None

    def prepare(self, batch: Batch) -> Callable[[], None]:
        def apply() -> None:
            process = batch.version(self.version_id)
            starts = [process.elements[self.element]]
            batch.start(process, starts, self.key, admit_all(self.variables), self.by)

        return apply


class SendSignal(Command[int], frozen=True, tag="signal"):
    """Returns the number of listeners. Each gets a follow-up, so no commit locks them all."""

    name: str
    variables: Variables = {}
    by: str | None = None
    from_case: str | None = None
    """The case that threw the signal. It is skipped, as its own listeners have heard it."""
    key: str | None = None
    """The business key for the cases that the signal starts."""

    def prepare(self, batch: Batch) -> Callable[[], int]:
        batch.caller.limits.check_all_processes()
        name, variables = (
            checked_name("A signal's name", self.name),
            plain(admit_all(self.variables)),
        )

        def apply() -> int:
            listeners = messages.listeners(batch.connection, "signal", name)
            alone.check_for_later(batch, partial(_elements_of, batch, listeners), variables)
            follow_ups = [
                _follow_up(row.case_id, DeliverEvent(row.case_id, row.step, variables, self.by))
                for row in listeners
                if row.case_id != self.from_case
            ] + [
                _follow_up(
                    None, StartAtEvent(row.version_id, row.element, variables, self.by, self.key)
                )
                for row in processes.starts_on(batch.connection, "signal", name)
            ]
            batch.rows[messages.ADD_FOLLOW_UPS].extend(follow_ups)
            return len(follow_ups)

        return apply


def _elements_of(batch: Batch, listeners: Sequence[Record]) -> set[Element]:
    return {batch.version(row.version_id).elements[row.element] for row in listeners}


FollowUp = DeliverEvent | SendMessage | SendSignal | StartAtEvent
read_follow_up: Callable[[bytes], FollowUp] = msgspec.json.Decoder(
    FollowUp, float_hook=Decimal
).decode


def follow_up_for(thrown: Thrown) -> messages.FollowUpRow:
    if thrown.kind == "signal":
        signal = SendSignal(thrown.name, thrown.variables, from_case=thrown.case_id, key=thrown.key)
        return _follow_up(None, signal, thrown.case_id)
    message = SendMessage(
        thrown.name,
        thrown.key,
        thrown.variables,
        from_case=thrown.case_id,
        to_case=thrown.case_id if thrown.kind == OWN_MESSAGE else None,
    )
    return _follow_up(None, message, thrown.case_id)


def _follow_up(
    taker: str | None, command: FollowUp, sender: str | None = None
) -> messages.FollowUpRow:
    return messages.FollowUpRow(taker, encode(command), sender)
