"""Connections and transactions."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

import sqlalchemy as sa

from amends.models.db import releases
from amends.models.db.dialects import dialect_for

T = TypeVar("T")
DEFAULT_SCHEMA = "amends"

_HOST_LIST = re.compile(r"(postgres[\w+]*://(?:[^/@]*@)?)([^/?@]*,[^/?@]*)([/?].*)?")


def _parse(url: str) -> sa.URL:
    """SQLAlchemy takes the list of hosts in `postgresql://a:1,b:2/name` only as a query."""
    if not (listed := _HOST_LIST.fullmatch(url)):
        return sa.make_url(url)
    before, hosts, after = listed.groups("")
    servers = [sa.make_url(f"postgresql://{host}") for host in hosts.split(",")]
    return sa.make_url(before + after).update_query_dict(
        {
            "host": ",".join(server.host or "" for server in servers),
            "port": ",".join(str(server.port or 5432) for server in servers),
        }
    )


def checked_schema(name: str) -> str:
    if not re.fullmatch(r"(?!pg_)[a-z_][a-z0-9_]{0,49}", name):
        raise ValueError(
            "A schema's name has up to 50 small letters, digits and underscores, and begins with "
            "neither a digit nor pg_."
        )
    return name


def named_schema() -> str:
    return checked_schema(os.environ.get("AMENDS_DATABASE_SCHEMA") or DEFAULT_SCHEMA)


class Database:
    def __init__(self, url: str, schema: str = DEFAULT_SCHEMA) -> None:
        """`schema` holds the tables on PostgreSQL."""
        try:
            self.url = _parse(url)
        except sa.exc.ArgumentError:
            raise ValueError("A database URL is postgresql://… or sqlite:///PATH.") from None
        self.dialect = dialect_for(self.url, checked_schema(schema))
        self.pool = self.dialect.create_engine(self.url)
        self._outer: ContextVar[sa.Connection | None] = ContextVar("outer", default=None)

    @property
    def is_sqlite(self) -> bool:
        return self.url.get_backend_name() == "sqlite"

    def read(self) -> AbstractContextManager[sa.Connection]:
        """Every query inside sees the same moment."""
        return self._transaction(self.dialect.begin_read)

    def read_once(self, query: Callable[[sa.Connection], T]) -> T:
        """For a single statement. With no transaction around it, it takes one round trip."""
        try:
            with self.pool.connect() as connection:
                if not self.dialect.needs_transaction(connection):
                    return query(connection)
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
        with self.read() as connection:
            return query(connection)

    def first_row(self, query: sa.Select[*tuple[Any, ...]], given: Mapping[str, Any]) -> Any:
        """As `read_once`, where every microsecond counts. Each parameter must be in `given`."""
        rows = self.dialect.rows_by_driver(self.pool, query, given)
        if rows is None:
            return self.read_once(lambda connection: connection.execute(query, given).first())
        return rows[0] if rows else None

    @contextmanager
    def read_loosely(self) -> Iterator[sa.Connection]:
        """Each query may see another moment, which saves the round trips of a transaction."""
        with self.pool.connect() as connection:
            if self.dialect.needs_transaction(connection):
                self.dialect.begin(connection, self.dialect.begin_read)
            yield connection
            connection.commit()

    def write(self) -> AbstractContextManager[sa.Connection]:
        """A write transaction for anything but cases, which only commands may change."""
        if (outer := self._outer.get()) is not None:
            return nullcontext(outer)
        return self._transaction(self.dialect.begin_write, checks_release=True)

    def write_to_any_schema(self) -> AbstractContextManager[sa.Connection]:
        """For migrations: it does not check that this release may write."""
        return self._transaction(self.dialect.begin_write)

    @contextmanager
    def one_write(self) -> Iterator[sa.Connection]:
        """Every `write` of this thread inside it is part of this one transaction."""
        with self.write() as connection:
            before = self._outer.set(connection)
            try:
                yield connection
            finally:
                self._outer.reset(before)

    def batch(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction(self.dialect.begin_batch, checks_release=True)

    @contextmanager
    def trial(self, connection: sa.Connection) -> Iterator[None]:
        """What is written inside is taken back. An error ends the whole transaction."""
        connection.exec_driver_sql("SAVEPOINT trial")
        yield
        connection.exec_driver_sql("ROLLBACK TO SAVEPOINT trial")

    def close(self) -> None:
        self.pool.dispose()

    @contextmanager
    def _transaction(self, begin: str, *, checks_release: bool = False) -> Iterator[sa.Connection]:
        with self._begun(begin) as connection:
            if checks_release:
                releases.check(connection)
            yield connection
            connection.commit()

    def _begun(self, begin: str, *, may_reconnect: bool = True) -> sa.Connection:
        connection = self.pool.connect()
        try:
            self.dialect.begin(connection, begin)
        except sa.exc.DBAPIError as error:
            connection.close()
            # After a restart of the database every pooled connection is dead, and is replaced.
            if error.connection_invalidated and may_reconnect:
                return self._begun(begin, may_reconnect=False)
            raise
        return connection
