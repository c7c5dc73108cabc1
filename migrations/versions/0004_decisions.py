"""Decisions, their versions and callers, and where cases have evaluated them."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "decision_versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("tag", NAME),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("file_digest", NAME, nullable=False),
        sa.Column("imports", sa.Text(), nullable=False),
        sa.Column("deployed_at", MOMENT, nullable=False),
        sa.Column("deployed_by", sa.Text()),
        sa.ForeignKeyConstraint(
            ["file_digest"], ["files.digest"], name=op.f("decision_versions_file_digest_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("decision_versions_pkey")),
        sa.UniqueConstraint("key", "number", name=op.f("decision_versions_key_number_key")),
    )
    op.create_table(
        "decisions",
        sa.Column("key", NAME, nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("changed_at", MOMENT, nullable=False),
        sa.Column("changed_by", sa.Text()),
        sa.ForeignKeyConstraint(
            ["version_id"], ["decision_versions.id"], name=op.f("decisions_version_id_fkey")
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("decisions_pkey")),
    )
    op.create_table(
        "decision_calls",
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("number", sa.Integer()),
        sa.ForeignKeyConstraint(
            ["version_id"], ["versions.id"], name=op.f("decision_calls_version_id_fkey")
        ),
        sa.PrimaryKeyConstraint("version_id", "key", name=op.f("decision_calls_pkey")),
    )
    op.create_table(
        "evaluations",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("decision_key", NAME, nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("case_id", "number", name=op.f("evaluations_pkey")),
    )
    op.create_index("evaluations_by_decision", "evaluations", ["decision_key", "at"])
