"""amends serve"""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from amends.cli.serving import server
from amends.cli.serving.handlers import handlers_option, load_handlers, threads_option
from amends.cli.serving.logs import start_logging
from amends.cli.support.environment import describe, open_engine
from amends.cli.support.output import say
from amends.engine.background import Background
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
    reload: bool,
    models: tuple[Path, ...],
) -> None:
    if models and not reload:
        raise click.UsageError("--models goes with --reload. Otherwise use: amends deploy PATH")
    start_logging()
    address = server.free_address(host, port)
    if reload:
        from amends.cli.serving.reloading import Reloader

        reloader = Reloader(modules, models, address.port)
        reloader.run(lambda: _serve(address, modules, threads, reloader))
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
        lines = [f"Amends is serving {address.url} on {describe(engine.database)}"]
        if handlers:
            lines.append(f"Topics: {', '.join(sorted(handlers))}")
        if setup := make_setup_link(engine):
            site = (engine.settings.public_url or address.url).rstrip("/")
            lines.append(f"Create the first admin at this one-time link: {site}{setup}")

        def ready() -> None:
            say("\n".join(lines))
            follow()

        server.serve(app, Background(engine, handlers, threads=threads), address, ready)
