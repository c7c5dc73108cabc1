"""What differs between two versions of a decision, and of all that it needs."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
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
    for how, *ends in SequenceMatcher(None, before, after).get_opcodes():
        for was, now in zip_longest(range(*ends[:2]), range(*ends[2:])) if how != "equal" else ():
            label = f"{new.name}, rule {(was if now is None else now) + 1}"
            earlier = None if was is None else dict(before[was])
            yield _difference(
                new.key, "rule", label, earlier, None if now is None else dict(after[now])
            )


def entries_of(table: Table, rule: Rule) -> Settings:
    """Without those that say nothing, so that a new column leaves the other rules unchanged."""
    labels = [f"if {each.label}" for each in table.columns]
    labels += [f"then {each.label}" for each in table.outputs]
    entries: Settings = {}
    for label, text in zip(labels, rule.texts, strict=True):
        if text not in ("", "-"):
            entries[label] = f"{entries[label]} and {text}" if label in entries else text
    return entries
