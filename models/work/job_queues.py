"""The two queues of each topic, from which jobs are claimed.

Most jobs stand in line, by priority and then by age. Where a case offers several at once they are
a crowd, which is read case by case: so no query passes over one case's thousands to find another's.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.db.dialects import as_list, text_list
from amends.models.db.planning import only_filters
from amends.models.db.schema import Moment, Record
from amends.models.work.job_offers import Choice
from amends.models.work.steps import steps


class Offer(NamedTuple):
    """Offers sort by their place in line."""

    job_rank: int
    available_at: datetime
    case_id: str
    step: int
    crowded: bool | None


_REACH = sa.bindparam("reach", type_=sa.Integer)
_ON_OFFER = sa.select(*steps.c[Offer._fields]).where(
    steps.c.available_at <= sa.bindparam("now", type_=Moment),
    steps.c.case_id.not_in(sa.select(text_list("left_out"))),
)
_LINE = _ON_OFFER.where(steps.c.crowded.is_(None)).order_by(steps.c.job_rank, steps.c.available_at)
_CROWDS = _ON_OFFER.where(steps.c.crowded.is_not(None)).order_by(
    steps.c.case_id, steps.c.job_rank, steps.c.available_at, steps.c.step
)
_CROWDS_AFTER = _CROWDS.where(
    steps.c.topic == sa.bindparam("topic"), steps.c.case_id > sa.bindparam("after")
).limit(_REACH)

_JOB = text_list("jobs")
_LOCK = (
    sa.select(steps.c.case_id, cases.c.revision)
    .join(cases, cases.c.id == steps.c.case_id)
    .where(
        steps.c.case_id == sa.func.substr(_JOB, sa.text("21")),
        steps.c.step == sa.cast(sa.func.substr(_JOB, sa.text("1, 20")), sa.BigInteger),
        only_filters(steps.c.available_at.is_not(None)),
    )
    .with_for_update(of=cases, skip_locked=True)
)


def _heads(conditions: Sequence[Sequence[Any]]) -> sa.CompoundSelect[Any]:
    # Ordered index scans for each topic: no backlog of one is sorted to serve another.
    return sa.union_all(
        *(
            sa.select(
                queue.where(steps.c.topic == sa.bindparam(f"topic_{n}"), *narrower).subquery(),
                sa.literal_column(str(n)).label("choice"),
            )
            for n, narrower in enumerate(conditions)
            for queue in (_LINE.limit(_REACH), _CROWDS.limit(sa.literal_column("1", sa.Integer)))
        )
    )


@lru_cache(maxsize=128)
def _any_heads(topic_count: int) -> sa.CompoundSelect[Any]:
    return _heads([()] * topic_count)


def heads(
    connection: sa.Connection,
    choices: Sequence[Choice],
    now: datetime,
    reach: int,
    left_out: Collection[str],
) -> list[list[Offer]]:
    """For each choice the first jobs in line, and one job of a crowd if there is any."""
    named = {f"topic_{n}": choice.topic for n, choice in enumerate(choices)}
    conditions = [choice.conditions() for choice in choices]
    query = _heads(conditions) if any(conditions) else _any_heads(len(choices))
    window = {"now": now, "reach": reach, "left_out": as_list(left_out)}
    found: list[list[Offer]] = [[] for _ in choices]
    for row in connection.execute(query, window | named).all():
        found[row[-1]].append(Offer._make(row[:-1]))
    return found


def crowds_after(
    connection: sa.Connection,
    choice: Choice,
    case_id: str,
    now: datetime,
    reach: int,
    left_out: Collection[str],
) -> list[Offer]:
    conditions = choice.conditions()
    query = _CROWDS_AFTER.where(*conditions) if conditions else _CROWDS_AFTER
    window = {"now": now, "reach": reach, "left_out": as_list(left_out)}
    rows = connection.execute(query, window | {"topic": choice.topic, "after": case_id})
    return list(map(Offer._make, rows))


def lock_cases_of(connection: sa.Connection, jobs: Iterable[tuple[str, int]]) -> Sequence[Record]:
    """Not of a job that another node has claimed meanwhile: the lock would hold up its answer."""
    named = as_list(f"{step:020}{case_id}" for case_id, step in jobs)
    return connection.execute(_LOCK, {"jobs": named}).all()
