"""Who has completed which task. The history says so too, but cannot be searched by person."""

import sqlalchemy as sa

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, metadata, step_key

done_tasks = sa.Table(
    "done_tasks",
    metadata,
    *step_key(),
    sa.Column("version_id", sa.Integer, nullable=False),
    sa.Column("process_key", Name, nullable=False),
    sa.Column("element", Name, nullable=False),
    sa.Column("actor", Name, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Index("done_tasks_by_actor", "actor", "at"),
)

ADD = Bulk(done_tasks, "insert_missing")
