"""amends demo"""

import os
import sys
import webbrowser
from datetime import UTC, datetime

import click

from amends.cli.serving import demo_cases, server
from amends.cli.serving.logs import start_logging
from amends.cli.support.output import say
from amends.engine.background import Background
from amends.engine.engine import Engine
from amends.engine.testing import VirtualClock
from amends.engine.testing.databases import throwaway_database
from amends.webapp import Demo, create_app


@click.command()
@server.port_option
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(port: int, no_browser: bool) -> None:
    address = server.free_address("127.0.0.1", port)

    def ready() -> None:
        say(f"The demo is at {address.url}\nCtrl-C stops it, and its data is gone.")
        if _has_screen() and not no_browser:
            webbrowser.open(address.url)

    with throwaway_database() as database:
        accounts = demo_cases.populate(database, datetime.now(UTC))
        start_logging()
        clock = VirtualClock(running=True)
        with Engine(database, clock=clock) as engine:
            app = create_app(engine, demo=Demo(clock.advance, accounts))
            server.serve(app, Background(engine, demo_cases.HANDLERS), address, ready)


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    hints = "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, hints))
