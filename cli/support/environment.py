"""The database, the settings and the engine that the environment names."""

import getpass
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from amends import migrations
from amends.cli.support.output import printable
from amends.models.db.database import Database, named_schema
from amends.models.db.dialects import InUse
from amends.models.db.standby import Standby

if TYPE_CHECKING:
    from amends.engine.door import Door
    from amends.engine.engine import Engine

DEFAULT_URL = "sqlite:///amends.db"


def named_url() -> str:
    return os.environ.get("AMENDS_DATABASE_URL") or DEFAULT_URL


def checked_database(url: str, source: str) -> Database:
    """The error never repeats the URL: in a malformed one, any part may be the password."""
    try:
        schema = named_schema()
    except ValueError as error:
        raise click.ClickException(f"AMENDS_DATABASE_SCHEMA: {error}") from None
    with suppress(ValueError, SQLAlchemyError):
        database = Database(url, schema)
        if "@" not in f"{database.url.host}{database.url.database}" or url.startswith("sqlite"):
            return database
    raise click.ClickException(
        f"{source} must be postgresql://USER:PASSWORD@HOST:PORT/NAME or sqlite:///PATH. "
        "Percent-encode special characters in a password: @ is %40."
    )


def describe(database: Database) -> str:
    url = database.url.set(query={})  # A password may stand there too.
    return printable(url.render_as_string(hide_password=True))


@contextmanager
def database_errors_in_plain_words() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        cause = printable(str(error.orig), lines=True)
        raise click.ClickException(f"The database cannot be used: {cause}") from None


@contextmanager
def open_database(
    *, create: bool = False, prepare: Callable[[Database], None] = migrations.prepare
) -> Iterator[Database]:
    """Only with `create` is a missing SQLite file made, and not taken for a wrong folder."""
    with closing(checked_database(named_url(), "AMENDS_DATABASE_URL")) as database:
        if not create and database.is_sqlite:
            _require_file(Path(database.url.database or ""))
        try:
            prepare(database)
        except (migrations.UnfitDatabase, InUse) as error:
            raise click.ClickException(str(error)) from None
        except DBAPIError as error:
            cause = printable(str(error.orig), lines=True)
            raise click.ClickException(f"Cannot use {describe(database)}: {cause}") from None
        with database_errors_in_plain_words():
            yield database


def _require_file(path: Path) -> None:
    if not path.exists():
        raise click.ClickException(
            f"There is no database at {path.resolve()}. "
            "Set AMENDS_DATABASE_URL, or begin with: amends deploy FILE"
        )


@contextmanager
def open_engine(*, create: bool = False) -> Iterator["Engine"]:
    from amends.engine.engine import Engine
    from amends.engine.settings import named_settings
    from amends.engine.telemetry.exporting import exporting

    chosen = named_settings()
    with (
        open_database(create=create) as database,
        Engine(database, settings=chosen, standby=_named_standby(database)) as engine,
        exporting(engine),
    ):
        yield engine


def _named_standby(primary: Database) -> Standby | None:
    """Nothing connects to it yet, so a node starts while it is down."""
    if not (url := os.environ.get("AMENDS_STANDBY_URL")):
        return None
    try:
        return Standby(checked_database(url, "AMENDS_STANDBY_URL"), primary)
    except ValueError as error:
        raise click.ClickException(f"AMENDS_STANDBY_URL: {error}") from None


def _operators_name() -> str:
    """The name under which the history records what a command does."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):  # A container's user often has no name.
        return "command line"


def door_of(engine: "Engine") -> "Door":
    """Whoever can run this has the database itself, so they may do everything."""
    from amends.engine.access.principals import operator
    from amends.engine.door import Door

    return Door(engine, operator(_operators_name()))


@contextmanager
def open_door(*, create: bool = False) -> Iterator["Door"]:
    with open_engine(create=create) as engine:
        yield door_of(engine)
