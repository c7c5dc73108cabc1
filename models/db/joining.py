"""Runs a statement inside a transaction of the application's, whichever library has begun that."""

import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import psycopg as psycopg_dialect

_KINDS = (
    "a SQLAlchemy session or connection, or a psycopg connection (in Django, "
    "connection.connection inside atomic())"
)
_NO_TRANSACTION = (
    "This connection commits each statement by itself, so there is no transaction to join. "
    "Begin one first: in Django with atomic(), in psycopg with connection.transaction()."
)


class Step(NamedTuple):
    statement: sa.Insert
    """It names its table's schema."""
    parameters: Mapping[str, Any]


def run(transaction: Any, steps: Sequence[Step]) -> bool:
    """Whether each has written a row."""
    if _is_a(transaction, "sqlalchemy.orm", "scoped_session"):
        transaction = transaction()
    if _is_a(transaction, "sqlalchemy.orm", "Session"):
        transaction = transaction.connection()  # Unlike `execute`, it flushes nothing.
    if isinstance(transaction, sa.Connection):
        driver: Any = transaction.connection.dbapi_connection
        if transaction.dialect.detect_autocommit_setting(driver):
            raise ValueError(_NO_TRANSACTION)
        return all([transaction.execute(*step).rowcount for step in steps])  # noqa: C419
    if _is_a(transaction, "psycopg", "Connection"):
        with _cursor(transaction, "Cursor") as cursor:
            return all([cursor.execute(*_as_text(step)).rowcount for step in steps])  # noqa: C419
    cure = " An async one needs AsyncAmends." if _is_async(transaction) else ""
    raise TypeError(f"Expected {_KINDS}, not {type(transaction).__name__}.{cure}")


async def run_async(transaction: Any, steps: Sequence[Step]) -> bool:
    if not _is_async(transaction):
        raise TypeError(
            "Expected an async SQLAlchemy session or connection, or an async psycopg connection, "
            f"not {type(transaction).__name__}."
        )
    if _is_a(transaction, "psycopg", "AsyncConnection"):
        async with _cursor(transaction, "AsyncCursor") as cursor:
            return all([(await cursor.execute(*_as_text(step))).rowcount for step in steps])
    if _is_a(transaction, "sqlalchemy.ext.asyncio", "async_scoped_session"):
        transaction = transaction()
    return bool(await transaction.run_sync(run, steps))


def check_is_begun(transaction: Any) -> None:
    """At its end, `with Session()` takes back what `with Session.begin()` would commit."""
    is_begun = getattr(transaction, "in_transaction", None)
    if callable(is_begun) and not is_begun():
        raise TypeError("Its transaction would never commit. Give Session.begin or engine.begin.")


def flush(transaction: Any) -> None:
    """So that what a session's rows break is known before the commit."""
    if _is_a(transaction, "sqlalchemy.orm", "Session"):
        transaction.flush()


async def flush_async(transaction: Any) -> None:
    if _is_a(transaction, "sqlalchemy.ext.asyncio", "AsyncSession"):
        await transaction.flush()


def _is_async(transaction: object) -> bool:
    kinds = "AsyncSession", "AsyncConnection", "async_scoped_session"
    return _is_a(transaction, "psycopg", "AsyncConnection") or any(
        _is_a(transaction, "sqlalchemy.ext.asyncio", kind) for kind in kinds
    )


def _is_a(value: object, module: str, name: str) -> bool:
    """Whoever has such a value has imported its module, and nobody else need load that."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _cursor(connection: Any, kind: str) -> Any:
    """Not the connection's own kind of cursor, which may take other placeholders."""
    import psycopg

    is_idle = connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
    if connection.autocommit and is_idle:
        raise ValueError(_NO_TRANSACTION)
    return getattr(psycopg, kind)(connection)


def _as_text(step: Step) -> tuple[str, Mapping[str, Any]]:
    return _compiled(step.statement), step.parameters


@cache
def _compiled(statement: sa.Insert) -> str:
    return str(statement.compile(dialect=psycopg_dialect.dialect()))  # type: ignore[no-untyped-call]
