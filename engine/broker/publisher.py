"""Publishes persistent messages, and says of each whether the broker has taken it."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import pika
from pika.channel import Channel
from pika.exceptions import ChannelClosedByBroker
from pika.spec import Basic

from amends.engine.broker.link import Link, Request, cause_of, log
from amends.engine.engine import Engine
from amends.engine.settings.brokers import Peer

_ACCESS_REFUSED = 403
_LOOK_SECONDS = 0.5


class Unconfirmed(NamedTuple):
    cause: str
    may_have_arrived: bool


Then = Callable[[Unconfirmed | None], None]
"""Called once, on the connection's thread, with None if the broker has confirmed."""


@dataclass(slots=True)
class _Pending:
    then: Then | None
    """None once its time is up."""
    correlation_id: str | bytes | None
    deadline: float
    is_returned: bool = False

    def tell(self, outcome: Unconfirmed | None) -> None:
        then, self.then = self.then, None
        if then is not None:
            then(outcome)


class Publisher(Link):
    def __init__(
        self,
        engine: Engine,
        name: str,
        peer: Peer,
        on_ready: Callable[[], None],
        *,
        exchange: str,
        owns_exchange: bool,
        seconds: float,
    ) -> None:
        """An exchange that it owns, it declares. `seconds` is how long a confirm may take."""
        super().__init__(engine, name, peer, on_ready)
        self._exchange, self._owns_exchange, self._seconds = exchange, owns_exchange, seconds
        self._pending: dict[int, _Pending] = {}
        """By the number that the broker confirms: a channel counts its messages from 1."""
        self._count = 0

    def publish(
        self, routing_key: str, body: bytes, then: Then, *, mandatory: bool, **properties: Any
    ) -> None:
        """From any thread. A mandatory message needs a `correlation_id` of its own."""
        stated = pika.BasicProperties(delivery_mode=pika.DeliveryMode.Persistent, **properties)

        def send() -> None:
            if not (self.is_ready and self._channel and self._channel.is_open):
                then(Unconfirmed("There is no connection to the broker.", False))
                return
            self._count += 1
            deadline = time.monotonic() + self._seconds
            self._pending[self._count] = _Pending(then, stated.correlation_id, deadline)
            self._channel.basic_publish(self._exchange, routing_key, body, stated, mandatory)

        self._soon(send)

    def start(self) -> None:
        super().start()
        self._soon(self._expire)

    def _watch(self, connection: pika.SelectConnection) -> None:
        def blocked(_connection: Any, frame: Any) -> None:
            log.warning("RabbitMQ takes no messages from '%s': %s", self.name, frame.method.reason)
            self._set_ready(False)

        connection.add_on_connection_blocked_callback(blocked)
        connection.add_on_connection_unblocked_callback(
            lambda *_: self._set_ready(self._channel is not None)
        )

    def _requests(self, channel: Channel) -> Iterator[Request]:
        self._count = 0
        channel.add_on_return_callback(self._returned)
        if self._exchange:
            yield lambda done: channel.exchange_declare(
                self._exchange, "topic", not self._owns_exchange, durable=True, callback=done
            )
        yield lambda done: channel.confirm_delivery(self._confirmed, done)

    def _returned(self, _channel: Any, _method: Any, properties: Any, _body: bytes) -> None:
        """The broker returns an unroutable message, and then confirms it."""
        for each in self._pending.values():
            each.is_returned |= each.correlation_id == properties.correlation_id

    def _confirmed(self, frame: Any) -> None:
        method, last = frame.method, frame.method.delivery_tag
        numbers = list(takewhile(last.__ge__, self._pending)) if method.multiple else [last]
        for pending in filter(None, (self._pending.pop(number, None) for number in numbers)):
            if pending.is_returned:
                pending.tell(Unconfirmed("The broker has no queue for it.", False))
            elif isinstance(method, Basic.Nack):
                # An exchange can route to several queues, of which only one may have refused.
                pending.tell(Unconfirmed("A queue has refused it.", bool(self._exchange)))
            else:
                pending.tell(None)

    def _expire(self) -> None:
        now, cause = time.monotonic(), f"The broker did not confirm it within {self._seconds:g} s."
        for pending in takewhile(lambda each: each.deadline < now, self._pending.values()):
            pending.tell(Unconfirmed(cause, True))
        self._loop.call_later(_LOOK_SECONDS, self._expire)

    def _lost(self, error: BaseException) -> None:
        """A broker that closes the channel over a message does not say over which."""
        pending, self._pending = self._pending, {}
        are_refused = isinstance(error, ChannelClosedByBroker) and (
            len(pending) == 1
            or (error.reply_code == _ACCESS_REFUSED and len(pending) == self._count)
        )
        what = "The broker has refused it" if are_refused else "Its confirm was lost"
        for each in pending.values():
            each.tell(Unconfirmed(f"{what}: {cause_of(error)}", not are_refused))
