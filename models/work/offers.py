"""The criteria that ask to whom a task is offered."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from amends.models.db.filters import Condition, Criterion
from amends.models.db.planning import only_filters
from amends.models.work.steps import candidates, steps

FIELDS = "candidate_group", "candidate"


class Candidate(NamedTuple):
    """The value of the field `candidate`: one who is named, or in a group, and is not barred."""

    name: str
    groups: Collection[str]


def names(criterion: Criterion) -> Condition:
    """Picks the rows of `candidates` by which a task is offered to them."""
    kind, name, who = candidates.c.kind, candidates.c.name, criterion.value
    if isinstance(who, Candidate):
        return ((kind == "user") & (name == who.name)) | ((kind == "group") & name.in_(who.groups))
    return (kind == "group") & criterion.on(name)


def is_offered(criterion: Criterion) -> Condition:
    return _has_candidate(steps, names(criterion)) & is_not_barred(criterion, steps)


def is_not_barred(criterion: Criterion, tasks: sa.FromClause) -> Condition:
    if not isinstance(who := criterion.value, Candidate):
        return sa.true()
    return ~_has_candidate(tasks, (candidates.c.kind == "barred") & (candidates.c.name == who.name))


def _has_candidate(tasks: sa.FromClause, condition: Condition) -> Condition:
    of_step = candidates.c.case_id == tasks.c.case_id, candidates.c.step == tasks.c.step
    return sa.exists().where(*of_step, only_filters(condition))
