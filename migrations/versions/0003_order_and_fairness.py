"""Signals that are stored once, chains of throws, the queues of jobs, and holds after a restore."""

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
MOMENT = sa.DateTime(timezone=True)
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _signals()
    _thrown_messages()
    _chains()
    _rewrite_throws()
    _job_queues()
    _holds()


def _partial_index(name: str, table: str, *columns: str, where: str) -> None:
    only = sa.text(where)
    op.create_index(name, table, list(columns), postgresql_where=only, sqlite_where=only)


def _signals() -> None:
    op.create_table(
        "signals",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("variables", sa.LargeBinary(), nullable=False),
        sa.Column("sent_at", MOMENT, nullable=False),
        sa.Column("sent_by", sa.Text()),
        sa.Column("sender", NAME),
        sa.Column("chain", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("signals_pkey")),
        sqlite_autoincrement=True,
    )
    op.create_index("signals_by_name", "signals", ["name", "id"])
    op.create_index("signals_by_time", "signals", ["sent_at", "id"])
    op.create_table(
        "signal_values",
        sa.Column("signal", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("digest", NAME, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("signal", "digest", name=op.f("signal_values_pkey")),
    )
    op.add_column("case_values", sa.Column("signal", sa.BigInteger()))
    _partial_index("case_values_by_signal", "case_values", "signal", where="signal IS NOT NULL")
    op.add_column(
        "subscriptions", sa.Column("heard", sa.BigInteger(), nullable=False, server_default="0")
    )
    _partial_index(
        "subscriptions_by_signal", "subscriptions", "name", "heard", where="kind = 'signal'"
    )
    op.add_column("follow_ups", sa.Column("signal", sa.BigInteger()))


def _thrown_messages() -> None:
    op.add_column(
        "messages", sa.Column("after_signal", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.add_column("messages", sa.Column("chain", sa.Text()))
    op.add_column("messages", sa.Column("only_for", NAME))
    _partial_index(
        "messages_in_order", "messages", "name", "key", "id", where="expires_at IS NOT NULL"
    )
    _partial_index("messages_thrown", "messages", "id", where="state = 'thrown'")


def _chains() -> None:
    op.create_table(
        "chain_laps",
        sa.Column("root", NAME, nullable=False),
        sa.Column("lap", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("revision", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("root", "lap", "revision", name=op.f("chain_laps_pkey")),
    )
    op.create_table(
        "stopped_chains",
        sa.Column("root", NAME, nullable=False),
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("root", name=op.f("stopped_chains_pkey")),
    )
    op.add_column("follow_ups", sa.Column("held_for", NAME))
    _partial_index("follow_ups_ready", "follow_ups", "id", where="held_for IS NULL")


def _rewrite_throws() -> None:
    """The messages and signals that cases had thrown, and that were still to be sent."""
    rows = sa.table("follow_ups", sa.column("id"), sa.column("command", sa.LargeBinary))
    connection = op.get_bind()
    query = sa.select(rows).where(sa.column("sender").is_not(None))
    for row_id, command in connection.execute(query).all():
        old = msgspec.json.decode(command, type=dict[str, msgspec.Raw])
        is_own = bytes(old.get("to_case", b"null")) != b"null"
        thrown = {
            "kind": "own message" if is_own else old["type"],
            "case_id": old["from_case"],
            **{name: old[name] for name in ("name", "key", "variables")},
        }
        new = msgspec.json.encode({"type": "throw", "thrown": thrown})
        connection.execute(sa.update(rows).where(rows.c.id == row_id).values(command=new))


def _job_queues() -> None:
    op.add_column("steps", sa.Column("job_rank", sa.Integer()))
    op.add_column("steps", sa.Column("crowded", sa.Boolean()))
    op.execute("UPDATE steps SET job_rank = 0 WHERE topic IS NOT NULL")
    _partial_index(
        "jobs_in_line",
        "steps",
        *("topic", "job_rank", "available_at"),
        where="available_at IS NOT NULL AND crowded IS NULL",
    )
    _partial_index(
        "jobs_in_crowds",
        "steps",
        *("topic", "case_id", "job_rank", "available_at", "step"),
        where="available_at IS NOT NULL AND crowded IS NOT NULL",
    )
    op.create_table(
        "abandoned_threads",
        sa.Column("worker", NAME, nullable=False),
        sa.Column("topic", NAME, nullable=False),
        sa.Column("threads", sa.Integer(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("worker", "topic", name=op.f("abandoned_threads_pkey")),
    )


def _holds() -> None:
    op.create_table(
        "installation",
        sa.Column("id", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("timeline", sa.BigInteger(), nullable=False),
        sa.Column("has_synchronous_standby", sa.Boolean(), nullable=False),
        sa.Column("tally", sa.BigInteger(), nullable=False),
        sa.Column("restores", sa.Integer(), nullable=False),
        sa.Column("noticed_at", MOMENT),
        sa.Column("cause", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("installation_pkey")),
    )
    op.create_table(
        "held_cases",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("unexamined", sa.Boolean()),
        sa.PrimaryKeyConstraint("case_id", name=op.f("held_cases_pkey")),
    )
    _partial_index("held_cases_unexamined", "held_cases", "case_id", where="unexamined IS NOT NULL")
