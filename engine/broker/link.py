"""One connection with one channel, on a thread of its own, that is opened again when it breaks."""

import logging
import ssl
import threading
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

import pika
from pika.adapters.select_connection import IOLoop
from pika.channel import Channel

from amends.client.connection import pauses
from amends.engine.engine import Engine
from amends.engine.settings.brokers import Peer
from amends.engine.settings.receivers import from_environment

log = logging.getLogger("amends.broker")
# It logs each failed try at length. `Link` says once what is wrong.
logging.getLogger("pika").setLevel(logging.CRITICAL)

_HEARTBEAT_SECONDS = 10
_CLOSING_SECONDS = 2

Request = Callable[[Callable[[Any], None]], object]
"""Asks the broker for something, given what to call once it has agreed."""


class Link:
    """Pika is not safe for threads, so others reach the channel only through `_soon`."""

    def __init__(self, engine: Engine, name: str, peer: Peer, on_ready: Callable[[], None]) -> None:
        """Raises Invalid if the password is missing."""
        self.name, self.is_needed = name, peer.readiness
        self.is_ready, self.connections = False, 0
        self._engine, self._on_ready = engine, on_ready
        self._parameters = _parameters(name, peer)
        self._channel: Channel | None = None
        self._fault: str | None = None
        self._pauses, self._is_stopping = pauses(), False
        self._thread = threading.Thread(target=self._run, name="amends-broker", daemon=True)

    def start(self) -> None:
        self._loop = IOLoop()
        self._soon(self._connect)
        self._engine.broker_links += (self,)
        self._thread.start()

    def stop(self) -> None:
        engine = self._engine
        engine.broker_links = tuple(each for each in engine.broker_links if each is not self)
        if self._thread.is_alive():
            self._soon(self._stop)
            self._thread.join()

    def _requests(self, channel: Channel) -> Iterator[Request]:
        """What makes a new channel ready, in order."""
        raise NotImplementedError

    def _watch(self, connection: pika.SelectConnection) -> None:
        """A connection has opened."""

    def _lost(self, error: BaseException) -> None:
        """The channel is gone."""

    def _soon(self, call: Callable[[], None]) -> None:
        self._loop.add_callback_threadsafe(call)

    def _run(self) -> None:
        self._loop.start()
        self._loop.close()

    def _connect(self) -> None:
        self._connection = pika.SelectConnection(
            self._parameters, self._opened, self._closed, self._closed, custom_ioloop=self._loop
        )

    def _opened(self, connection: Any) -> None:
        self._watch(connection)
        channel = self._channel = connection.channel(on_open_callback=self._prepare)
        channel.add_on_close_callback(lambda _channel, error: self._give_up(error))

    def _prepare(self, channel: Channel) -> None:
        requests = self._requests(channel)

        def go_on(_answer: Any = None) -> None:
            if (request := next(requests, None)) is not None:
                request(go_on)
                return
            log.info("The connection '%s' to RabbitMQ is open.", self.name)
            self._fault, self._pauses = None, pauses()
            self.connections += 1
            self._set_ready(True)

        go_on()

    def _set_ready(self, is_ready: bool) -> None:
        self.is_ready = is_ready
        if is_ready:
            self._on_ready()

    def _give_up(self, error: BaseException) -> None:
        """Starting anew with the whole connection is the one way to recover from anything."""
        if self._channel is not None:
            self._channel, self.is_ready = None, False
            self._complain(error)
            self._lost(error)
        if self._connection.is_open:
            self._connection.close()

    def _closed(self, _connection: Any, error: BaseException) -> None:
        if self._channel is not None or not isinstance(error, _CLOSED_BY_US):
            self._complain(error)
        self._give_up(error)
        if self._is_stopping:
            self._loop.stop()
        else:
            self._loop.call_later(next(self._pauses), self._connect)

    def _complain(self, error: BaseException) -> None:
        if not self._is_stopping and self._fault != (fault := cause_of(error)):
            self._fault = fault
            log.warning("The connection '%s' to RabbitMQ is down: %s", self.name, fault)

    def _stop(self) -> None:
        self._is_stopping = True
        if self._connection.is_closed:
            self._loop.stop()
            return
        # A broker that is short of memory does not answer.
        self._loop.call_later(_CLOSING_SECONDS, self._loop.stop)
        if not self._connection.is_closing:
            self._connection.close()


_CLOSED_BY_US = pika.exceptions.ConnectionClosedByClient


def cause_of(error: BaseException) -> str:
    return f"{getattr(error, 'reply_text', None) or repr(error):.300}"


def _parameters(name: str, peer: Peer) -> pika.ConnectionParameters:
    parts, is_secure = urlsplit(peer.url), peer.url.startswith("amqps:")
    password = from_environment(peer.password_env or "", f"The connection '{name}' to RabbitMQ")
    return pika.ConnectionParameters(
        host=parts.hostname or "",
        port=parts.port or (5671 if is_secure else 5672),
        virtual_host=unquote(parts.path[1:]) or "/",
        credentials=pika.PlainCredentials(unquote(parts.username or ""), password),
        ssl_options=pika.SSLOptions(ssl.create_default_context(), parts.hostname)
        if is_secure
        else None,
        heartbeat=_HEARTBEAT_SECONDS,
        client_properties={"connection_name": f"amends {name}"},
    )
