"""The formats of a saved case."""

FORMATS = {1: "0001"}
"""Each has the first release that reads it, named by its schema."""
NEWEST = max(FORMATS)


def read_since(release: str) -> int:
    """The newest format that this release and all later ones read."""
    return max(number for number, first in FORMATS.items() if first <= release)
