"""What a typed text may stand for. Lists write names, amounts and dates in more ways than one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import product

from amends.engine.access.visibility import Viewer
from amends.engine.runtime.search import TERM_LENGTH, folded
from amends.models.cases.searching import Search

_UMLAUTS = {"ä": "ae", "ö": "oe", "ü": "ue"}
_SPELT_OUT = re.compile("([aou]e)")
_MOST_UMLAUTS = 3
_AMOUNT = re.compile(r"(-?\d{1,3}(?:[ .,'\u2019]\d{3})+|-?\d+)(?:[.,](\d*))?")
_DATES = "%d.%m.%Y", "%b %d, %Y", "%d %b %Y"
_CASE_NAME = re.compile("#([0-9a-f]{8})")


def search_for(viewer: Viewer, typed: str) -> Search | None:
    if not (text := folded(typed)):
        return None
    readings = {text, *_spellings(typed), *_amounts(text), *_dates(text)}
    name = _CASE_NAME.fullmatch(text)
    return Search(
        text,
        sorted({each[:TERM_LENGTH] for each in readings}),
        sorted(set(_choices(viewer, text))),
        name[1] if name else None,
    )


def _spellings(typed: str) -> Iterator[str]:
    """Müller and Mueller find each other."""
    spelt_out = folded(typed.casefold().translate(str.maketrans(_UMLAUTS)))
    parts = _SPELT_OUT.split(spelt_out, _MOST_UMLAUTS)
    ways = ((part, part[0]) if n % 2 else (part,) for n, part in enumerate(parts))
    return map("".join, product(*ways))


def _amounts(text: str) -> Iterator[str]:
    """1,590.00 and 1.590,00 are stored as 1590.00."""
    if found := _AMOUNT.fullmatch(text):
        whole = re.sub(r"[^\d-]", "", found[1])
        yield whole if found[2] is None else f"{whole}.{found[2]}"
        yield text.replace(",", ".")


def _dates(text: str) -> Iterator[str]:
    for pattern in _DATES:
        with suppress(ValueError):
            yield datetime.strptime(text, pattern).date().isoformat()  # noqa: DTZ007


def _choices(viewer: Viewer, text: str) -> Iterator[tuple[str, str]]:
    """A list shows a choice by its label, and the case holds its id."""
    for row in viewer.visible_processes():
        process = viewer.version(row.id)
        for field in (each for name in process.search for each in process.fields.get(name, ())):
            for value, label in field.choices.items():
                if f" {text}" in f" {folded(label)}":
                    yield field.id, folded(value)[:TERM_LENGTH]
