"""The cases of a process, a piece at a time."""

from collections.abc import Sequence

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.db.schema import Record

_HEADS = sa.select(*(column for column in cases.c if column is not cases.c.workflow))


def after(connection: sa.Connection, process_key: str, case_id: str, most: int) -> Sequence[Record]:
    """By id alone, so that a case which moves on meanwhile is still read exactly once."""
    query = _HEADS.where(cases.c.process_key == process_key, cases.c.id > case_id)
    return connection.execute(query.order_by(cases.c.id).limit(most)).all()
