"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "absences",
        sa.Column("name", NAME, nullable=False),
        sa.Column("stand_in", NAME, nullable=False),
        sa.Column("starts_at", MOMENT, nullable=False),
        sa.Column("ends_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("absences_pkey")),
    )
    op.create_index("absences_by_stand_in", "absences", ["stand_in"], unique=False)
    op.create_table(
        "asked_topics",
        sa.Column("topic", NAME, nullable=False),
        sa.Column("asked_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("topic", name=op.f("asked_topics_pkey")),
    )
    op.create_table(
        "attachments",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("actor", NAME, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("case_id", "number", name=op.f("attachments_pkey")),
    )
    op.create_table(
        "candidates",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("is_taken", sa.Boolean(), nullable=False),
        sa.Column("due_at", MOMENT, nullable=True),
        sa.Column("priority", sa.Integer(), nullable=True),
        sa.Column("since", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("case_id", "step", "kind", "name", name=op.f("candidates_pkey")),
    )
    op.create_index(
        "candidates_by_urgency",
        "candidates",
        ["kind", "name", "is_taken", "due_at", sa.literal_column("priority DESC"), "since"],
        unique=False,
        postgresql_where=None,
        sqlite_where=None,
    )
    op.create_table(
        "case_keys",
        sa.Column("business_key", NAME, nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("case_id", NAME, nullable=False),
        sa.PrimaryKeyConstraint("business_key", "process_key", name=op.f("case_keys_pkey")),
    )
    op.create_table(
        "case_parts",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("part", sa.BigInteger(), nullable=False),
        sa.Column("owner", sa.BigInteger(), nullable=False),
        sa.Column("tokens", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("case_id", "part", name=op.f("case_parts_pkey")),
    )
    op.create_index("case_parts_by_owner", "case_parts", ["owner", "case_id"], unique=False)
    op.create_table(
        "case_search",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("value", NAME, nullable=True),
        sa.Column("folded", NAME, nullable=True),
        sa.Column("last_word", NAME, nullable=True),
        sa.PrimaryKeyConstraint("case_id", "name", name=op.f("case_search_pkey")),
    )
    op.create_index("case_search_by_folded", "case_search", ["folded"], unique=False)
    op.create_index(
        "case_search_by_last_word",
        "case_search",
        ["last_word"],
        unique=False,
        postgresql_where=sa.text("last_word IS NOT NULL"),
        sqlite_where=sa.text("last_word IS NOT NULL"),
    )
    op.create_table(
        "case_values",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("digest", NAME, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("case_id", "digest", name=op.f("case_values_pkey")),
    )
    op.create_table(
        "cases",
        sa.Column("id", NAME, nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("business_key", NAME, nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("workflow", sa.LargeBinary(), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("ended_at", MOMENT, nullable=True),
        sa.Column("folded_key", NAME, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("cases_pkey")),
    )
    op.create_index(
        "cases_by_folded_key",
        "cases",
        ["folded_key"],
        unique=False,
        postgresql_where=sa.text("folded_key IS NOT NULL"),
        sqlite_where=sa.text("folded_key IS NOT NULL"),
    )
    op.create_index(
        "cases_by_key",
        "cases",
        ["business_key", "process_key"],
        unique=False,
        postgresql_where=sa.text("business_key IS NOT NULL"),
        sqlite_where=sa.text("business_key IS NOT NULL"),
    )
    op.create_index("cases_by_state", "cases", ["process_key", "state", "id"], unique=False)
    op.create_table(
        "commit_marks",
        sa.Column("node", NAME, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("node", name=op.f("commit_marks_pkey")),
    )
    op.create_table(
        "daily_figures",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("figure", NAME, nullable=False),
        sa.Column("element", NAME, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint(
            "day", "process_key", "figure", "element", name=op.f("daily_figures_pkey")
        ),
    )
    op.create_table(
        "deliveries",
        sa.Column("webhook", NAME, nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", MOMENT, nullable=True),
        sa.Column("failed_at", MOMENT, nullable=True),
        sa.Column("cause", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("webhook", "position", name=op.f("deliveries_pkey")),
    )
    op.create_index(
        "deliveries_dead",
        "deliveries",
        ["webhook", "position"],
        unique=False,
        postgresql_where=sa.text("due_at IS NULL"),
        sqlite_where=sa.text("due_at IS NULL"),
    )
    op.create_index(
        "deliveries_due",
        "deliveries",
        ["webhook", "due_at", "position"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
        sqlite_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "done_tasks",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("element", NAME, nullable=False),
        sa.Column("actor", NAME, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("case_id", "step", name=op.f("done_tasks_pkey")),
    )
    op.create_index("done_tasks_by_actor", "done_tasks", ["actor", "at"], unique=False)
    op.create_table(
        "drafts",
        sa.Column("name", NAME, nullable=False),
        sa.Column("page", NAME, nullable=False),
        sa.Column("case_id", NAME, nullable=True),
        sa.Column("texts", sa.Text(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("name", "page", name=op.f("drafts_pkey")),
    )
    op.create_table(
        "erasures",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("actor", NAME, nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("case_id", name=op.f("erasures_pkey")),
        info={"outlives_case": True},
    )
    op.create_table(
        "files",
        sa.Column("digest", NAME, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("files_pkey")),
    )
    op.create_table(
        "follow_ups",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("case_id", NAME, nullable=True),
        sa.Column("command", sa.LargeBinary(), nullable=False),
        sa.Column("sender", NAME, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("follow_ups_pkey")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "followers",
        sa.Column("name", NAME, nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("followers_pkey")),
    )
    op.create_table(
        "grants",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.PrimaryKeyConstraint("kind", "name", "process_key", name=op.f("grants_pkey")),
    )
    op.create_table(
        "heartbeat",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("heartbeat_pkey")),
    )
    op.create_table(
        "history",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("element", NAME, nullable=True),
        sa.Column("step", sa.BigInteger(), nullable=True),
        sa.Column("since", MOMENT, nullable=True),
        sa.Column("actor", NAME, nullable=True),
        sa.Column("details", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("case_id", "number", name=op.f("history_pkey")),
    )
    op.create_table(
        "incidents",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("element", NAME, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("details", sa.Text(), nullable=False),
        sa.Column("opened_at", MOMENT, nullable=False),
        sa.Column("resolved_at", MOMENT, nullable=True),
        sa.Column("resolved_by", NAME, nullable=True),
        sa.Column("action", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("case_id", "number", name=op.f("incidents_pkey")),
    )
    op.create_index(
        "incidents_open",
        "incidents",
        ["process_key", "element", "opened_at"],
        unique=False,
        postgresql_where=sa.text("resolved_at IS NULL"),
        sqlite_where=sa.text("resolved_at IS NULL"),
    )
    op.create_table(
        "messages",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("key", NAME, nullable=True),
        sa.Column("variables", sa.LargeBinary(), nullable=False),
        sa.Column("sent_at", MOMENT, nullable=False),
        sa.Column("sent_by", sa.Text(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("expires_at", MOMENT, nullable=True),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.Column("sender", NAME, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("messages_pkey")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "messages_kept",
        "messages",
        ["expires_at"],
        unique=False,
        postgresql_where=sa.text("expires_at IS NOT NULL"),
        sqlite_where=sa.text("expires_at IS NOT NULL"),
    )
    op.create_table(
        "migration_cases",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("migration_id", sa.Integer(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("case_id", "migration_id", name=op.f("migration_cases_pkey")),
    )
    op.create_index(
        "migration_cases_left",
        "migration_cases",
        ["migration_id", "case_id"],
        unique=False,
        postgresql_where=sa.text("cause IS NOT NULL"),
        sqlite_where=sa.text("cause IS NOT NULL"),
    )
    op.create_index(
        "migration_cases_waiting",
        "migration_cases",
        ["migration_id", "case_id"],
        unique=False,
        postgresql_where=sa.text("cause IS NULL"),
        sqlite_where=sa.text("cause IS NULL"),
    )
    op.create_table(
        "notices",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("sender", NAME, nullable=False),
        sa.Column("recipient", NAME, nullable=False),
        sa.Column("about", sa.Text(), nullable=False),
        sa.Column("noted_at", MOMENT, nullable=False),
        sa.Column("case_id", NAME, nullable=True),
        sa.Column("number", sa.BigInteger(), nullable=True),
        sa.Column("topic", NAME, nullable=True),
        sa.Column("taken", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("notices_pkey")),
    )
    op.create_index("notices_by_recipient", "notices", ["recipient", "about"], unique=False)
    op.create_index("notices_by_sender", "notices", ["sender", "noted_at"], unique=False)
    op.create_table(
        "outbox",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("spans", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("outbox_pkey")),
    )
    op.create_index(
        "outbox_placed",
        "outbox",
        ["position"],
        unique=False,
        postgresql_where=sa.text("position IS NOT NULL"),
        sqlite_where=sa.text("position IS NOT NULL"),
    )
    op.create_index(
        "outbox_unplaced",
        "outbox",
        ["id"],
        unique=False,
        postgresql_where=sa.text("position IS NULL"),
        sqlite_where=sa.text("position IS NULL"),
    )
    op.create_table(
        "paused_topics",
        sa.Column("topic", NAME, nullable=False),
        sa.Column("paused_at", MOMENT, nullable=False),
        sa.Column("paused_by", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("topic", name=op.f("paused_topics_pkey")),
    )
    op.create_table(
        "recipients",
        sa.Column("name", NAME, nullable=False),
        sa.Column("quiet_until", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("recipients_pkey")),
    )
    op.create_table(
        "replays",
        sa.Column("key", NAME, nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("key", "part", name=op.f("replays_pkey")),
    )
    op.create_index("replays_by_age", "replays", ["at"], unique=False)
    op.create_table(
        "requests",
        sa.Column("id", NAME, nullable=False),
        sa.Column("case_id", NAME, nullable=True),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("requests_pkey")),
        info={"outlives_case": True},
    )
    op.create_index("requests_by_age", "requests", ["at"], unique=False)
    op.create_table(
        "secrets",
        sa.Column("name", NAME, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("secrets_pkey")),
    )
    op.create_table(
        "sign_in_attempts",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("address", NAME, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("sign_in_attempts_pkey")),
    )
    op.create_index("sign_in_attempts_by_address", "sign_in_attempts", ["address"], unique=False)
    op.create_index("sign_in_attempts_by_name", "sign_in_attempts", ["name"], unique=False)
    op.create_index("sign_in_attempts_by_time", "sign_in_attempts", ["at"], unique=False)
    op.create_table(
        "spent_keys",
        sa.Column("digest", NAME, nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("spent_keys_pkey")),
    )
    op.create_table(
        "stalled_topics",
        sa.Column("recipient", NAME, nullable=False),
        sa.Column("topic", NAME, nullable=False),
        sa.PrimaryKeyConstraint("recipient", "topic", name=op.f("stalled_topics_pkey")),
    )
    op.create_table(
        "status_links",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("digest", NAME, nullable=True),
        sa.PrimaryKeyConstraint("case_id", name=op.f("status_links_pkey")),
        sa.UniqueConstraint("digest", name=op.f("status_links_digest_key")),
    )
    op.create_table(
        "steps",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("element", NAME, nullable=False),
        sa.Column("called_from", NAME, nullable=True),
        sa.Column("since", MOMENT, nullable=False),
        sa.Column("suspended", sa.Boolean(), nullable=False),
        sa.Column("deadline_start", MOMENT, nullable=True),
        sa.Column("warn_at", MOMENT, nullable=True),
        sa.Column("due_at", MOMENT, nullable=True),
        sa.Column("incident", sa.BigInteger(), nullable=True),
        sa.Column("topic", NAME, nullable=True),
        sa.Column("attempt", sa.Integer(), nullable=True),
        sa.Column("retries_left", sa.Integer(), nullable=True),
        sa.Column("available_at", MOMENT, nullable=True),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("wake_at", MOMENT, nullable=True),
        sa.Column("assignee", NAME, nullable=True),
        sa.Column("priority", sa.Integer(), nullable=True),
        sa.Column("follow_up_at", MOMENT, nullable=True),
        sa.PrimaryKeyConstraint("case_id", "step", name=op.f("steps_pkey")),
    )
    op.create_index(
        "jobs_available",
        "steps",
        ["topic", "available_at"],
        unique=False,
        postgresql_where=sa.text("available_at IS NOT NULL"),
        sqlite_where=sa.text("available_at IS NOT NULL"),
    )
    op.create_index(
        "jobs_leased",
        "steps",
        ["wake_at"],
        unique=False,
        postgresql_where=sa.text("wake_at IS NOT NULL"),
        sqlite_where=sa.text("wake_at IS NOT NULL"),
    )
    op.create_index(
        "steps_at_risk",
        "steps",
        ["warn_at"],
        unique=False,
        postgresql_where=sa.text("warn_at IS NOT NULL"),
        sqlite_where=sa.text("warn_at IS NOT NULL"),
    )
    op.create_index("steps_by_element", "steps", ["process_key", "element", "since"], unique=False)
    op.create_index(
        "tasks_by_assignee",
        "steps",
        ["assignee", "due_at", sa.literal_column("priority DESC"), "since"],
        unique=False,
        postgresql_where=sa.text("kind = 'task'"),
        sqlite_where=sa.text("kind = 'task'"),
    )
    op.create_index(
        "tasks_by_urgency",
        "steps",
        ["due_at", sa.literal_column("priority DESC"), "since"],
        unique=False,
        postgresql_where=sa.text("kind = 'task'"),
        sqlite_where=sa.text("kind = 'task'"),
    )
    op.create_index(
        "tasks_put_off",
        "steps",
        ["follow_up_at"],
        unique=False,
        postgresql_where=sa.text("kind = 'task' AND follow_up_at IS NOT NULL"),
        sqlite_where=sa.text("kind = 'task' AND follow_up_at IS NOT NULL"),
    )
    op.create_table(
        "subscriptions",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("key", NAME, nullable=True),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("element", NAME, nullable=False),
        sa.Column("since", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("case_id", "step", name=op.f("subscriptions_pkey")),
    )
    op.create_index("subscriptions_by_name", "subscriptions", ["kind", "name", "key"], unique=False)
    op.create_table(
        "task_mail",
        sa.Column("name", NAME, nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("task_mail_pkey")),
    )
    op.create_table(
        "timers",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("due_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("case_id", "step", name=op.f("timers_pkey")),
    )
    op.create_index("timers_due", "timers", ["due_at"], unique=False)
    op.create_table(
        "tokens",
        sa.Column("name", NAME, nullable=False),
        sa.Column("digest", NAME, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("topics", sa.Text(), nullable=False),
        sa.Column("processes", sa.Text(), nullable=False),
        sa.Column("acts_as", NAME, nullable=True),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("created_by", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("tokens_pkey")),
        sa.UniqueConstraint("digest", name=op.f("tokens_digest_key")),
    )
    op.create_table(
        "undo_records",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("element", NAME, nullable=False),
        sa.Column("handler", NAME, nullable=True),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("completed_at", MOMENT, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("left_standing", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("case_id", "step", name=op.f("undo_records_pkey")),
    )
    op.create_table(
        "users",
        sa.Column("name", NAME, nullable=False),
        sa.Column("roles", sa.Text(), nullable=False),
        sa.Column("groups", sa.Text(), nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("processes", sa.Text(), nullable=True),
        sa.Column("identity", NAME, nullable=True),
        sa.Column("reset_digest", NAME, nullable=True),
        sa.Column("reset_until", MOMENT, nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("users_pkey")),
        sa.UniqueConstraint("identity", name=op.f("users_identity_key")),
        sa.UniqueConstraint("reset_digest", name=op.f("users_reset_digest_key")),
    )
    op.create_table(
        "versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("file_digest", NAME, nullable=False),
        sa.Column("deployed_at", MOMENT, nullable=False),
        sa.Column("deployed_by", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["file_digest"], ["files.digest"], name=op.f("versions_file_digest_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("versions_pkey")),
        sa.UniqueConstraint("process_key", "number", name=op.f("versions_process_key_number_key")),
    )
    op.create_table(
        "migrations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("source_id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("names", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("started_by", sa.Text(), nullable=True),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("moved", sa.Integer(), nullable=False),
        sa.Column("left_behind", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("ended_at", MOMENT, nullable=True),
        sa.Column("stopped_by", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["source_id"], ["versions.id"], name=op.f("migrations_source_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["target_id"], ["versions.id"], name=op.f("migrations_target_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("migrations_pkey")),
    )
    op.create_index("migrations_by_process", "migrations", ["process_key", "id"], unique=False)
    op.create_index(
        "migrations_running",
        "migrations",
        ["id"],
        unique=False,
        postgresql_where=sa.text("ended_at IS NULL"),
        sqlite_where=sa.text("ended_at IS NULL"),
    )
    op.create_table(
        "processes",
        sa.Column("key", NAME, nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("changed_at", MOMENT, nullable=False),
        sa.Column("changed_by", sa.Text(), nullable=True),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["version_id"], ["versions.id"], name=op.f("processes_version_id_fkey")
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("processes_pkey")),
    )
    op.create_table(
        "starts",
        sa.Column("process_key", NAME, nullable=False),
        sa.Column("element", NAME, nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("since", MOMENT, nullable=False),
        sa.Column("due_at", MOMENT, nullable=True),
        sa.ForeignKeyConstraint(
            ["version_id"], ["versions.id"], name=op.f("starts_version_id_fkey")
        ),
        sa.PrimaryKeyConstraint("process_key", "element", name=op.f("starts_pkey")),
    )
    op.create_index("starts_by_name", "starts", ["kind", "name"], unique=False)
    op.create_index(
        "starts_due",
        "starts",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
        sqlite_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "version_calls",
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("called_key", NAME, nullable=False),
        sa.Column("called_number", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["version_id"], ["versions.id"], name=op.f("version_calls_version_id_fkey")
        ),
        sa.PrimaryKeyConstraint("version_id", "called_key", name=op.f("version_calls_pkey")),
    )
    op.create_table(
        "version_forms",
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("file_name", NAME, nullable=False),
        sa.Column("file_digest", NAME, nullable=False),
        sa.ForeignKeyConstraint(
            ["file_digest"], ["files.digest"], name=op.f("version_forms_file_digest_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["version_id"], ["versions.id"], name=op.f("version_forms_version_id_fkey")
        ),
        sa.PrimaryKeyConstraint("version_id", "file_name", name=op.f("version_forms_pkey")),
    )
