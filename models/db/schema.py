"""The metadata, and the column types that all tables share.

Rows of a case have no foreign keys: one statement writes them together with their case, and a
check for each row would be paid at every step.
"""

import importlib
import pkgutil
from datetime import UTC, datetime
from typing import Any, TypeAlias

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    Dialect,
    Index,
    Integer,
    MetaData,
    Row,
    Text,
    text,
)
from sqlalchemy.types import TypeDecorator

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
    }
)

Name = Text().with_variant(Text(collation="C"), "postgresql")
"""Text that is matched exactly, so its indexes need not know any language's order."""

Record: TypeAlias = Row[*tuple[Any, ...]]
"""A row that was read."""

Serial = BigInteger().with_variant(Integer(), "sqlite")


class Moment(TypeDecorator[datetime]):
    """An aware time, in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def step_key() -> tuple[Column[Any], ...]:
    return Column("case_id", Name, primary_key=True), Column("step", BigInteger, primary_key=True)


def partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, postgresql_where=text(where), sqlite_where=text(where))


def all_tables() -> MetaData:
    """The metadata, once every subject has declared its tables."""
    package = importlib.import_module("amends.models")
    for module in pkgutil.walk_packages(package.__path__, "amends.models."):
        importlib.import_module(module.name)
    return metadata
