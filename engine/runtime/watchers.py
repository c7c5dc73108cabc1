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


def variable_topic(name: str) -> str:
    return f"variable {name}"


def signal_topic(name: str) -> str:
    return f"signal {name}"


def watch(token: Token, *topics: str) -> None:
    """A token that is saved apart is entered under the nearest one that is not.

    So the case's own row does not grow with the instances of an activity.
    """
    anchor = next(each for each in token.upwards() if each.part == 0)
    known = token.case.watchers.get(anchor.id, [])
    token.case.watchers[anchor.id] = sorted({*known, *topics})


def watching(case: Case, topics: Iterable[str], source: Token | None = None) -> list[Token]:
    """The watchers of these topics, among other tokens around them. Oldest first.

    What happens in the `source` does not concern the other instances of its activity.
    """
    wanted, found = set(topics), []
    for anchor_id, watched in list(case.watchers.items()):
        if not wanted.isdisjoint(watched):
            top = case.tasks[anchor_id]
            if source is not None and top in source.upwards():
                top = source
            found += [top, *top.descendants()]
    return sorted(found, key=lambda token: number_of(token.id))
