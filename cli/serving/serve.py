"""amends serve"""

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


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0: every address.")
@server.port_option
@handlers_option
@threads_option
def command(host: str, port: int, modules: tuple[str, ...], threads: int) -> None:
    start_logging()
    handlers = load_handlers(modules)
    address = server.free_address(host, port)
    with open_engine(create=True) as engine:
        engine.writer.watchers += (log_incidents,)
        app = create_app(engine)
        lines = [f"Amends is serving {address.url} on {describe(engine.database)}"]
        if handlers:
            lines.append(f"Topics: {', '.join(sorted(handlers))}")
        if setup := make_setup_link(engine):
            site = (engine.settings.public_url or address.url).rstrip("/")
            lines.append(f"Create the first admin at this one-time link: {site}{setup}")
        background = Background(engine, handlers, threads=threads)
        server.serve(app, background, address, lambda: say("\n".join(lines)))
