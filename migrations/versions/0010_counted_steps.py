"""Indexes by which jobs, and the steps of a process's cases, are counted."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for name, column, where in (
        ("jobs_set_aside", "topic", "kind = 'job' AND available_at IS NULL AND wake_at IS NULL"),
        ("steps_by_caller", "called_from", "called_from IS NOT NULL"),
    ):
        only = sa.text(where)
        op.create_index(name, "steps", [column], postgresql_where=only, sqlite_where=only)
