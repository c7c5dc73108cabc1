"""A message in plain text, in which nothing that users wrote can act as anything but text."""

from collections.abc import Sequence
from dataclasses import dataclass

MAX_PARAGRAPHS = 10
_MAX_QUOTED = 100
# Apprise escapes markup for each service, but not every service honours escapes. These would
# make a mention or a link, so they give way to characters that only look like them.
_HARMLESS = str.maketrans("<>@[]", "\u2039\u203a\uff20\uff3b\uff3d")


@dataclass(frozen=True)
class Message:
    title: str
    """It becomes a mail header, so it holds only our own words and numbers."""
    body: str


def quoted(text: str) -> str:
    line = "".join(each if each.isprintable() else " " for each in text[:_MAX_QUOTED])
    cut = "…" if len(text) > _MAX_QUOTED else ""
    return "“" + line.translate(_HARMLESS).replace("://", "\uff1a//") + cut + "”"


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def linked(text: str, public_url: str | None, path: str) -> str:
    return f"{text}\n{public_url.rstrip('/')}{path}" if public_url else text


def shortened(paragraphs: Sequence[str]) -> list[str]:
    more = len(paragraphs) - MAX_PARAGRAPHS
    return [*paragraphs[:MAX_PARAGRAPHS], *([f"And {more:,} more."] if more > 0 else [])]
