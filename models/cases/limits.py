"""Conditions that keep a query to some processes. A limit of None lets every row through."""

from typing import Any

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.db.filters import Limit
from amends.models.db.planning import only_filters
from amends.models.work.steps import steps


def process_within(process_key: sa.ColumnElement[Any], limit: Limit) -> sa.ColumnElement[bool]:
    return sa.true() if limit is None else process_key.in_(sorted(limit))


def case_within(case_id: sa.ColumnElement[Any], limit: Limit) -> sa.ColumnElement[bool]:
    """For rows of a case. They go with its process, even those of a process that it called."""
    if limit is None:
        return sa.true()
    if case_id is steps.c.case_id:  # The overview would look up every open case.
        return process_within(sa.func.coalesce(steps.c.called_from, steps.c.process_key), limit)
    owner = cases.alias()
    is_within = only_filters(process_within(owner.c.process_key, limit))
    return sa.exists().where(owner.c.id == case_id, is_within)
