"""What `serve`, `worker` and `demo` share: handlers."""

import sys
import threading
import traceback
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

import click

from amends.client import Handler, handlers_in
from amends.client.signatures import prepare_all
from amends.engine.background.runner import DEFAULT_THREADS

handlers_option = click.option(
    "--handlers",
    "modules",
    metavar="MODULE",
    multiple=True,
    help="A module of @handler functions, installed or in the current folder. May be repeated.",
)
threads_option = click.option(
    "--threads",
    default=DEFAULT_THREADS,
    show_default=True,
    type=click.IntRange(1, 1024),
    help="How many handlers may run at once. Async ones need no thread.",
)


def load_handlers(names: Sequence[str]) -> dict[str, Handler]:
    if names:
        # Last, so that a stray file here cannot stand in for a library.
        sys.path.append(str(Path.cwd()))
    try:
        handlers = handlers_in(*map(_import, names))
        prepare_all(handlers)  # Refuses a wrong signature before anything starts.
    except ValueError as error:
        raise click.ClickException(str(error)) from None
    return handlers


def _import(name: str) -> ModuleType:
    if name.endswith(".py") or not all(map(str.isidentifier, name.split("."))):
        raise click.ClickException(
            f"--handlers takes a module's name, such as billing.services, not {name!r}."
        )
    try:
        module = import_module(name)
    except (Exception, SystemExit) as error:  # With --processes, an exit would look like a crash.
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise click.ClickException(
                f"The module '{name}' is neither installed nor in {Path.cwd()}."
            ) from None
        raise click.ClickException(
            f"The module '{name}' cannot be imported.\n{traceback.format_exc()}"
        ) from None
    if not handlers_in(module):
        raise click.ClickException(
            f"The module '{name}' ({getattr(module, '__file__', None) or 'no file'}) has no "
            'handlers. Mark a function with @handler("its-topic").'
        )
    return module


def wait_for_signal(received: threading.Event) -> None:
    """A wait with no time-out sleeps through a signal that comes just before it begins."""
    while not received.wait(0.5):
        pass
