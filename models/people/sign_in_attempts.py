"""Recent attempts at a password that have not succeeded, as all nodes count them."""

from datetime import datetime

import sqlalchemy as sa

from amends.models.db.schema import Moment, Name, Serial, metadata

sign_in_attempts = sa.Table(
    "sign_in_attempts",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("name", Name, nullable=False),  # A digest: people mistype into it.
    sa.Column("address", Name, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Index("sign_in_attempts_by_name", "name"),
    sa.Index("sign_in_attempts_by_address", "address"),
    sa.Index("sign_in_attempts_by_time", "at"),
)

_c = sign_in_attempts.c


def forget_before(connection: sa.Connection, moment: datetime) -> None:
    connection.execute(sa.delete(sign_in_attempts).where(_c.at < moment))


def counts(connection: sa.Connection, name: str, address: str) -> tuple[int, int]:
    by_name, by_address = _c.name == name, _c.address == address
    query = sa.select(sa.func.count().filter(by_name), sa.func.count().filter(by_address))
    for_name, for_address = connection.execute(query.where(by_name | by_address)).one()
    return for_name, for_address


def add(connection: sa.Connection, name: str, address: str, now: datetime) -> int:
    insert = sa.insert(sign_in_attempts).values(name=name, address=address, at=now)
    attempt: int = connection.execute(insert.returning(_c.id)).scalar_one()
    return attempt


def remove(connection: sa.Connection, attempt: int) -> None:
    connection.execute(sa.delete(sign_in_attempts).where(_c.id == attempt))


def forget_name(connection: sa.Connection, name: str) -> None:
    connection.execute(sa.delete(sign_in_attempts).where(_c.name == name))
