"""amends worker"""

import signal
import threading

import click

from amends.cli.background import handlers_option, load_handlers, start_logging, threads_option
from amends.cli.environment import describe, open_engine
from amends.cli.output import say
from amends.engine.background import Background


@click.command()
@handlers_option
@threads_option
def command(modules: tuple[str, ...], threads: int) -> None:
    start_logging()
    handlers, stop = load_handlers(modules), threading.Event()
    with open_engine(create=True) as engine:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stop.set())
        with Background(engine, handlers, threads=threads):
            say(f"Amends is working on {describe(engine.database)}")
            say(f"Topics: {', '.join(sorted(handlers)) or 'none'}")
            stop.wait()
