"""A search inside texts, several absences, the record of pauses, and the language of mail."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
MOMENT = sa.DateTime(timezone=True)
TROUBLE = sa.text(
    "kind = 'case_cancelled' OR kind = 'case_undo_started' "
    "OR kind = 'deadline_passed' OR kind = 'step_undone'"
)
# As the search splits a text in this revision. Later changes to it must not reach back here.
WORD_START = re.compile(r"(?<![^\W_])(?<!\d[.,])[^\W_]")
NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")

cases = sa.table("cases", *map(sa.column, ("id", "business_key", "workflow")))
search = sa.table("case_search", *map(sa.column, ("case_id", "name", "value", "is_number")))


def upgrade() -> None:
    _index_terms()
    op.create_index(
        "history_of_trouble",
        "history",
        ["kind", "at"],
        postgresql_where=TROUBLE,
        sqlite_where=TROUBLE,
    )
    with op.batch_alter_table("absences") as absences:
        absences.drop_constraint("absences_pkey", type_="primary")
        absences.create_primary_key("absences_pkey", ["name", "starts_at"])
    op.add_column("task_mail", sa.Column("language", sa.Text()))
    op.create_table(
        "topic_changes",
        sa.Column("topic", NAME, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("change", sa.Text(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("actor", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.PrimaryKeyConstraint("topic", "number", name=op.f("topic_changes_pkey")),
    )
    op.execute(
        "INSERT INTO topic_changes "
        "SELECT topic, 1, 'paused', paused_at, paused_by, reason FROM paused_topics"
    )


def _index_terms() -> None:
    op.drop_index("case_search_by_folded", "case_search")
    op.drop_index("case_search_by_last_word", "case_search")
    op.drop_column("case_search", "folded")
    op.drop_column("case_search", "last_word")
    op.add_column(
        "case_search",
        sa.Column("is_number", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    terms = op.create_table(
        "case_terms",
        sa.Column("case_id", NAME, nullable=False),
        sa.Column("term", NAME, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.PrimaryKeyConstraint("case_id", "term", "name", name=op.f("case_terms_pkey")),
    )
    connection = op.get_bind()
    tell, done = op.get_context().config.attributes["tell"], 0  # type: ignore[union-attr]
    total = connection.scalar(sa.select(sa.func.count()).select_from(cases))
    for some in _all_cases(connection):
        in_range = search.c.case_id.between(some[0].id, some[-1].id)
        values = connection.execute(
            sa.select(search).where(in_range, search.c.value.is_not(None))
        ).all()
        texts = [(row.id, "", row.business_key or "") for row in some]
        texts += [(row.case_id, row.name, row.value) for row in values]
        rows = [
            {"case_id": case_id, "name": name, "term": term}
            for case_id, name, text in texts
            for term in _terms(text, is_key=not name)
        ]
        _insert(connection, terms, rows)
        _mark_numbers(connection, [row for row in values if NUMERAL.fullmatch(row.value)])
        if (done := done + len(some)) % 100_000 == 0:
            tell(f"The search has {done:,} of {total:,} cases.")
    op.create_index("case_terms_by_term", "case_terms", ["term", "case_id"])


def _insert(connection: sa.Connection, terms: sa.Table, rows: list[dict[str, str]]) -> None:
    if connection.dialect.name == "postgresql":  # Row by row takes many times as long.
        all_rows = sa.text(
            "INSERT INTO case_terms "
            "SELECT * FROM json_populate_recordset(NULL::case_terms, CAST(:rows AS json))"
        )
        connection.execute(all_rows, {"rows": json.dumps(rows)})
    elif rows:
        connection.execute(sa.insert(terms), rows)


def _all_cases(connection: sa.Connection) -> Iterator[Sequence[Any]]:
    query, after = sa.select(cases.c.id, cases.c.business_key).order_by(cases.c.id).limit(2000), ""
    while some := connection.execute(query.where(cases.c.id > after)).all():
        yield some
        after = some[-1].id


def _terms(text: str, *, is_key: bool) -> set[str]:
    letters = (
        text
        if text.isascii()
        else (
            each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)
        )
    )
    text = " ".join("".join(letters).casefold().split())[:255]
    starts = [found.start() for found in WORD_START.finditer(text, 1)]
    return {text[start : start + 60] for start in (starts[-2:] if is_key else [0, *starts])} - {""}


def _mark_numbers(connection: sa.Connection, numerals: Sequence[Any]) -> None:
    """Digits may also be text, such as a postal code. Only the case itself can tell."""
    query = sa.select(cases.c.id, cases.c.workflow).where(
        cases.c.id.in_({row.case_id for row in numerals})
    )
    held = {}
    for case_id, workflow in connection.execute(query):
        try:
            held[case_id] = json.loads(bytes(workflow))["tokens"][0]["data"]["small"]
        except (ValueError, LookupError):
            continue  # One damaged case must not stop the upgrade. `amends doctor` reports it.
    numbers = [
        {"case": row.case_id, "variable": row.name}
        for row in numerals
        if isinstance(held.get(row.case_id, {}).get(row.name), int | float)
    ]
    if numbers:
        is_it = search.c.case_id == sa.bindparam("case"), search.c.name == sa.bindparam("variable")
        connection.execute(sa.update(search).where(*is_it).values(is_number=True), numbers)
