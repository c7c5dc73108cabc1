"""Finds the entries of the history in which a decision was evaluated. The data is only there."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from amends.models.cases.history import history
from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, Record, metadata

evaluations = sa.Table(
    "evaluations",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("decision_key", Name, nullable=False),
    sa.Column("process_key", Name, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Index("evaluations_by_decision", "decision_key", "at"),
)

ADD = Bulk(evaluations, "insert")

_ENTRIES = sa.select(history).join(
    evaluations,
    (evaluations.c.case_id == history.c.case_id) & (evaluations.c.number == history.c.number),
)


def latest(
    connection: sa.Connection, key: str, process_keys: Collection[str] | None, most: int
) -> Sequence[Record]:
    query = _ENTRIES.where(evaluations.c.decision_key == key)
    if process_keys is not None:
        query = query.where(evaluations.c.process_key.in_(process_keys))
    newest_first = (each.desc() for each in evaluations.c["at", "case_id", "number"])
    return connection.execute(query.order_by(*newest_first).limit(most)).all()


def find(connection: sa.Connection, case_id: str, number: int) -> Record | None:
    query = _ENTRIES.where(history.c.case_id == case_id, history.c.number == number)
    return connection.execute(query).first()


def everything(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(_ENTRIES).all()
