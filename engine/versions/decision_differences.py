"""What differs between two versions of a decision, and of all that it needs."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING

from amends.engine.versions.differences import Changed, Difference

if TYPE_CHECKING:
    from amends.engine.decisions.graph import Element
    from amends.engine.decisions.tables import Rule, Table
    from amends.engine.runtime.specs.decisions import Decision

Settings = dict[str, str]


def compare(old: Decision, new: Decision) -> list[Difference]:
    before, after = _parts(old), _parts(new)
    found = [
        _difference(
            key, kind, label, *(each[key][2] if key in each else None for each in (before, after))
        )
        for key, (kind, label, _) in (before | after).items()
    ]
    tables = {table.key: table for table in old.element.tables()}
    for table in new.element.tables():
        if table.key in tables:
            found += _rules(tables[table.key], table)
    return list(filter(None, found))


def _difference(
    key: str, kind: str, label: str, before: Settings | None, after: Settings | None
) -> Difference | None:
    old, new = before or {}, after or {}
    changed = [Changed(n, old.get(n), new.get(n)) for n in old | new if old.get(n) != new.get(n)]
    if before is None or after is None:
        return Difference("added" if before is None else "removed", key, kind, label, changed)
    return Difference("changed", key, kind, label, changed) if changed else None


def _parts(decision: Decision) -> dict[str, tuple[str, str, Settings]]:
    parts: dict[str, tuple[str, str, Settings]] = {
        each.key: (each.kind, each.label, _settings(each)) for each in decision.element.reachable()
    }
    for model in decision.model.with_imports():
        for name, text in model.types.texts.items():
            parts[f"type {name}"] = "type", name, {"definition": text}
    return parts


def _settings(element: Element) -> Settings:
    settings = {"name": element.label, "variable": element.name, "type": element.type.name}
    settings["requires"] = ", ".join(sorted(each.label for _, each in element.requires))
    settings["gives"] = ", ".join(each.label for each in element.outputs)
    settings["version tag"] = element.version_tag or ""
    for place, text in element.logic.outline if element.logic else ():
        name = f"formula{place.removeprefix(element.label)}"
        settings[name] = f"{settings[name]}\n{text}" if name in settings else text
    for table, _ in element.logic.tables if element.logic else ():
        place = table.name.removeprefix(element.label)
        settings[f"hit policy{place}"] = f"{table.policy} {table.aggregation or ''}".strip()
        for kind, columns in (("input", table.columns), ("output", table.outputs)):
            for number, each in enumerate(columns, 1):
                facts = (each.text, each.type.name, each.allowed_text, each.default_text)
                settings[f"{kind} {number}{place}"] = " | ".join(filter(None, facts))
    return {name: text for name, text in settings.items() if text}


def _rules(old: Table, new: Table) -> Iterator[Difference | None]:
    """Rules are paired by their entries, since a spreadsheet's export gives them new ids."""
    before, after = ([tuple(entries_of(t, rule).items()) for rule in t.rules] for t in (old, new))
    kept = [(-1, -1), *_unchanged(before, after), (len(before), len(after))]
    for first, last in pairwise(kept):
        for was, now in zip_longest(range(first[0] + 1, last[0]), range(first[1] + 1, last[1])):
            label = f"{new.name}, rule {(was if now is None else now) + 1}"
            earlier = None if was is None else dict(before[was])
            yield _difference(
                new.key, "rule", label, earlier, None if now is None else dict(after[now])
            )


def _unchanged(before: Sequence[Hashable], after: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The places of the most rules that both have in the same order.

    This is a longest rising subsequence. difflib takes most of a minute on the largest tables.
    """
    places: dict[Hashable, list[int]] = {}
    for was in reversed(range(len(before))):
        places.setdefault(before[was], []).append(was)
    ends: list[tuple[int, int]] = []  # For each length, the earliest end of a run that long.
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for now, rule in enumerate(after):
        if places.get(rule):
            pair = places[rule].pop(), now
            length = bisect_left(ends, pair)
            previous[pair] = ends[length - 1] if length else None
            ends[length : length + 1] = [pair]
    run = ends[-1:]
    while run and (earlier := previous[run[-1]]):
        run.append(earlier)
    return run[::-1]


def entries_of(table: Table, rule: Rule) -> Settings:
    """Without those that say nothing, so that a new column leaves the other rules unchanged."""
    labels = [f"if {each.label}" for each in table.columns]
    labels += [f"then {each.label}" for each in table.outputs]
    entries: Settings = {}
    for label, text in zip(labels, rule.texts, strict=True):
        if text not in ("", "-"):
            entries[label] = f"{entries[label]} and {text}" if label in entries else text
    return entries
