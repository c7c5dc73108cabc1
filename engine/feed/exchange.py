"""A webhook whose address is a broker: its events go to a topic exchange, by their types."""

from collections.abc import Callable
from concurrent.futures import Future

import msgspec

from amends.engine.broker.publisher import Publisher, Unconfirmed
from amends.engine.engine import Engine
from amends.engine.feed.endpoint import CONTENT_TYPE, Failure
from amends.engine.settings.receivers import length_of


class _Typed(msgspec.Struct):
    type: str


class Exchange:
    def __init__(self, engine: Engine, name: str, on_ready: Callable[[], None]) -> None:
        webhook = engine.settings.webhooks[name]
        self._publisher = Publisher(
            engine,
            f"webhooks.{name}",
            webhook,
            on_ready,
            exchange=webhook.exchange or "",
            owns_exchange=True,
            seconds=length_of(webhook.timeout).total_seconds(),
        )

    @property
    def is_ready(self) -> bool:
        return self._publisher.is_ready

    def open(self) -> None:
        self._publisher.start()

    def close(self) -> None:
        self._publisher.stop()

    def post(self, event_id: str, body: bytes) -> Failure | None:
        """Not mandatory: subscribers bind to the types that they want, and some have none."""
        confirmed: Future[Unconfirmed | None] = Future()
        kind = msgspec.json.decode(body, type=_Typed).type
        self._publisher.publish(
            kind,
            body,
            confirmed.set_result,
            mandatory=False,
            message_id=event_id,
            type=kind,
            content_type=CONTENT_TYPE,
        )
        return Failure(flaw.cause) if (flaw := confirmed.result()) else None
