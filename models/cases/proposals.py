"""Changes that wait for a second lead. A row goes when its change is confirmed or declined."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.case_lists import with_cases
from amends.models.cases.cases import cases
from amends.models.cases.limits import process_within
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import Dialect, as_list, text_list
from amends.models.db.filters import Limit
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Moment, Name, Record, metadata
from amends.models.work.steps import steps

proposals = sa.Table(
    "proposals",
    metadata,
    sa.Column("id", Name, primary_key=True),
    sa.Column("process_key", Name, nullable=False),
    sa.Column("case_id", Name),  # A migration has none.
    sa.Column("step", sa.BigInteger),
    sa.Column("incident", sa.BigInteger),
    sa.Column("change", sa.Text, nullable=False),  # JSON: the command, or the migration's plan.
    sa.Column("seen", sa.Text, nullable=False),  # JSON: the values that it would replace.
    sa.Column("proposed_by", Name, nullable=False),
    sa.Column("person", Name, nullable=False),  # For a token, whoever made it.
    sa.Column("at", Moment, nullable=False),
    sa.Index("proposals_by_case", "case_id"),
)


class ProposalKey(Struct):
    id: str


class ProposalRow(ProposalKey):
    process_key: str
    case_id: str | None
    step: int | None
    incident: int | None
    change: str
    seen: str
    proposed_by: str
    person: str
    at: datetime


ADD = Bulk(proposals, "insert")
REMOVE = Bulk(proposals, "delete")

_c = proposals.c
_STEP_IS_OPEN = sa.exists().where(
    steps.c.case_id == _c.case_id,
    steps.c.step == _c.step,
    _c.incident.is_(None) | (steps.c.incident == _c.incident),
)
_CASE_IS_OPEN = sa.exists().where(cases.c.id == _c.case_id, cases.c.ended_at.is_(None))
_CAN_BE_MADE = _c.case_id.is_(None) | (_CASE_IS_OPEN & (_c.step.is_(None) | _STEP_IS_OPEN))
"""A change lapses when its case ends, or its step or incident is over."""


def _waiting(limit: Limit) -> sa.Select[*tuple[Any, ...]]:
    return with_cases(proposals).where(_CAN_BE_MADE, process_within(_c.process_key, limit))


def waiting(connection: sa.Connection, limit: Limit, case_id: str | None, number: Position) -> Page:
    """Oldest first. Each has the `element` of its step, and the version of that or of its case."""
    at_step = steps.c.case_id == _c.case_id, steps.c.step == _c.step
    element, version = (
        sa.select(column).where(*at_step).scalar_subquery()
        for column in (steps.c.element, steps.c.version_id)
    )
    own_version = sa.select(cases.c.version_id).where(cases.c.id == _c.case_id).scalar_subquery()
    query = _waiting(limit).add_columns(
        element.label("element"), sa.func.coalesce(version, own_version).label("version_id")
    )
    if case_id is not None:
        query = query.where(_c.case_id == case_id)
    return read_page(connection, query.order_by(_c.at, _c.id), number)


def count(connection: sa.Connection, limit: Limit) -> int:
    return (
        connection.scalar(sa.select(sa.func.count()).select_from(_waiting(limit).subquery())) or 0
    )


def with_ids(connection: sa.Connection, ids: Iterable[str]) -> dict[str, Record]:
    query = sa.select(proposals).where(_c.id.in_(sa.select(text_list("ids"))))
    return {row.id: row for row in connection.execute(query, {"ids": as_list(ids)})}


def add_once(connection: sa.Connection, dialect: Dialect, row: ProposalRow) -> str:
    """Gives its id, or that of the same change if it waits already."""
    same = sa.select(_c.id).where(
        _c.process_key == row.process_key,
        _c.case_id == row.case_id,
        _c.change == row.change,
        _c.seen == row.seen,
    )
    if earlier := connection.scalar(same.limit(1)):
        return str(earlier)
    dialect.write(connection, [(ADD, [row])])
    return row.id
