"""What a batch has taken from its node's memory. The statement that writes it checks all of it."""

from dataclasses import dataclass, field
from functools import cache
from itertools import compress

import msgspec
import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.cases.replays import replays
from amends.models.cases.signals import signals
from amends.models.db import releases
from amends.models.db.bulk import ALWAYS, Condition
from amends.models.db.commit_marks import commit_marks
from amends.models.db.dialects import as_list, text_list
from amends.models.versions.processes import processes
from amends.models.work.topics import paused_topics


def _having(key: sa.Column[str], number: sa.Column[int]) -> sa.Select[str]:
    # A pair travels as one text, with a number of 20 digits, so that all are one parameter.
    pair = text_list(f"assumed_{key.table.name}")
    return sa.select(key).where(
        key == sa.func.substr(pair, sa.text("21")),
        number == sa.cast(sa.func.substr(pair, sa.text("1, 20")), sa.BigInteger),
    )


def _count_is(rows: sa.Select[str], parameter: str) -> sa.ColumnElement[bool]:
    count = sa.select(sa.func.count()).select_from(rows.subquery()).scalar_subquery()
    return count == sa.bindparam(parameter, type_=sa.Integer)


# A row that someone else holds counts as changed, so the check never waits.
_CASES_ARE_UNCHANGED = _count_is(
    _having(cases.c.id, cases.c.revision).with_for_update(of=cases, skip_locked=True), "case_count"
)
_MARK_IS_UNCHANGED = (
    sa.select(commit_marks.c.node)
    .where(commit_marks.c.node == sa.bindparam("marked_node"))
    .where(commit_marks.c.revision == sa.bindparam("marked_revision"))
    .with_for_update(skip_locked=True)
    .exists()
)
_VERSIONS_ARE_CURRENT = _count_is(
    _having(processes.c.key, processes.c.version_id).where(~processes.c.retired), "process_count"
)
_CHECKS = (
    releases.MAY_WRITE,
    _CASES_ARE_UNCHANGED,
    _MARK_IS_UNCHANGED,
    _VERSIONS_ARE_CURRENT,
    ~sa.select(paused_topics.c.topic).exists(),
    ~sa.select(signals.c.id).exists(),
    ~sa.exists().where(replays.c.key.in_(sa.select(text_list("new_keys")))),
)


@cache
def _clause(needed: tuple[bool, ...]) -> sa.ColumnElement[bool]:
    """A batch pays only for the checks of what it has assumed."""
    return sa.and_(*compress(_CHECKS, needed))


@dataclass(slots=True)
class Assumptions:
    release_may_write: bool = False
    revisions: dict[str, int] = field(default_factory=dict)
    """Of cases. The check also locks them."""
    mark: tuple[str, int] | None = None
    """The node, and the revision of its last commit."""
    versions: dict[str, int] = field(default_factory=dict)
    """The current ones, of processes that are not retired."""
    no_topic_is_paused: bool = False
    no_signal_is_unheard: bool = False
    new_keys: list[str] = field(default_factory=list)
    """Idempotency keys under which nothing is stored."""

    def __bool__(self) -> bool:
        return any(self._needed_checks())

    def condition(self) -> Condition:
        if not any(needed := self._needed_checks()):
            return ALWAYS
        node, revision = self.mark or (None, None)
        return Condition(
            _clause(needed),
            {
                "assumed_cases": _pairs(self.revisions),
                "case_count": len(self.revisions),
                "marked_node": node,
                "marked_revision": revision,
                "assumed_processes": _pairs(self.versions),
                "process_count": len(self.versions),
                "new_keys": self.new_keys and as_list(self.new_keys),
            },
        )

    def _needed_checks(self) -> tuple[bool, ...]:
        """In the order of `_CHECKS`."""
        return (
            self.release_may_write,
            bool(self.revisions),
            bool(self.mark),
            bool(self.versions),
            self.no_topic_is_paused,
            self.no_signal_is_unheard,
            bool(self.new_keys),
        )


def _pairs(numbers: dict[str, int]) -> str:
    return msgspec.json.encode([f"{number:020}{key}" for key, number in numbers.items()]).decode()
