"""All that differs between PostgreSQL and SQLite."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import GenericFunction

from amends.models.db import bulk_statements, origins, server_settings
from amends.models.db.bulk import ALWAYS, Condition, Writes
from amends.models.db.schema import Moment

_CONNECTION_DEFAULTS = {
    "target_session_attrs": "read-write",
    "connect_timeout": "5",
    # A server that vanishes closes no connection.
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "5",
    "tcp_user_timeout": "15000",
}


class InUse(ValueError):
    """Another program has the SQLite file open."""


class Dialect:
    """SQLite, where one writer at a time holds the whole database."""

    begin_read = "BEGIN"
    begin_write = "BEGIN IMMEDIATE"
    begin_batch = begin_write
    schema: str | None = None
    can_listen = False
    can_lose_commits = False
    """Whether a commit can succeed without its caller hearing so."""
    insert: Callable[[sa.Table], Any] = staticmethod(sqlite.insert)
    origin = staticmethod(origins.of_file)

    def create_engine(self, url: sa.URL) -> sa.Engine:
        engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            max_overflow=-1,
            hide_parameters=True,
            connect_args={"timeout": 30},
        )

        @sa.event.listens_for(engine, "connect")
        def make_durable(connection: sqlite3.Connection, _record: object) -> None:
            for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
                connection.execute(f"PRAGMA {pragma}").close()

        return engine

    def why_unfit(self, connection: sa.Connection) -> str | None:
        """What keeps Amends from using this database, and the cure."""
        return None

    def tally(self, url: sa.URL) -> origins.Tally | None:
        return origins.Tally(url.database or "")

    def begin(self, connection: sa.Connection, statement: str) -> None:
        connection.exec_driver_sql(statement)

    def needs_transaction(self, connection: sa.Connection) -> bool:
        """Behind a pooler, only `begin` makes a table's name mean the table of Amends."""
        return False

    def rows_by_driver(
        self, engine: sa.Engine, query: sa.Select[*tuple[Any, ...]], given: Mapping[str, Any]
    ) -> list[Any] | None:
        """Runs a query past SQLAlchemy, to save time. None if it must go the usual way."""
        return None

    def now(self, connection: sa.Connection) -> datetime:
        return datetime.now(UTC)

    @contextmanager
    def alone(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        """A transaction on a SQLite file that nobody else has open, even idly."""
        engine.dispose()
        with engine.connect() as connection:
            try:
                for setting in ("busy_timeout=0", "locking_mode=EXCLUSIVE"):
                    connection.exec_driver_sql(f"PRAGMA {setting}").close()
                try:
                    connection.exec_driver_sql("BEGIN EXCLUSIVE")
                except sa.exc.OperationalError:
                    raise InUse("The database is in use. Stop every node first.") from None
                yield connection
                connection.commit()
            finally:
                connection.invalidate()  # It would keep its lock in the pool.

    def last_ids(self, connection: sa.Connection) -> dict[str, int]:
        """By table, the last id that SQLite has given out. Its row may be gone."""
        rows = connection.exec_driver_sql("SELECT name, seq FROM sqlite_sequence")
        return {name: last for name, last in rows}  # noqa: C416

    def adopt_rows(self, connection: sa.Connection, table: sa.Table, last_id: int = 0) -> None:
        """Moves the table's id sequence past rows that were inserted with explicit ids."""

    def lock(self, connection: sa.Connection, name: str) -> None:
        """Keep other transactions that take this lock waiting until this one ends."""

    def lock_table(self, connection: sa.Connection, table: sa.Table) -> None:
        """Waits for the transactions that have used the table, and keeps out new ones."""

    def limit_waits(self, connection: sa.Connection, milliseconds: int) -> None:
        """A statement of this transaction fails if it has to wait longer for a lock."""

    def is_wait_too_long(self, error: sa.exc.DBAPIError) -> bool:
        return False

    def telling(self, query: sa.Select[Any], news: str) -> sa.Select[Any]:
        """Once the query has run and is committed, the nodes that listen hear this fixed text."""
        return query

    def dedicate(self, connection: sa.Connection) -> int | None:
        """Sets up the writer's connection. Returns its socket if `write` can commit by itself."""
        return None

    def listen(
        self, engine: sa.Engine, heard: Callable[[str], None], go_on: Callable[[], bool]
    ) -> None:
        raise NotImplementedError

    def is_contention(self, error: sa.exc.DBAPIError) -> bool:
        """Whether the transaction lost a race, was rolled back, and may simply run again."""
        return getattr(error.orig, "sqlite_errorname", "") == "SQLITE_CONSTRAINT_PRIMARYKEY"

    def is_outage(self, error: Exception) -> bool:
        """Whether the database itself is at fault, and not what it was given."""
        return isinstance(
            error, sa.exc.OperationalError | sa.exc.InterfaceError | sa.exc.TimeoutError
        )

    def write(
        self,
        connection: sa.Connection,
        writes: Writes,
        only_if: Condition = ALWAYS,
        news: str | None = None,
    ) -> bool:
        """Gives whether `only_if` holds. Other nodes hear `news` once the rows are committed."""
        if only_if is not ALWAYS and not connection.scalar(
            _selecting(only_if.clause), only_if.parameters
        ):
            return False
        for bulk, rows in writes:
            if rows:
                names = rows[0].__struct_fields__
                keys = [f"new_{name}" for name in names]
                connection.execute(
                    bulk_statements.for_each_row((bulk, names)),
                    [dict(zip(keys, msgspec.structs.astuple(row), strict=True)) for row in rows],
                )
        return True


_selecting = lru_cache(sa.select)


def _ended_if_silent_for(seconds: int) -> str:
    """A frozen node loses its locks, whether the server waits to hear from it or to send to it."""
    settings = "idle_in_transaction_session_timeout", "tcp_user_timeout"
    return "".join(f"; SET LOCAL {setting} = '{seconds}s'" for setting in settings)


# The queue tables swing between empty and full faster than their statistics follow, and a plan
# that was prepared on an empty one would scan it for ever after.
_BATCH_PLANS = [
    f"{setting} = off"
    for setting in (
        "enable_seqscan",
        "enable_bitmapscan",
        "enable_hashjoin",
        "enable_mergejoin",
        "jit",
    )
]
# A statement that commits by itself has no BEGIN, so its connection must hold what that would set.
_LONE_STATEMENTS = [
    *_BATCH_PLANS,
    "default_transaction_isolation = 'read committed'",
    # Should the node vanish before the statement's last packet, no other timeout frees its locks.
    "tcp_keepalives_idle = 4",
    "tcp_keepalives_interval = 2",
    "tcp_keepalives_count = 3",
    "tcp_user_timeout = '10s'",
]


# A case of over 2 KB is compressed at every save, and the default method is slow.
_QUICK_COMPRESSION = (
    "SELECT set_config(name, 'lz4', false) FROM pg_settings "
    "WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)"
)


class Postgres(Dialect):
    begin_read = (
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off"
        "; SET LOCAL idle_in_transaction_session_timeout = '600s'"
    )
    begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED" + _ended_if_silent_for(10)
    begin_batch = begin_write + "".join(f"; SET LOCAL {each}" for each in _BATCH_PLANS)
    can_listen = True
    can_lose_commits = True
    insert = staticmethod(postgresql.insert)
    origin = staticmethod(origins.of_postgres)

    def __init__(self, schema: str) -> None:
        self.schema: str = schema
        self.channel = f"amends.{schema}"

    def create_engine(self, url: sa.URL) -> sa.Engine:
        from psycopg import RawCursor  # Those who use SQLite need not load it.

        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={**_CONNECTION_DEFAULTS, **url.query}),
            isolation_level="AUTOCOMMIT",
            pool_size=10,
            max_overflow=10,
            pool_use_lifo=True,
            hide_parameters=True,
            # PostgreSQL's own placeholders: psycopg would rewrite a long statement at every call.
            paramstyle="numeric_dollar",
            connect_args={"client_encoding": "utf8", "cursor_factory": RawCursor},
        )
        sa.event.listen(engine, "connect", partial(_set_up, self.schema), insert=True)
        sa.event.listen(engine, "handle_error", _notice_lost_server)
        return engine

    def why_unfit(self, connection: sa.Connection) -> str | None:
        return server_settings.why_unfit(connection)

    def tally(self, url: sa.URL) -> None:
        """Its nodes remember their commit marks instead."""

    def begin(self, connection: sa.Connection, statement: str) -> None:
        connection.exec_driver_sql(statement + connection.info["local_settings"])

    def needs_transaction(self, connection: sa.Connection) -> bool:
        return bool(connection.info["is_pooled"])

    def rows_by_driver(
        self, engine: sa.Engine, query: sa.Select[*tuple[Any, ...]], given: Mapping[str, Any]
    ) -> list[Any] | None:
        import psycopg

        statement, names = _as_text(engine.dialect, query)
        # The usual way meets the same error, and then reconnects or reports it.
        with suppress(psycopg.Error), closing(engine.raw_connection()) as lent:
            if lent.info["is_pooled"]:
                return None
            driver: Any = lent.driver_connection
            try:
                cursor = driver.cursor(row_factory=psycopg.rows.namedtuple_row)
                return list(cursor.execute(statement, [given[name] for name in names]).fetchall())
            except BaseException:
                lent.invalidate()
                raise
        return None

    def now(self, connection: sa.Connection) -> datetime:
        return connection.execute(sa.select(sa.func.clock_timestamp(type_=Moment))).scalar_one()

    def adopt_rows(self, connection: sa.Connection, table: sa.Table, last_id: int = 0) -> None:
        if (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            connection.execute(sa.select(sa.func.setval(sequence, last_id or sa.func.max(column))))
        connection.exec_driver_sql(f'ANALYZE "{table.name}"')

    def lock(self, connection: sa.Connection, name: str) -> None:
        key = sa.literal(zlib.crc32(f"{self.schema}.{name}".encode()), sa.BigInteger)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))

    def lock_table(self, connection: sa.Connection, table: sa.Table) -> None:
        connection.exec_driver_sql(f'LOCK TABLE "{table.name}"')

    def limit_waits(self, connection: sa.Connection, milliseconds: int) -> None:
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = {milliseconds}")

    def is_wait_too_long(self, error: sa.exc.DBAPIError) -> bool:
        lock_not_available, deadlock = "55P03", "40P01"
        return getattr(error.orig, "sqlstate", None) in (lock_not_available, deadlock)

    def telling(self, query: sa.Select[Any], news: str) -> sa.Select[Any]:
        notice = sa.literal_column(f"'{self.channel}', '{news}'", sa.Text)
        return query.select_from(sa.func.pg_notify(notice))

    def dedicate(self, connection: sa.Connection) -> int | None:
        if connection.info["is_pooled"]:
            return None  # The settings would go to whoever has the server's connection next.
        settings = [f"SET {each}" for each in _LONE_STATEMENTS]
        connection.exec_driver_sql("; ".join([*settings, _QUICK_COMPRESSION]))
        driver: Any = connection.connection.driver_connection
        return int(driver.fileno())

    def listen(
        self, engine: sa.Engine, heard: Callable[[str], None], go_on: Callable[[], bool]
    ) -> None:
        with engine.connect() as connection:
            if connection.info["is_pooled"]:
                return  # The notifications would go to whoever has the server's connection next.
            connection.exec_driver_sql(f'LISTEN "{self.channel}"')
            driver: Any = connection.connection.driver_connection
            try:
                while go_on():
                    for notification in driver.notifies(timeout=0.25):
                        heard(notification.payload)
            finally:
                connection.invalidate()  # It would go on listening in the pool.

    def is_contention(self, error: sa.exc.DBAPIError) -> bool:
        deadlock, unique_violation = "40P01", "23505"
        return getattr(error.orig, "sqlstate", None) in (deadlock, unique_violation)

    def is_outage(self, error: Exception) -> bool:
        state, limit_exceeded = getattr(getattr(error, "orig", None), "sqlstate", None), "54"
        return super().is_outage(error) and not (state or "").startswith(limit_exceeded)

    def write(
        self,
        connection: sa.Connection,
        writes: Writes,
        only_if: Condition = ALWAYS,
        news: str | None = None,
    ) -> bool:
        """One statement for all of it, whose rows travel as JSON: a single round trip."""
        shapes: list[bulk_statements.Shape] = []
        given = {**only_if.parameters, "news": news}
        for bulk, rows in writes:
            if rows:
                given[f"rows_{len(shapes)}"] = msgspec.json.encode(rows).decode()
                shapes.append((bulk, rows[0].__struct_fields__))
        if not (shapes or news) and only_if is ALWAYS:
            return True
        statement, names = _one_statement(
            connection.dialect, tuple(shapes), only_if.clause, self.channel
        )
        return _count_rows(connection, statement, [given[name] for name in names]) == 1


def _count_rows(connection: sa.Connection, statement: str, values: list[Any]) -> int:
    """As `exec_driver_sql`, on a cursor that it keeps. That saves a tenth of a small commit."""
    cursor = connection.info.get("cursor")
    if cursor is None or cursor.closed:
        cursor = connection.info["cursor"] = connection.connection.cursor()
    execution = connection, cursor, statement, values, None, False
    connection.dispatch.before_cursor_execute(*execution)
    try:
        cursor.execute(statement, values)
    except BaseException as error:
        # SQLAlchemy has no public way to translate an error. tests/cluster guards this name.
        connection._handle_dbapi_exception(error, statement, values, cursor, None)
    connection.dispatch.after_cursor_execute(*execution)
    return int(cursor.rowcount)


@lru_cache
def _as_text(dialect: sa.Dialect, query: sa.Select[*tuple[Any, ...]]) -> tuple[str, list[str]]:
    compiled = query.compile(dialect=dialect)
    return compiled.string, compiled.positiontup or []


@lru_cache(maxsize=1024)
def _one_statement(
    dialect: sa.Dialect,
    shapes: tuple[bulk_statements.Shape, ...],
    only_if: sa.ColumnElement[bool],
    channel: str,
) -> tuple[str, list[str]]:
    """Cached as SQL text, since SQLAlchemy's cache would hash the whole statement each time."""
    statement, news = (
        bulk_statements.for_all_rows(shapes, only_if),
        sa.bindparam("news", None, sa.Text),
    )
    holds, notified = (
        statement.selected_columns.holds,
        sa.func.pg_notify(sa.text(f"'{channel}'"), news),
    )
    verdict = sa.case((holds & news.is_not(None), notified.is_not(None)), else_=holds)
    # One row with no column says that it is written: describing columns would cost more.
    bare = statement.with_only_columns(maintain_column_froms=True).where(verdict)
    compiled = bare.compile(dialect=dialect)
    return compiled.string, compiled.positiontup or []


def _set_up(schema: str, driver: Any, record: Any) -> None:
    """PgBouncer greets with a process id of its own, and may not know prepared statements."""
    (process,) = driver.execute("SELECT pg_backend_pid()").fetchone()
    is_pooled = record.info["is_pooled"] = process != driver.info.backend_pid
    if is_pooled:
        driver.prepare_threshold = None
    record.info["local_settings"] = server_settings.set_up_session(
        driver, schema, is_pooled=is_pooled
    )


def _notice_lost_server(context: sa.engine.ExceptionContext) -> Exception | None:
    """A server that has become read-only is left, like one that has ended the session."""
    cause, read_only = context.original_exception, "25006"
    if getattr(cause, "sqlstate", None) == read_only:
        context.is_disconnect = True
    if not (context.is_disconnect and context.sqlalchemy_exception):
        return None
    return sa.exc.OperationalError(context.statement, None, cause, connection_invalidated=True)


def dialect_for(url: sa.URL, schema: str) -> Dialect:
    backend = url.get_backend_name()
    if backend in ("postgresql", "postgres"):
        return Postgres(schema)
    if backend == "sqlite" and url.database not in (None, "", ":memory:"):
        return Dialect()
    raise ValueError("A database URL is postgresql://… or sqlite:///PATH-OF-A-FILE.")


class _JsonTexts(GenericFunction[str]):
    inherit_cache = True


@compiles(_JsonTexts, "postgresql")
def _postgres_texts(element: _JsonTexts, compiler: Any, **options: Any) -> str:
    return f"json_array_elements_text(CAST({compiler.process(element.clauses, **options)} AS json))"


@compiles(_JsonTexts, "sqlite")
def _sqlite_texts(element: _JsonTexts, compiler: Any, **options: Any) -> str:
    return f"json_each({compiler.process(element.clauses, **options)})"


class _Like(GenericFunction[bool]):
    """Of a text, a pattern for LIKE, and the same pattern for GLOB."""

    type = sa.Boolean()
    inherit_cache = True


@compiles(_Like, "postgresql")
def _postgres_like(element: _Like, compiler: Any, **options: Any) -> str:
    text, pattern, _ = element.clauses
    return f"({compiler.process(text.like(pattern, escape=''), **options)})"


@compiles(_Like, "sqlite")
def _sqlite_like(element: _Like, compiler: Any, **options: Any) -> str:
    text, _, pattern = element.clauses
    return f"({compiler.process(text.op('GLOB')(pattern), **options)})"


def like(text: sa.ColumnElement[str], pattern: str) -> sa.ColumnElement[bool]:
    """With no escape character, and with regard to case, which SQLite's LIKE has not."""
    as_glob = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})
    return _Like(text, pattern, pattern.translate(as_glob))


class _Epoch(GenericFunction[float]):
    type = sa.Double()
    inherit_cache = True


@compiles(_Epoch, "postgresql")
def _postgres_epoch(element: _Epoch, compiler: Any, **options: Any) -> str:
    return f"date_part('epoch', {compiler.process(element.clauses, **options)})"


@compiles(_Epoch, "sqlite")
def _sqlite_epoch(element: _Epoch, compiler: Any, **options: Any) -> str:
    moment = compiler.process(element.clauses, **options)
    return f"round((julianday({moment}) - 2440587.5) * 86400, 3)"


def epoch(moment: sa.ColumnElement[datetime]) -> sa.ColumnElement[float]:
    """In seconds since 1970."""
    return _Epoch(moment)


def text_list(parameter: str) -> sa.ColumnElement[str]:
    """A list of any length as one parameter, made by `as_list`, so the statement stays the same."""
    return _JsonTexts(sa.bindparam(parameter, type_=sa.Text)).table_valued("value").c.value


def as_list(texts: Iterable[str]) -> str:
    return json.dumps(list(texts))
