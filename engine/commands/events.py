"""Messages."""

from collections.abc import Callable, Iterator, Sized
from datetime import datetime
from functools import partial
from typing import Literal, NamedTuple

from amends.client.values import decode, encode
from amends.engine.commands import alone
from amends.engine.commands.base import Command, Variables, find_step
from amends.engine.commands.cases import optional_name
from amends.engine.errors import Conflict, Forbidden, Invalid, NotFound, Phrase
from amends.engine.expressions import ExpressionError
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import Awaiting, ReceiveTask
from amends.engine.runtime.specs.triggers import MessageTrigger, SignalTrigger
from amends.engine.runtime.values import Values, admit_all, plain
from amends.engine.runtime.work import Subscription
from amends.engine.timing import Place, parse_duration
from amends.engine.transactions.arrivals import Stamp, act_on_message
from amends.engine.transactions.batch import Again, Batch
from amends.engine.transactions.reader import Reader
from amends.models.cases import messages
from amends.models.versions import processes, version_cases


class Receipt(NamedTuple):
    outcome: Literal["delivered", "started", "kept", "repeated", "pending"]
    case_id: str | None = None


def _catch_up(batch: Batch, case_id: str, step: int, stamp: Stamp) -> bool:
    with batch.changing(case_id, as_it_is=True) as case:
        batch.arrivals.look_at(case, [step] if case.has_had(step) else [])
        return batch.arrivals.catch_up(case, stamp)


def _offer(
    batch: Batch, case_id: str, step: int, variables: Values, by: str | None, stamp: Stamp
) -> bool:
    """Give a step its message or signal. False if it is not waiting for one."""
    with batch.changing(case_id, as_it_is=True) as case:
        token = find_step(case, step)
        if token is None or not isinstance(spec := token.task_spec, Awaiting):
            return False
        can_be_told = isinstance(token.work, Subscription) or isinstance(spec, ReceiveTask)
        if not (can_be_told and spec.is_listening(token)):
            return False
        alone.check_at_step(batch, token, variables)
        act_on_message(token, stamp)
        spec.accept(token, variables, by)
        case.run()
    return True


class DeliverEvent(Command[None], frozen=True, tag="deliver"):
    """Give one step the message or signal that it waits for, or let a receive task go on."""

    case_id: str
    step: int
    variables: Variables = {}
    by: str | None = None

    def prepare(self, batch: Batch) -> Callable[[], None]:
        batch.want(self.case_id)

        def apply() -> None:
            variables, stamp = admit_all(self.variables), batch.arrivals.now()
            if not _catch_up(batch, self.case_id, self.step, stamp):
                raise Again
            if not _offer(batch, self.case_id, self.step, variables, self.by, stamp):
                raise Conflict(Phrase("The case is no longer waiting for this."))

        return apply


class Route:
    """Finds where a message goes. It is made before the cases are locked, and taken after."""

    def __init__(self, batch: Batch, name: str, key: str | None, only_for: str | None) -> None:
        self._batch, self._name, self._key, self._only_for = batch, name, key, only_for
        self._takers = messages.listeners(batch.connection, "message", name, key, 2, only_for)
        for taker in self._takers:
            batch.want(taker.case_id)
            if key is not None:
                batch.arrivals.want(name, key)

    def key_in(self, variables: Values) -> str | None:
        """For a message without a key, if those who wait for it expect one in its payload."""
        for taker in (each for each in self._takers if each.key is not None):
            element = self._batch.version(taker.version_id).elements[taker.element]
            trigger = getattr(element.activity, "trigger", None)
            if isinstance(trigger, MessageTrigger) and trigger.conversation:
                try:
                    return trigger.conversation.key_in(plain(variables), self._batch.now)
                except ExpressionError as error:
                    raise Invalid(
                        f"The message has no key, and its payload gives none: {error}."
                    ) from None
        return None

    def take(self, variables: Values, by: str | None, stamp: Stamp, *, keep: bool) -> Receipt:
        """It is for the caller to store a message that is to be kept."""
        batch, name, key = self._batch, self._name, self._key
        if _takers_changed(batch, name, key):
            raise Again
        check_one_taker(self._takers, name, key)
        if not self._takers:
            return self._start_or_keep(variables, by, stamp, keep=keep)
        case_id, step = self._takers[0].case_id, self._takers[0].step
        if self._follows_a_kept_one() or not _catch_up(batch, case_id, step, stamp):
            if key is not None and keep:
                return Receipt("kept")
            raise Again
        if not _offer(batch, case_id, step, variables, by, stamp):
            raise Again
        return Receipt("delivered", case_id)

    def _follows_a_kept_one(self) -> bool:
        return any(
            isinstance(row, messages.MessageRow) and (row.name, row.key) == (self._name, self._key)
            for row in self._batch.rows[messages.KEEP]
        )

    def _start_or_keep(
        self, variables: Values, by: str | None, stamp: Stamp, *, keep: bool
    ) -> Receipt:
        batch, name, key = self._batch, self._name, self._key
        starts = () if self._only_for else processes.starts_on(batch.connection, "message", name)
        for start in starts:
            process = batch.version(start.version_id)
            try:
                event = process.elements[start.element]
                case = batch.start(process, [event], key, variables, by, stamp)
            except Conflict:
                # The case that holds the key may yet come to wait for this message.
                if name not in process.awaited_messages or not keep:
                    raise
            else:
                return Receipt("started", case.id)
        if key is None or not keep:
            raise nothing_waits(name, key)
        return Receipt("kept")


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
                stamp = batch.arrivals.now()
                case = batch.start(process, [event], self.key, variables, self.by, stamp)
                return Receipt("started", case.id)
            raise nothing_waits(self.name, self.key)

        return apply


class SendMessage(Command[Receipt], frozen=True):
    name: str
    key: str | None = None
    variables: Variables = {}
    by: str | None = None
    message_id: str | None = None
    keep: bool = True
    """Whether to keep a message that has a key until a step waits for it, if none does yet."""
    from_case: str | None = None

    def checked_names(self) -> tuple[str, str | None, str | None]:
        """The name, the key and the request."""
        name, key = checked_name("A message's name", self.name), optional_name("A key", self.key)
        request = optional_name("A message's id", self.message_id)
        return name, key, request and f"message/{name}/{request}"

    def prepare(self, batch: Batch) -> Callable[[], Receipt]:
        name, key, request = self.checked_names()
        variables = admit_all(self.variables)
        route = Route(batch, name, key, None)
        if key is None and (key := route.key_in(variables)):
            route = Route(batch, name, key, None)
        if request:
            batch.requests.want(request)

        def apply() -> Receipt:
            if request and (earlier := batch.requests.get(request)):
                return Receipt("repeated", earlier.case_id)
            stamp = batch.arrivals.now()
            receipt = route.take(variables, self.by, stamp, keep=self.keep)
            if receipt.outcome == "kept":
                _check_may_keep(batch, name)
                alone.check_for_later(batch, partial(awaiting, batch, name), variables)
                batch.rows[messages.KEEP].append(
                    messages.MessageRow(
                        name,
                        key,
                        encode(plain(variables)),
                        batch.now,
                        self.by,
                        "kept",
                        expiry(batch),
                        self.from_case,
                        stamp.after_signal,
                    )
                )
            if request:
                batch.remember_request(request, receipt.case_id)
            return receipt

        return apply


def expiry(batch: Batch) -> datetime:
    return parse_duration(batch.settings.keep_messages).after(batch.now, Place())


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


def awaiting(
    batch: Reader, name: str, kind: type[MessageTrigger | SignalTrigger] = MessageTrigger
) -> Iterator[Element]:
    """The elements that can wait for this, in any version that is current or has cases."""
    for row in processes.current_versions(batch.connection):
        for version_id in {row.id, *version_cases.counts(batch.connection, row.process_key)}:
            for element in batch.version(version_id).elements.values():
                if (
                    isinstance(element, Awaiting)
                    and isinstance(element.trigger, kind)
                    and (element.trigger.name.source == name)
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


def check_one_taker(takers: Sized, name: str, key: str | None) -> None:
    if len(takers) > 1:
        cure = "" if key else " Give it a key."
        raise Conflict(f"Several steps wait for {_describe(name, key)}.{cure}")


def nothing_waits(name: str, key: str | None) -> NotFound:
    return NotFound(f"Nothing waits for {_describe(name, key)}.")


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
            if row.id in (taken := batch.arrivals.taken):
                raise Again
            taken.add(row.id)  # Or its case could take it as a kept message too.
            try:
                receipt = send()
            finally:
                taken.remove(row.id)
            batch.arrivals.take(row.id)
            return receipt

        return apply
