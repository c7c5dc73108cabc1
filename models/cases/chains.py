"""How wide each lap of a chain of messages and signals is, and which chains are stopped."""

from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.follow_ups import follow_ups
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Moment, Name, metadata

# A row for each commit, so that nodes never wait for each other to count.
chain_laps = sa.Table(
    "chain_laps",
    metadata,
    sa.Column("root", Name, primary_key=True),
    sa.Column("lap", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("width", sa.Integer, nullable=False),
    sa.Column("at", Moment, nullable=False),
)

stopped_chains = sa.Table(
    "stopped_chains",
    metadata,
    sa.Column("root", Name, primary_key=True),  # Of two nodes that stop a chain, one commits.
    sa.Column("case_id", Name, nullable=False),
    sa.Column("step", sa.BigInteger, nullable=False),
)


class LapRow(Struct):
    root: str
    lap: int
    revision: int
    width: int
    at: datetime


COUNT = Bulk(chain_laps, "insert")

_WIDTHS = (
    sa.select(chain_laps.c.lap, sa.func.sum(chain_laps.c.width))
    .where(
        chain_laps.c.root == sa.bindparam("root"),
        chain_laps.c.lap.in_(sa.select(sa.cast(text_list("laps"), sa.Integer))),
    )
    .group_by(chain_laps.c.lap)
)
# The lock makes `end_stop` wait for the commit that is about to hold something back.
_STOPPED = (
    sa.select(stopped_chains.c.root)
    .where(stopped_chains.c.root.in_(sa.select(text_list("roots"))))
    .with_for_update(of=stopped_chains, read=True)
)


def widths(connection: sa.Connection, root: str, laps: Iterable[int]) -> dict[int, int]:
    rows = connection.execute(_WIDTHS, {"root": root, "laps": as_list(map(str, laps))})
    return {lap: int(width) for lap, width in rows}


def stopped(connection: sa.Connection, roots: Iterable[str]) -> set[str]:
    return set(connection.scalars(_STOPPED, {"roots": as_list(roots)}))


def stop(connection: sa.Connection, root: str, case_id: str, step: int) -> None:
    connection.execute(sa.insert(stopped_chains).values(root=root, case_id=case_id, step=step))


def end_stop(connection: sa.Connection, case_id: str, step: int, *, goes_on: bool) -> list[str]:
    """Gives the roots of the chains that were stopped at this step. Their count begins anew."""
    c = stopped_chains.c
    ending = sa.delete(stopped_chains).where(c.case_id == case_id, c.step == step)
    roots = list(connection.scalars(ending.returning(c.root)))
    held = sa.update(follow_ups).values(held_for=None) if goes_on else sa.delete(follow_ups)
    connection.execute(held.where(follow_ups.c.held_for.in_(roots)))
    if goes_on:
        connection.execute(sa.delete(chain_laps).where(chain_laps.c.root.in_(roots)))
    return roots


def forget_before(connection: sa.Connection, moment: datetime) -> None:
    connection.execute(sa.delete(chain_laps).where(chain_laps.c.at < moment))
