"""Sessions on the server, changes that wait for a second lead, and the rights of tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "sign_in_sessions",
        sa.Column("digest", NAME, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("sign_in_sessions_pkey")),
    )
    op.create_index("sign_in_sessions_by_age", "sign_in_sessions", ["started_at"])
    op.create_table(
        "proposals",
        sa.Column("id", NAME, nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("case_id", NAME),
        sa.Column("step", sa.BigInteger()),
        sa.Column("incident", sa.BigInteger()),
        sa.Column("change", sa.Text(), nullable=False),
        sa.Column("seen", sa.Text(), nullable=False),
        sa.Column("proposed_by", NAME, nullable=False),
        sa.Column("person", NAME, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("proposals_pkey")),
    )
    op.create_index("proposals_by_case", "proposals", ["case_id"])
    op.add_column("migrations", sa.Column("sign_off", sa.Text()))
    op.add_column("tokens", sa.Column("made_by", NAME))
    op.add_column(
        "tokens", sa.Column("task_list", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.execute(
        "UPDATE tokens SET made_by = created_by "
        "WHERE created_by IN (SELECT name FROM users) OR created_by LIKE '% (token)'"
    )
