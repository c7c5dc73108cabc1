"""Incidents: steps that cannot go on without a person."""

from collections.abc import Sequence

import sqlalchemy as sa

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, Record, metadata, partial_index

incidents = sa.Table(
    "incidents",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("step", sa.BigInteger, nullable=False),
    sa.Column("version_id", sa.Integer, nullable=False),
    sa.Column("process_key", Name, nullable=False),
    sa.Column("element", Name, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("details", sa.Text, nullable=False),  # JSON
    sa.Column("opened_at", Moment, nullable=False),
    sa.Column("resolved_at", Moment),
    sa.Column("resolved_by", Name),
    sa.Column("action", sa.Text),
    sa.Column("reason", sa.Text),
    partial_index(
        "incidents_open", "process_key", "element", "opened_at", where="resolved_at IS NULL"
    ),
)

OPEN = Bulk(incidents, "insert")
RESOLVE = Bulk(incidents, "update")


def find(connection: sa.Connection, case_id: str, number: int) -> Record | None:
    query = sa.select(incidents).where(incidents.c.case_id == case_id, incidents.c.number == number)
    return connection.execute(query).first()


def of_case(connection: sa.Connection, case_id: str) -> Sequence[Record]:
    query = sa.select(incidents).where(incidents.c.case_id == case_id)
    return connection.execute(query.order_by(incidents.c.number)).all()
