"""The jobs that workers could take, for those who wait or want only some."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import case_search, cases
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Moment
from amends.models.work.steps import steps
from amends.models.work.topics import paused_topics

_CASE = cases.alias()


class Choice(Struct, frozen=True):
    """The jobs of a topic. None is no condition; an empty set matches nothing."""

    topic: str
    processes: frozenset[str] | None = None
    """Of the job's own element, which may be in a called process. So are the versions."""
    version_ids: frozenset[int] | None = None
    business_key: str | None = None
    case_processes: frozenset[str] | None = None
    indexed: frozenset[tuple[str, str]] = frozenset()
    """Names and values of the case's `amends.search` variables."""

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        """Beyond the topic."""
        found: list[sa.ColumnElement[bool]] = []
        case, of_case = _CASE, []
        if self.processes is not None:
            found.append(steps.c.process_key.in_(self.processes))
        if self.version_ids is not None:
            found.append(steps.c.version_id.in_(self.version_ids))
        if self.business_key is not None:
            of_case.append(case.c.business_key == self.business_key)
        if self.case_processes is not None:
            of_case.append(case.c.process_key.in_(self.case_processes))
        if of_case:
            found.append(sa.exists().where(case.c.id == steps.c.case_id, *of_case))
        for name, value in self.indexed:
            has_value = case_search.c.name == name, case_search.c.value == value
            found.append(sa.exists().where(case_search.c.case_id == steps.c.case_id, *has_value))
        return found


_TOPIC = text_list("topics")
_EARLIEST = sa.select(
    _TOPIC,
    sa.select(steps.c.available_at)
    .where(steps.c.topic == _TOPIC, steps.c.available_at.is_not(None))
    .order_by(steps.c.available_at)
    .limit(1)
    .scalar_subquery(),
).where(_TOPIC.not_in(sa.select(paused_topics.c.topic)))

_AVAILABLE = (
    sa.select(steps.c.step)
    .where(
        steps.c.topic == sa.bindparam("topic"),
        steps.c.available_at <= sa.bindparam("now", type_=Moment),
    )
    .order_by(steps.c.available_at)
    .limit(sa.bindparam("most", type_=sa.Integer))
)


def earliest(connection: sa.Connection, topics: Iterable[str]) -> dict[str, datetime]:
    """When each topic's first job is, or will be, available. Paused topics have none."""
    rows = connection.execute(_EARLIEST, {"topics": as_list(topics)})
    return {topic: moment for topic, moment in rows if moment is not None}


def count(connection: sa.Connection, choice: Choice, now: datetime, most: int) -> int:
    conditions = choice.conditions()
    query: sa.Select[Any] = _AVAILABLE.where(*conditions) if conditions else _AVAILABLE
    return len(connection.execute(query, {"topic": choice.topic, "now": now, "most": most}).all())
