"""Takes messages from queues that it declares. What is not acknowledged comes again."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from pika.channel import Channel
from pika.exceptions import ConsumerCancelled

from amends.engine.broker.link import Link, Request
from amends.engine.engine import Engine
from amends.engine.settings.brokers import Peer, QueueType

_PREFETCH = 256
_MOST_DELIVERIES = 1_000_000
"""Without a limit, a quorum queue puts what comes back behind newer messages."""


class Delivery(NamedTuple):
    queue: str
    properties: Any
    body: bytes
    channel: Channel
    tag: int


class Consumer(Link):
    def __init__(
        self,
        engine: Engine,
        name: str,
        peer: Peer,
        on_news: Callable[[], None],
        *,
        queues: Sequence[str],
        queue_type: QueueType,
        in_order: bool,
    ) -> None:
        """With `in_order`, the broker delivers to one node, and to the next when that is gone."""
        super().__init__(engine, name, peer, on_news)
        self._queues, self._on_news = queues, on_news
        self._arguments: dict[str, Any] = {"x-queue-type": queue_type}
        if in_order:
            self._arguments["x-single-active-consumer"] = True
        if queue_type == "quorum":
            self._arguments["x-delivery-limit"] = _MOST_DELIVERIES
        self._arrived: deque[Delivery] = deque()

    def waiting(self) -> list[Delivery]:
        """Oldest first. They stay until they are acknowledged, or their channel is lost."""
        while self._arrived and self._arrived[0].channel is not self._channel:
            self._arrived.popleft()
        return list(self._arrived.copy())

    def acknowledge(self, deliveries: Sequence[Delivery]) -> None:
        """The first few of `waiting`."""
        for _ in deliveries:
            self._arrived.popleft()
        last = deliveries[-1]

        def send() -> None:
            if last.channel.is_open:
                last.channel.basic_ack(last.tag, multiple=True)

        self._soon(send)

    def _requests(self, channel: Channel) -> Iterator[Request]:
        channel.add_on_cancel_callback(lambda _: self._give_up(ConsumerCancelled()))
        yield lambda done: channel.basic_qos(prefetch_count=_PREFETCH, callback=done)
        for queue in self._queues:
            yield partial(self._declare, channel, queue)
            yield partial(self._consume, channel, queue)

    def _declare(self, channel: Channel, queue: str, done: Callable[[Any], None]) -> None:
        channel.queue_declare(queue, durable=True, arguments=self._arguments, callback=done)

    def _consume(self, channel: Channel, queue: str, done: Callable[[Any], None]) -> None:
        def arrive(_channel: Channel, method: Any, properties: Any, body: bytes) -> None:
            self._arrived.append(Delivery(queue, properties, body, channel, method.delivery_tag))
            self._on_news()

        channel.basic_consume(queue, arrive, callback=done)
