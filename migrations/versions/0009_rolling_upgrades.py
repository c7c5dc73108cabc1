"""The oldest release that may still write, and the release of each node."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "oldest_release",
        sa.Column("revision", NAME, nullable=False),
        sa.PrimaryKeyConstraint("revision", name=op.f("oldest_release_pkey")),
    )
    op.add_column("commit_marks", sa.Column("release", NAME))
    op.execute("UPDATE commit_marks SET release = '0001'")
    # With no default, so that a node of 0.1.0, which checks nothing, can save no case.
    with op.batch_alter_table("commit_marks") as marks:
        marks.alter_column("release", nullable=False)
