"""Who did what, and when. Entries are only ever added."""

from collections.abc import Sequence

import sqlalchemy as sa

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, Record, metadata, partial_index

_TROUBLE = "case_cancelled", "case_undo_started", "deadline_passed", "step_undone"

history = sa.Table(
    "history",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("at", Moment, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("version_id", sa.Integer, nullable=False),
    sa.Column("element", Name),
    sa.Column("step", sa.BigInteger),
    sa.Column("since", Moment),
    sa.Column("actor", Name),
    sa.Column("details", sa.Text),  # JSON
    # For the lists behind the trends. A case that runs smoothly adds nothing to it.
    partial_index(
        "history_of_trouble",
        "kind",
        "at",
        where=" OR ".join(f"kind = '{kind}'" for kind in _TROUBLE),
    ),
)

APPEND = Bulk(history, "insert")


def of_case(connection: sa.Connection, case_id: str) -> Sequence[Record]:
    query = sa.select(history).where(history.c.case_id == case_id)
    return connection.execute(query.order_by(history.c.number)).all()


def of_step(connection: sa.Connection, case_id: str, step: int) -> Sequence[Record]:
    query = sa.select(history).where(history.c.case_id == case_id, history.c.step == step)
    return connection.execute(query.order_by(history.c.number)).all()
