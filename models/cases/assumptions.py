"""What a batch has taken from its node's memory. The statement that writes it checks all of it."""

from dataclasses import dataclass, field
from functools import cache, reduce
from operator import add

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.cases.replays import replays
from amends.models.cases.signals import signals
from amends.models.db.bulk import ALWAYS, Condition
from amends.models.db.commit_marks import commit_marks
from amends.models.db.dialects import as_list, text_list
from amends.models.versions.processes import processes
from amends.models.work.topics import paused_topics

_WIDTH = 20


def _all_have(
    key: sa.Column[str], number: sa.Column[int], *also: sa.ColumnElement[bool]
) -> sa.Select[str]:
    # A pair travels as one text, with a number of a fixed width, so that all are one parameter.
    pair = text_list(f"assumed_{key.table.name}")
    return sa.select(key).where(
        key == sa.func.substr(pair, sa.text(str(_WIDTH + 1))),
        number == sa.cast(sa.func.substr(pair, sa.text(f"1, {_WIDTH}")), sa.BigInteger),
        *also,
    )


_FOUND = (
    # A row that someone else holds counts as changed, so the check never waits.
    _all_have(cases.c.id, cases.c.revision).with_for_update(of=cases, skip_locked=True),
    _all_have(commit_marks.c.node, commit_marks.c.revision).with_for_update(
        of=commit_marks, skip_locked=True
    ),
    _all_have(processes.c.key, processes.c.version_id, ~processes.c.retired),
)
_COUNTS = (sa.select(sa.func.count()).select_from(rows.subquery()) for rows in _FOUND)
_HOLD = sa.and_(
    reduce(add, (count.scalar_subquery() for count in _COUNTS))
    == sa.bindparam("assumed", type_=sa.Integer),
    sa.bindparam("may_be_paused", type_=sa.Boolean) | ~sa.select(paused_topics.c.topic).exists(),
)
_NO_SIGNAL = ~sa.select(signals.c.id).exists()
_KEYS_ARE_NEW = ~sa.exists().where(replays.c.key.in_(sa.select(text_list("new_keys"))))


@cache
def _clause(no_signal: bool, keys_are_new: bool) -> sa.ColumnElement[bool]:
    """A batch that has not assumed these does not pay for their part of the plan."""
    return sa.and_(_HOLD, *[_NO_SIGNAL] * no_signal, *[_KEYS_ARE_NEW] * keys_are_new)


@dataclass(slots=True)
class Assumptions:
    revisions: dict[str, int] = field(default_factory=dict)
    """Of cases. The check also locks them."""
    versions: dict[str, int] = field(default_factory=dict)
    """The current ones, of processes that are not retired."""
    marks: dict[str, int] = field(default_factory=dict)
    """The revision of the node's last commit."""
    no_topic_is_paused: bool = False
    no_signal_is_unheard: bool = False
    new_keys: list[str] = field(default_factory=list)
    """Idempotency keys under which nothing is stored."""

    def __bool__(self) -> bool:
        remembered = self.revisions or self.versions or self.marks or self.new_keys
        return bool(remembered or self.no_topic_is_paused or self.no_signal_is_unheard)

    def condition(self) -> Condition:
        if not self:
            return ALWAYS
        return Condition(
            _clause(self.no_signal_is_unheard, bool(self.new_keys)),
            {
                "assumed_cases": _pairs(self.revisions),
                "assumed_commit_marks": _pairs(self.marks),
                "assumed_processes": _pairs(self.versions),
                "assumed": len(self.revisions) + len(self.marks) + len(self.versions),
                "may_be_paused": not self.no_topic_is_paused,
                "new_keys": as_list(self.new_keys),
            },
        )


def _pairs(numbers: dict[str, int]) -> str:
    return as_list([f"{number:0{_WIDTH}}{key}" for key, number in numbers.items()])
