"""The HTTP server. It runs in this process, so killing the process leaves nothing behind."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

import click
from flask import Flask
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server.mt import MTServer

from amends.cli.serving.handlers import wait_for_signal
from amends.engine.background import Background
from amends.engine.operations.long_polls import MAX_HELD, JobPolls

DRAIN_SECONDS = 30
_REQUEST_THREADS = MAX_HELD + 112
"""The upper limit. Each long poll occupies a thread, and idle threads end."""

port_option = click.option(
    "--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0: any."
)
log = logging.getLogger("amends.cli")


@dataclass(frozen=True)
class Address:
    ip: str
    port: int

    @property
    def reachable_ip(self) -> str:
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.ip, self.ip)

    @property
    def url(self) -> str:
        ip = self.reachable_ip
        return f"http://{f'[{ip}]' if ip_address(ip).version == 6 else ip}:{self.port}"


def free_address(host: str, port: int) -> Address:
    """Checks that the port is free, since granian would silently share it with another granian."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        with socket.create_server(address[:2], family=family) as probe:
            return Address(*probe.getsockname()[:2])
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else error
        raise click.ClickException(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another address or --port."
        ) from None


def serve(app: Flask, background: Background, address: Address, ready: Callable[[], None]) -> None:
    """Serves until SIGTERM or Ctrl-C, and then lets running requests and jobs finish."""
    server = _Server(background, app.extensions["amends.polls"], address)
    waiter = threading.Thread(target=_when_listening, args=(address, ready), daemon=True)
    server.on_startup(waiter.start)
    server.serve(target_loader=lambda: app, wrap_loader=False)


def _when_listening(address: Address, ready: Callable[[], None]) -> None:
    while True:
        with suppress(OSError):
            socket.create_connection((address.reachable_ip, address.port), timeout=1).close()
            break
        time.sleep(0.01)
    ready()


class _Server(MTServer):
    """Granian has no public way to serve WSGI from a thread, or to limit how long a stop takes.

    So this overrides private methods. tests/cli/test_granian.py fails if they change.
    """

    def __init__(self, background: Background, polls: JobPolls, address: Address) -> None:
        super().__init__(
            "amends",
            address.ip,
            address.port,
            interface=Interfaces.WSGI,
            http=HTTPModes.http1,
            websockets=False,
            blocking_threads=_REQUEST_THREADS,
            log_level=LogLevels.warning,
            log_dictconfig={"loggers": {}},  # Its lines go to our log, in our format.
        )
        self._background, self._polls = background, polls
        self.on_startup(background.start)

    def _check_gil(self) -> None:
        """Granian's threaded server refuses the GIL, which is harmless with only one worker."""

    def _serve_loop(self, *_arguments: object, **_options: object) -> None:
        """Stops on any signal that granian handles, even SIGHUP, where it would reload."""
        wait_for_signal(self.main_loop_interrupt)

    def _stop_workers(self) -> None:
        (worker,) = self.wrks
        log.info("Stopping: running requests and jobs may finish.")
        deadline = time.monotonic() + DRAIN_SECONDS
        self._polls.close()
        worker.terminate()  # type: ignore[no-untyped-call]
        self._background.stop()
        worker.inner.join(max(deadline - time.monotonic(), 1))
        if worker.inner.is_alive():
            log.error("Requests are still open after %s seconds, and are cut off.", DRAIN_SECONDS)
            os._exit(1)
