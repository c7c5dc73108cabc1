"""amends serve"""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from amends.cli.serving import server
from amends.cli.serving.handlers import handlers_option, load_handlers, threads_option
from amends.cli.serving.logs import start_logging
from amends.cli.serving.processes import Place, processes_option, require_postgres, run_nodes
from amends.cli.support.environment import describe, open_engine
from amends.cli.support.output import say
from amends.engine.background import Background
from amends.engine.engine import Engine
from amends.engine.operations.passwords import make_setup_link
from amends.engine.telemetry.logs import log_incidents
from amends.webapp import create_app

if TYPE_CHECKING:
    from amends.cli.serving.reloading import Reloader


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0: every address.")
@server.port_option
@handlers_option
@threads_option
@processes_option
@click.option(
    "--reload",
    is_flag=True,
    help="For development: deploy models as they change, and restart when Python files do.",
)
@click.option(
    "--models",
    metavar="PATH",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="What --reload deploys, if not the current folder. May be repeated.",
)
def command(
    host: str,
    port: int,
    modules: tuple[str, ...],
    threads: int,
    processes: int,
    reload: bool,
    models: tuple[Path, ...],
) -> None:
    if models and not reload:
        raise click.UsageError("--models goes with --reload. Otherwise use: amends deploy PATH")
    if processes > 1 and reload:
        raise click.UsageError("--reload runs one process. Leave out --processes.")
    if processes > 1 and sys.platform != "linux":
        raise click.UsageError("--processes needs Linux, which shares a port among processes.")
    start_logging()
    address = server.free_address(host, port)
    if reload:
        from amends.cli.serving.reloading import Reloader

        reloader = Reloader(modules, models, address.port)
        reloader.run(lambda: _serve(address, modules, threads, reloader))
    elif processes > 1:
        _serve_in_processes(processes, address, modules, threads)
    else:
        _serve(address, modules, threads, None)


def _serve(
    address: server.Address, modules: Sequence[str], threads: int, reloader: "Reloader | None"
) -> None:
    handlers = load_handlers(modules)
    with (
        open_engine(create=True) as engine,
        reloader.following(engine) if reloader else nullcontext(lambda: None) as follow,
    ):
        engine.writer.watchers += (log_incidents,)
        app = create_app(engine)
        announce = _announcement(engine, address)

        def ready() -> None:
            announce(sorted(handlers))
            follow()

        server.serve(app, Background(engine, handlers, threads=threads), address, ready)


def _serve_in_processes(
    count: int, address: server.Address, modules: Sequence[str], threads: int
) -> None:
    require_postgres()
    with open_engine(create=True) as engine:
        announce = _announcement(engine, address)
    run_nodes(count, partial(_serve_as_one_of_several, address, modules, threads), announce)


def _serve_as_one_of_several(
    address: server.Address, modules: Sequence[str], threads: int, place: Place
) -> None:
    handlers = load_handlers(modules)
    with open_engine() as engine:
        engine.writer.watchers += (log_incidents,)
        app, ready = create_app(engine), partial(place.ready, sorted(handlers))
        with app.extensions["amends.metrics"].shared(place.folder, place.number):
            server.serve(app, Background(engine, handlers, threads=threads), address, ready)


def _announcement(engine: Engine, address: server.Address) -> Callable[[Sequence[str]], None]:
    """It is made once for all nodes, since each setup link replaces the one before."""
    database, setup = describe(engine.database), make_setup_link(engine)
    site = (engine.settings.public_url or address.url).rstrip("/")

    def announce(topics: Sequence[str]) -> None:
        lines = [f"Amends is serving {address.url} on {database}"]
        if topics:
            lines.append(f"Topics: {', '.join(topics)}")
        if setup:
            lines.append(f"Create the first admin at this one-time link: {site}{setup}")
        say("\n".join(lines))

    return announce
