"""The overview counts what applications have committed, and Amends has then refused."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    only = sa.text("kind IS NOT NULL")
    op.create_index(
        "messages_promised", "messages", ["sent_at"], postgresql_where=only, sqlite_where=only
    )
