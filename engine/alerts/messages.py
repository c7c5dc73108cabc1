"""A message in plain text, in which nothing that users wrote can act as anything but text."""

from collections.abc import Sequence
from dataclasses import dataclass
from gettext import NullTranslations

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


def linked(text: str, public_url: str | None, path: str) -> str:
    return f"{text}\n{public_url.rstrip('/')}{path}" if public_url else text


def shortened(paragraphs: Sequence[str], words: NullTranslations) -> list[str]:
    more = len(paragraphs) - MAX_PARAGRAPHS
    rest = [words.gettext("And %(n)s more.") % {"n": more}] if more > 0 else []
    return [*paragraphs[:MAX_PARAGRAPHS], *rest]
