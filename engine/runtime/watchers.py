"""Finds the tokens that must hear of what happens elsewhere in their case."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from amends.engine.runtime.token import number_of

if TYPE_CHECKING:
    from amends.engine.runtime.case import Case
    from amends.engine.runtime.token import Token

PERFORMERS = "performers"
ANY_VARIABLE = "variables"
_SIGNAL = "signal "


def variable_topic(name: str) -> str:
    return f"variable {name}"


def signal_topic(name: str) -> str:
    return f"{_SIGNAL}{name}"


def signals_watched(case: Case) -> set[str]:
    topics = (topic for watched in case.watchers.values() for topic in watched)
    return {topic.removeprefix(_SIGNAL) for topic in topics if topic.startswith(_SIGNAL)}


def watch(token: Token, *topics: str) -> None:
    """Register the token for these topics.

    One that is saved in a row of its own is registered under its nearest owner that is not, so that
    the case's row does not grow with the instances of an activity.
    """
    anchor = next(each for each in token.upwards() if each.part == 0)
    known = token.case.watchers.get(anchor.id, [])
    token.case.watchers[anchor.id] = sorted({*known, *topics})


def watching(case: Case, topics: Iterable[str], source: Token | None = None) -> list[Token]:
    """The tokens that may watch these topics, oldest first. Callers must check each one.

    If `source` is inside a multi-instance activity, the other instances are left out.
    """
    wanted, found = set(topics), []
    for anchor_id, watched in list(case.watchers.items()):
        if not wanted.isdisjoint(watched):
            top = case.tasks[anchor_id]
            if source is not None and top in source.upwards():
                top = source
            found += [top, *top.descendants()]
    return sorted(found, key=lambda token: number_of(token.id))
