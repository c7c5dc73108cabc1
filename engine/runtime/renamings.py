"""What a finished step is called now that its case has been migrated."""

from collections.abc import Sequence

from amends.engine.runtime.work import Saved


class Renaming(Saved):
    """One migration of a case."""

    entry: int
    """The number of its history entry."""
    source: int
    target: int
    names: dict[str, str] = {}
    """Only the ids that changed."""


def name_in(
    wanted: int, renamings: Sequence[Renaming], version: int, element: str, entry: int
) -> str:
    """The id, in the version `wanted`, of the element that an earlier entry or record names."""
    found = element
    for each in renamings:
        if each.entry > entry and each.source == version:
            version, element = each.target, each.names.get(element, element)
            if version == wanted:
                found = element
    return found
