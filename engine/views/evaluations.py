"""How a case was decided: an evaluation from its history, with the tables of that time."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from amends.client.values import decode
from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.errors import NotFound, Phrase
from amends.engine.transactions.reader import Reader
from amends.engine.views.cases import Case
from amends.engine.views.rows import named, opened_decision
from amends.engine.views.timeline import Entry
from amends.models.cases import evaluations

if TYPE_CHECKING:
    from amends.engine.decisions.graph import Element

_ON_THE_PAGE_OF_A_CASE = 3


class Explanation(NamedTuple):
    entry: int
    at: datetime
    version: int
    version_id: int
    elements: list[Element]
    """The decision, and then all that it needs."""
    inputs: dict[str, Any]
    rules: dict[str, list[int]]
    result: Any


@needs(Permission.SEE_CASES)
def explanation(door: Door, case_id: str, entry: int) -> tuple[Case, Explanation]:
    with door.reading() as viewer:
        case = named(Case, viewer, viewer.case(case_id))
        if (row := evaluations.find(viewer.connection, case.id, entry)) is None:
            raise NotFound(Phrase("No decision was evaluated there."))
        return case, _explained(viewer, case.id, entry, row.at, decode(row.details)["decision"])


def latest_among(reader: Reader, case_id: str, entries: Sequence[Entry]) -> list[Explanation]:
    decided = [each for each in entries if "decision" in each.details][-_ON_THE_PAGE_OF_A_CASE:]
    return [_explained(reader, case_id, e.number, e.at, e.details["decision"]) for e in decided]


def _explained(
    reader: Reader, case_id: str, entry: int, at: datetime, stored: dict[str, Any]
) -> Explanation:
    decided = opened_decision(reader, case_id, stored)
    row = reader.decision_version(decided["key"], decided["version"])
    assert row is not None
    elements = reader.catalog.decisions.decision(reader.connection, row).element.reachable()
    facts = (decided[name] for name in ("inputs", "rules", "result"))
    return Explanation(entry, at, row.number, row.id, elements, *facts)
