"""Texts as the search compares them."""

import unicodedata

from amends.engine.runtime.names import MAX_NAME_LENGTH


def folded(text: str) -> str:
    """Without capitals and accents, so that "muller" finds "Müller"."""
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text)
        text = "".join(part for part in parts if not unicodedata.combining(part))
    return " ".join(text.casefold().split())[:MAX_NAME_LENGTH]


def last_word(text: str) -> str | None:
    """Indexed apart, so that a search for a surname finds a full name."""
    others, _, last = folded(text).rpartition(" ")
    return last if others else None
