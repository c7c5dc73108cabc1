"""Starts and completions that came in an application's transaction, and were refused later.

From this revision on, the tables are in a PostgreSQL schema of their own: see `own_schema.py`.
"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("messages", sa.Column("kind", sa.Text()))
    op.add_column("messages", sa.Column("command", sa.LargeBinary()))
