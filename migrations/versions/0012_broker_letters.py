"""Dead letters from a broker."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "broker_letters",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("digest", NAME, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("source", NAME, nullable=False),
        sa.Column("reference", sa.LargeBinary(), nullable=False),
        sa.Column("case_id", NAME),
        sa.Column("excerpt", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("broker_letters_pkey")),
        sa.UniqueConstraint("digest", name=op.f("broker_letters_digest_key")),
        sqlite_autoincrement=True,
    )
    has_case = sa.text("case_id IS NOT NULL")
    op.create_index(
        "broker_letters_of_case",
        "broker_letters",
        ["case_id"],
        postgresql_where=has_case,
        sqlite_where=has_case,
    )
