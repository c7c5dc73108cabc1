"""Texts as the search compares them."""

import unicodedata
from typing import Any

from amends.client.values import encode
from amends.engine.expressions import ExpressionError, to_text
from amends.engine.runtime.names import MAX_NAME_LENGTH


def as_indexed(value: Any) -> str:
    """A variable may hold more than an expression can write, and a list must not refuse it."""
    try:
        return to_text(value)
    except ExpressionError:
        return encode(value).decode()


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
