"""amends worker"""

import signal
import threading
from collections.abc import Callable, Sequence
from functools import partial

import click

from amends.cli.serving.handlers import (
    handlers_option,
    load_handlers,
    threads_option,
    wait_for_signal,
)
from amends.cli.serving.logs import start_logging
from amends.cli.serving.processes import Place, processes_option, require_postgres, run_nodes
from amends.cli.support.environment import describe, open_database, open_engine
from amends.cli.support.output import printable, say
from amends.client import ApiError, Handler
from amends.engine.background import Background
from amends.engine.telemetry.logs import log_incidents

_Ready = Callable[[str, Sequence[str]], None]
"""It is told where the node works, and its topics."""


@click.command()
@handlers_option
@threads_option
@processes_option
@click.option("--url", help="Work for this server over HTTP, with the token in AMENDS_TOKEN.")
def command(modules: tuple[str, ...], threads: int, processes: int, url: str | None) -> None:
    start_logging()
    if processes == 1:
        _work(modules, threads, url, _announce)
        return
    if url is None:
        require_postgres()
        with open_database(create=True) as database:
            where = f"on {describe(database)}"
    else:
        where = f"in {processes} processes"
    run_nodes(
        processes,
        partial(_work_as_one_of_several, modules, threads, url),
        partial(_announce, where),
    )


def _work_as_one_of_several(
    modules: Sequence[str], threads: int, url: str | None, place: Place
) -> None:
    _work(modules, threads, url, lambda _where, topics: place.ready(topics))


def _work(modules: Sequence[str], threads: int, url: str | None, ready: _Ready) -> None:
    handlers, stop = load_handlers(modules), threading.Event()
    if url is not None:
        _work_remotely(url, handlers, threads, ready)
        return
    with open_engine(create=True) as engine:
        engine.writer.watchers += (log_incidents,)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stop.set())
        with Background(engine, handlers, threads=threads):
            ready(f"on {describe(engine.database)}", sorted(handlers))
            wait_for_signal(stop)


def _work_remotely(url: str, handlers: dict[str, Handler], threads: int, ready: _Ready) -> None:
    from amends.client import Worker

    try:
        worker = Worker(url, handlers, threads=threads)
        ready(f"as {worker.name}", sorted(handlers))
        worker.run()
    except (ApiError, TimeoutError, ValueError) as error:
        raise click.ClickException(printable(str(error))) from None


def _announce(where: str, topics: Sequence[str]) -> None:
    say(f"Amends is working {where}\nTopics: {', '.join(topics) or 'none'}")
