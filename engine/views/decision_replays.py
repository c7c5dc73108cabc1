"""What would change? Replays a decision's latest evaluations against another version of it."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from amends.client.values import decode
from amends.engine.access.decisions import sees_decision
from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.deployment import archives
from amends.engine.deployment.checking import check_decisions
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs
from amends.engine.errors import Invalid, NotFound, Phrase
from amends.engine.findings import ModelRefused
from amends.engine.runtime.case import Case
from amends.engine.runtime.values import is_same_value
from amends.engine.transactions import inspection
from amends.engine.versions.decision_differences import entries_of
from amends.engine.views.decisions import compiled
from amends.engine.views.rows import opened_decision
from amends.models.cases import evaluations
from amends.models.db.schema import Record

if TYPE_CHECKING:
    from amends.engine.decisions.graph import Element, Evaluation
    from amends.engine.decisions.models import Model

DEFAULT_REPLAYED, MOST_REPLAYED = 1000, 10_000
_MOST_EXAMPLES = 50
_SECONDS = 20
_ON_UPLOAD, _SECONDS_ON_UPLOAD = 200, 2


class Cause(Struct, frozen=True):
    table: str | None
    """Null where no rule is the cause, but a formula, a type or a hit policy."""
    version: int
    """The one that had decided, and whose numbers `rules_before` has."""
    rules_before: tuple[int, ...]
    rules_after: tuple[int, ...]
    count: int = 0


class Example(Struct):
    case_id: str
    entry: int
    at: datetime
    inputs: dict[str, Any]
    before: Any
    after: Any
    failure: str | None


class Replay(Struct):
    decision: str
    replayed: int = 0
    different: int = 0
    failed: int = 0
    """Those among the different ones that would be an incident."""
    causes: list[Cause] = []
    examples: list[Example] = []
    """The latest that differ. Empty for someone who may not see the cases."""
    read_from_cases: list[str] = []
    """Variables that were not read then, and so are taken from what each case holds now."""
    is_cut_short: bool = False
    """Time ran out before all that were asked for were replayed."""


@needs(Permission.DEPLOY)
def of_files(door: Door, key: str, files: Iterable[File], last: int = DEFAULT_REPLAYED) -> Replay:
    """Against the decision in these files, which are not deployed."""
    checked = check_decisions(archives.unpack(files).files, analysed=False)
    if any(each.severity == "error" for each in checked.findings):
        raise ModelRefused(checked.findings)
    if key not in checked.sources:
        raise Invalid(Phrase("These files have no decision '%(key)s'.", key=key[:80]))
    with door.reading() as viewer:
        compiled(viewer, key, None)
        return _Replaying(viewer, door, checked.sources[key].elements[key]).run(last, _SECONDS)


@needs(Permission.SEE_MODELS)
def of_version(door: Door, key: str, number: int, last: int = DEFAULT_REPLAYED) -> Replay:
    with door.reading() as viewer:
        return _Replaying(viewer, door, compiled(viewer, key, number).element).run(last, _SECONDS)


def of_upload(viewer: Viewer, door: Door, sources: Mapping[str, Model]) -> list[Replay]:
    """A short one for each decision that cases have used."""
    sees, seconds = sees_decision(viewer), _SECONDS_ON_UPLOAD / max(len(sources), 1)
    elements = (model.elements[key] for key, model in sources.items() if sees(key))
    replays = (_Replaying(viewer, door, each).run(_ON_UPLOAD, seconds) for each in elements)
    return [each for each in replays if each.replayed]


class _Edits(NamedTuple):
    gone: set[int]
    """The numbers of the rules that only the old table has."""
    added: set[int]
    is_changed: bool
    """Also if its rules are only in another order."""


class _Replaying:
    def __init__(self, viewer: Viewer, door: Door, new: Element) -> None:
        self._viewer, self._new = viewer, new
        self._shows_data = door.by.may(Permission.SEE_CASES)
        self._tables = {table.key: table for table in new.tables()}
        self._known: dict[tuple[int, str], _Edits] = {}

    def run(self, last: int, seconds: float) -> Replay:
        if not 1 <= last <= MOST_REPLAYED:
            raise Invalid(Phrase("Replay 1 to %(most)s evaluations.", most=MOST_REPLAYED))
        viewer, replay, deadline = self._viewer, Replay(self._new.key), monotonic() + seconds
        causes: Counter[Cause] = Counter()
        unrecorded: set[str] = set()
        for row in evaluations.latest(viewer.connection, replay.decision, viewer.limit, last):
            if replay.replayed and monotonic() > deadline:
                replay.is_cut_short = True
                break
            then = opened_decision(viewer, row.case_id, decode(row.details)["decision"])
            absent = set(then.get("absent", ()))
            variables = ChainMap(then["inputs"], _HeldNow(viewer, row.case_id, absent))  # type: ignore[arg-type]
            zone = viewer.place(viewer.version(row.version_id).zone, None).zone
            now = self._new.attempt(variables, row.at.astimezone(ZoneInfo(zone)))
            unrecorded |= now.inputs.keys() - then["inputs"].keys()
            replay.replayed += 1
            if now.failure or not _is_same(then["result"], now.result):
                replay.different += 1
                replay.failed += bool(now.failure)
                causes.update(self._causes(then["version"], then["rules"], now.rules))
                if len(replay.examples) < _MOST_EXAMPLES and self._may_see(row):
                    replay.examples.append(_example(row, then, now))
        replay.causes = [replace(cause, count=count) for cause, count in causes.most_common()]
        replay.read_from_cases = sorted(unrecorded)
        return replay

    def _may_see(self, row: Record) -> bool:
        try:
            return self._shows_data and bool(self._viewer.case(row.case_id))
        except NotFound:
            return False

    def _causes(
        self, version: int, before: dict[str, list[int]], after: dict[str, list[int]]
    ) -> list[Cause]:
        """A table that only gets another input from the one before it is not the cause."""
        edited, moved = [], []
        for key, table in self._tables.items():
            was, now = tuple(before.get(key, ())), tuple(after.get(key, ()))
            gone, added, is_changed = self._edits(version, key)
            if gone.intersection(was) or added.intersection(now):
                edited.append(Cause(table.name, version, was, now))
            elif is_changed and (was or now):
                moved.append(Cause(table.name, version, was, now))
        return edited or moved or [Cause(None, version, (), ())]

    def _edits(self, version: int, key: str) -> _Edits:
        if (version, key) not in self._known:
            decision = self._viewer.decision(self._new.key, version)
            assert decision is not None
            old = next((each for each in decision.element.tables() if each.key == key), None)
            before, after = (
                [frozenset(entries_of(table, rule).items()) for rule in table.rules]
                if table
                else []
                for table in (old, self._tables[key])
            )
            gone, added = _only_in(before, set(after)), _only_in(after, set(before))
            self._known[version, key] = _Edits(gone, added, before != after)
        return self._known[version, key]


def _only_in(rules: list[Any], others: set[Any]) -> set[int]:
    return {number for number, rule in enumerate(rules, 1) if rule not in others}


def _example(row: Record, then: dict[str, Any], now: Evaluation) -> Example:
    inputs = then["inputs"] | now.inputs
    return Example(row.case_id, row.number, row.at, inputs, then["result"], now.result, now.failure)


def _is_same(one: Any, other: Any) -> bool:
    """900 is 900.00, but true is not 1."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    return is_same_value(one, other)


class _HeldNow(Mapping[str, Any]):
    """A case's variables, less those known to have been missing. It is loaded only if need be."""

    def __init__(self, viewer: Viewer, case_id: str, absent: set[str]) -> None:
        self._viewer, self._case_id, self._absent = viewer, case_id, absent

    @cached_property
    def _case(self) -> Case:
        return inspection.load(self._viewer, self._case_id)

    def __getitem__(self, name: str) -> Any:
        if name in self._absent:
            raise KeyError(name)
        return self._case.read(self._case.task_tree.data[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._case.task_tree.data.keys() - self._absent)

    def __len__(self) -> int:
        return sum(1 for _ in self)
