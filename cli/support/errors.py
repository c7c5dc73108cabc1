"""Turns what a user can put right into a message and the exit code 1."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from amends.cli.support.output import printable
from amends.engine.errors import Rejected, Unavailable


@contextmanager
def in_plain_words() -> Iterator[None]:
    try:
        yield
    except (Rejected, Unavailable) as error:
        raise click.ClickException(printable(str(error), lines=True)) from None
