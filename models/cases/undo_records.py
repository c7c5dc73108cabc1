"""What a case has done that can be undone, each with the data that its step had."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Moment, Name, Record, metadata, step_key

undo_records = sa.Table(
    "undo_records",
    metadata,
    *step_key(),
    sa.Column("number", sa.BigInteger, nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("version_id", sa.Integer, nullable=False),
    sa.Column("element", Name, nullable=False),
    sa.Column("handler", Name),
    sa.Column("priority", sa.Integer, nullable=False),
    sa.Column("completed_at", Moment, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("left_standing", sa.Boolean, nullable=False),
)

SAVE = Bulk(undo_records, "upsert", changing=("data", "state", "left_standing"))

_OF_CASE = sa.select(undo_records).where(undo_records.c.case_id == sa.bindparam("case_id"))
_UNFINISHED = _OF_CASE.where(
    sa.or_(undo_records.c.state == "open", undo_records.c.state == "undoing")
)


def unfinished(connection: sa.Connection, case_id: str) -> Sequence[Record]:
    return connection.execute(_UNFINISHED, {"case_id": case_id}).all()


def of_case(connection: sa.Connection, case_id: str) -> Sequence[Record]:
    return connection.execute(_OF_CASE.order_by(undo_records.c.number), {"case_id": case_id}).all()


def standing(connection: sa.Connection, case_ids: Iterable[str]) -> Sequence[Record]:
    """Skipped ones, and open ones that no throw will undo any more."""
    c = undo_records.c
    stands = (c.state == "skipped") | ((c.state == "open") & c.left_standing)
    query = sa.select(undo_records).where(
        c.case_id.in_(sa.select(text_list("ids"))), c.handler.is_not(None), stands
    )
    return connection.execute(query.order_by(c.number), {"ids": as_list(case_ids)}).all()
