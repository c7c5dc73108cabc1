"""amends worker"""

import signal
import threading

import click

from amends.cli.serving.handlers import (
    handlers_option,
    load_handlers,
    threads_option,
    wait_for_signal,
)
from amends.cli.serving.logs import start_logging
from amends.cli.support.environment import describe, open_engine
from amends.cli.support.output import printable, say
from amends.client import ApiError, Handler
from amends.engine.background import Background
from amends.engine.telemetry.logs import log_incidents


@click.command()
@handlers_option
@threads_option
@click.option("--url", help="Work for this server over HTTP, with the token in AMENDS_TOKEN.")
def command(modules: tuple[str, ...], threads: int, url: str | None) -> None:
    start_logging()
    handlers, stop = load_handlers(modules), threading.Event()
    if url is not None:
        _work_remotely(url, handlers, threads)
        return
    with open_engine(create=True) as engine:
        engine.writer.watchers += (log_incidents,)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stop.set())
        with Background(engine, handlers, threads=threads):
            say(f"Amends is working on {describe(engine.database)}")
            say(f"Topics: {', '.join(sorted(handlers)) or 'none'}")
            wait_for_signal(stop)


def _work_remotely(url: str, handlers: dict[str, Handler], threads: int) -> None:
    from amends.client import Worker

    try:
        worker = Worker(url, handlers, threads=threads)
        say(f"Amends is working as {worker.name}. Topics: {', '.join(sorted(handlers))}")
        worker.run()
    except (ApiError, TimeoutError, ValueError) as error:
        raise click.ClickException(printable(str(error))) from None
