"""All that differs between PostgreSQL and SQLite."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import GenericFunction

from amends.models.bulk import Bulk, Writes
from amends.models.schema import Moment

_CHANNEL = "amends"
_NOTIFY = sa.select(sa.func.pg_notify(_CHANNEL, sa.bindparam("payload", type_=sa.Text)))
_Shape = tuple[Bulk, tuple[str, ...]]
_CONNECTION_DEFAULTS = {
    "target_session_attrs": "read-write",
    "connect_timeout": "5",
    # A server that vanishes closes no connection.
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "5",
    "tcp_user_timeout": "15000",
}


class Dialect:
    """SQLite, where one writer at a time holds the whole database."""

    begin_read = "BEGIN"
    begin_write = "BEGIN IMMEDIATE"
    begin_batch = begin_write
    can_listen = False
    can_lose_commits = False
    """Whether a commit can succeed without its caller hearing so."""
    insert: Callable[[sa.Table], Any] = staticmethod(sqlite.insert)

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
                    raise ValueError("The database is in use. Stop every node first.") from None
                yield connection
                connection.commit()
            finally:
                connection.invalidate()  # It would keep its lock in the pool.

    def adopt_rows(self, connection: sa.Connection, table: sa.Table) -> None:
        """After rows were inserted with their ids: new ids go on above those."""

    def lock(self, connection: sa.Connection, name: str) -> None:
        """Keep other transactions that take this lock waiting until this one ends."""

    def notify(self, connection: sa.Connection, payload: str) -> None:
        """Tell the other nodes, once this transaction has committed."""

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

    def write(self, connection: sa.Connection, writes: Writes) -> None:
        for bulk, rows in writes:
            if rows:
                names = rows[0].__struct_fields__
                keys = [f"new_{name}" for name in names]
                connection.execute(
                    _statement_per_row((bulk, names)),
                    [dict(zip(keys, msgspec.structs.astuple(row), strict=True)) for row in rows],
                )


def _ended_if_silent_for(seconds: int) -> str:
    """A frozen node loses its locks, whether the server waits to hear from it or to send to it."""
    settings = "idle_in_transaction_session_timeout", "tcp_user_timeout"
    return "".join(f"; SET LOCAL {setting} = '{seconds}s'" for setting in settings)


class Postgres(Dialect):
    begin_read = (
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off"
        "; SET LOCAL idle_in_transaction_session_timeout = '600s'"
    )
    begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED" + _ended_if_silent_for(10)
    # The queue tables swing between empty and full faster than their statistics follow, and a
    # plan that was prepared on an empty one would scan it for ever after.
    begin_batch = begin_write + "".join(
        f"; SET LOCAL {setting} = off"
        for setting in (
            "enable_seqscan",
            "enable_bitmapscan",
            "enable_hashjoin",
            "enable_mergejoin",
            "jit",
        )
    )
    can_listen = True
    can_lose_commits = True
    insert = staticmethod(postgresql.insert)

    def create_engine(self, url: sa.URL) -> sa.Engine:
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={**_CONNECTION_DEFAULTS, **url.query}),
            isolation_level="AUTOCOMMIT",
            pool_size=10,
            max_overflow=10,
            pool_use_lifo=True,
            hide_parameters=True,
            connect_args={"client_encoding": "utf8"},
        )
        sa.event.listen(engine, "connect", _notice_pooler, insert=True)
        sa.event.listen(engine, "handle_error", _notice_lost_server)
        return engine

    def now(self, connection: sa.Connection) -> datetime:
        return connection.execute(sa.select(sa.func.clock_timestamp(type_=Moment))).scalar_one()

    def adopt_rows(self, connection: sa.Connection, table: sa.Table) -> None:
        if (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
        connection.exec_driver_sql(f'ANALYZE "{table.name}"')

    def lock(self, connection: sa.Connection, name: str) -> None:
        key = sa.literal(zlib.crc32(f"amends.{name}".encode()), sa.BigInteger)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))

    def notify(self, connection: sa.Connection, payload: str) -> None:
        connection.execute(_NOTIFY, {"payload": payload})

    def listen(
        self, engine: sa.Engine, heard: Callable[[str], None], go_on: Callable[[], bool]
    ) -> None:
        with engine.connect() as connection:
            if connection.info["is_pooled"]:
                return  # The notifications would go to whoever has the server's connection next.
            connection.exec_driver_sql(f"LISTEN {_CHANNEL}")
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

    def write(self, connection: sa.Connection, writes: Writes) -> None:
        """One statement for all tables, whose rows travel as JSON: a single round trip."""
        if writes := [(bulk, rows) for bulk, rows in writes if rows]:
            connection.execute(
                _one_statement(tuple((bulk, rows[0].__struct_fields__) for bulk, rows in writes)),
                {
                    f"rows_{n}": msgspec.json.encode(rows).decode()
                    for n, (_, rows) in enumerate(writes)
                },
            )


def _notice_pooler(driver: Any, record: Any) -> None:
    """PgBouncer greets with a process id of its own, and may not know prepared statements."""
    (process,) = driver.execute("SELECT pg_backend_pid()").fetchone()
    driver.rollback()
    record.info["is_pooled"] = process != driver.info.backend_pid
    if record.info["is_pooled"]:
        driver.prepare_threshold = None


def _notice_lost_server(context: sa.engine.ExceptionContext) -> Exception | None:
    """A server that has become read-only is left, like one that has ended the session."""
    cause, read_only = context.original_exception, "25006"
    if getattr(cause, "sqlstate", None) == read_only:
        context.is_disconnect = True
    if not (context.is_disconnect and context.sqlalchemy_exception):
        return None
    return sa.exc.OperationalError(context.statement, None, cause, connection_invalidated=True)


def dialect_for(url: sa.URL) -> Dialect:
    backend = url.get_backend_name()
    if backend in ("postgresql", "postgres"):
        return Postgres()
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


def _finish(
    dialect: type[Dialect], bulk: Bulk, new: dict[str, Any], fill: Callable[[Any], Any]
) -> Any:
    """`new` gives each field's new value, and `fill` hands them to an INSERT."""
    table = bulk.table
    keys = [column.name for column in table.primary_key]
    if bulk.action == "delete":
        return sa.delete(table).where(*(table.c[name] == value for name, value in new.items()))
    others = [name for name in new if name not in keys]
    if bulk.action == "update":
        matches = (table.c[name] == new[name] for name in keys)
        return sa.update(table).where(*matches).values({name: new[name] for name in others})
    insert = fill(dialect.insert(table))
    if bulk.action == "insert_missing":
        return insert.on_conflict_do_nothing()
    if bulk.action == "upsert":
        changes = {name: insert.excluded[name] for name in bulk.changing or others}
        return insert.on_conflict_do_update(index_elements=keys, set_=changes)
    return insert


@lru_cache(maxsize=256)
def _statement_per_row(shape: _Shape) -> Any:
    bulk, names = shape
    new = {name: sa.bindparam(f"new_{name}", type_=bulk.table.c[name].type) for name in names}
    return _finish(Dialect, bulk, new, lambda insert: insert.values(new))


@lru_cache(maxsize=1024)
def _one_statement(shapes: tuple[_Shape, ...]) -> Any:
    parts = (_from_json(shape, f"rows_{n}").cte(f"write_{n}") for n, shape in enumerate(shapes))
    return sa.select(sa.literal_column("1")).add_cte(*parts)


def _from_json(shape: _Shape, parameter: str) -> Any:
    bulk, names = shape
    types = {name: bulk.table.c[name].type for name in names}
    binary = {name for name in names if isinstance(types[name], sa.LargeBinary)}
    textual = binary | {name for name in names if isinstance(types[name], sa.Text)}
    rows = (
        sa.func.json_to_recordset(sa.cast(sa.bindparam(parameter, type_=sa.Text), sa.JSON))
        .table_valued(
            *(sa.column(name, sa.Text if name in textual else types[name]) for name in names)
        )
        .render_derived(with_types=True)
    )
    base64 = sa.literal_column("'base64'", sa.Text)
    new = {
        name: sa.func.decode(rows.c[name], base64) if name in binary else rows.c[name]
        for name in names
    }
    return _finish(
        Postgres, bulk, new, lambda insert: insert.from_select(names, sa.select(*new.values()))
    )
