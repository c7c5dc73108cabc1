"""`--processes N`: granian starts N processes, and each of them is a whole node."""

import logging
import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer

from amends.cli.serving.logs import start_logging
from amends.cli.support.environment import named_url
from amends.cli.support.errors import in_plain_words
from amends.cli.support.imports import import_for_good

_CANNOT_RUN = 78
"""A node's exit code for a fault that its replacement would meet too. It is EX_CONFIG."""
_LOOK_SECONDS = 0.1

processes_option = click.option(
    "--processes",
    default=1,
    show_default=True,
    type=click.IntRange(1, 64),
    help="How many nodes to run, each in a process of its own. More than one need PostgreSQL.",
)
log = logging.getLogger("amends.cli")


@dataclass(frozen=True)
class Place:
    """A node's place under the command. Its replacement takes the same."""

    number: int
    folder: Path
    """All the nodes share it."""
    ready: Callable[[Sequence[str]], None]
    """To be called with the node's topics, once a signal would stop it cleanly."""


def require_postgres() -> None:
    if named_url().startswith("sqlite"):
        raise click.ClickException(
            "--processes needs PostgreSQL. SQLite lets one process write at a time, and cannot "
            "tell the others of new work. Move the data with: amends db move URL"
        )


def run_nodes(
    count: int, node: Callable[[Place], None], announce: Callable[[Sequence[str]], None]
) -> None:
    """Until SIGTERM or Ctrl-C. `node` is pickled, and `announce` is called once all are ready."""
    reports, report = multiprocessing.Pipe(duplex=False)
    # Python would start each process with the current folder first on its path, where a
    # stray file could stand in for a library.
    safe_path = os.environ.get("PYTHONSAFEPATH", "")
    os.environ["PYTHONSAFEPATH"] = "1"
    with TemporaryDirectory(prefix="amends-") as folder, reports, report:
        target = partial(_run_node, node, Path(folder), report, safe_path)
        _Supervisor(count, reports, announce).serve(spawn_target=target)


def _run_node(
    node: Callable[[Place], None],
    folder: Path,
    report: "Connection[Any, Any]",
    safe_path: str,
    number: int,
    *_for_granians_own_workers: object,
) -> None:
    os.environ["PYTHONSAFEPATH"] = safe_path
    import_for_good(__name__)
    start_logging()
    threading.Thread(target=_stop_if_orphaned, args=(folder,), daemon=True).start()
    try:
        with in_plain_words():
            node(Place(number, folder, lambda topics: report.send((number, topics))))
    except KeyboardInterrupt:
        pass  # It had not begun to work.
    except click.ClickException as error:
        error.show()
        sys.exit(_CANNOT_RUN)
    except Exception:
        log.exception("Node %d has failed.", number)
        sys.exit(_CANNOT_RUN)


def _stop_if_orphaned(folder: Path) -> None:
    """Otherwise a command that is killed would leave its nodes running, and the port taken."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    shutil.rmtree(folder, ignore_errors=True)
    os.kill(os.getpid(), signal.SIGTERM)


class _Supervisor(MPServer):
    """It overrides private methods. tests/cli/test_granian.py fails if they change."""

    def __init__(
        self,
        count: int,
        reports: "Connection[Any, Any]",
        announce: Callable[[Sequence[str]], None],
    ) -> None:
        super().__init__(
            "amends",
            interface=Interfaces.WSGI,
            workers=count,
            blocking_threads=1,
            websockets=False,
            log_level=LogLevels.error,
            log_dictconfig={"loggers": {}},  # Its lines go to our log, in our format.
        )
        self._reports, self._announce = reports, announce
        self._awaited = set(range(1, count + 1))

    def _init_shared_socket(self) -> None:
        """It holds no port: a node that serves binds its own socket, with SO_REUSEPORT."""
        self._sso = None

    def _serve_loop(self, spawn_target: Any, target_loader: Any) -> None:
        """Granian's own loop ends all nodes if one dies twice, as a bad job can make it do.

        Like a single node, this stops on SIGHUP too.
        """
        while not (self.interrupt_signal or self.reload_signal):
            self._hear_reports()
            if self.interrupt_children:
                if self.wrks[self.interrupt_children[0]].inner.exitcode == _CANNOT_RUN:
                    return
                dead = [self.interrupt_children.pop(0)]
                self._respawn_workers(dead, spawn_target, target_loader)
            self.main_loop_interrupt.wait(_LOOK_SECONDS)
            self.main_loop_interrupt.clear()

    def _hear_reports(self) -> None:
        while self._reports.poll():
            number, topics = self._reports.recv()
            if self._awaited == {number}:
                self._announce(topics)
            self._awaited.discard(number)

    def _stop_workers(self) -> None:
        """Granian exits with 1 if `interrupt_children` is left with any: those that failed."""
        nodes = [each.inner for each in self.wrks]
        super()._stop_workers()  # type: ignore[no-untyped-call]
        while any(each.exitcode is None for each in nodes):  # Granian's watcher is reading it.
            time.sleep(0.01)
        self.interrupt_children = [n for n, each in enumerate(nodes) if each.exitcode > 0]
