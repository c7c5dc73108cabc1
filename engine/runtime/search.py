"""Texts as the search compares them."""

import re
import unicodedata
from typing import Any

from amends.client.values import encode
from amends.engine.expressions import ExpressionError, to_text
from amends.engine.runtime.names import MAX_NAME_LENGTH

KEY = ""
"""The name under which the terms of a business key are stored. No variable has it."""
TERM_LENGTH = 60
# A letter or digit that follows none. The digits after a number's point or comma start no word.
_WORD_START = re.compile(r"(?<![^\W_])(?<!\d[.,])[^\W_]")
_KEY_TERMS = 2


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


def terms(name: str, text: str) -> set[str]:
    """The text from each of its words on, so that a search for a beginning finds any part of it.

    `name` is a variable's, or KEY. A key's own beginning is indexed with its case, and only its
    last words here: most cases have a key, and each term is a row to write.
    """
    text = folded(text)
    starts = [found.start() for found in _WORD_START.finditer(text, 1)]
    starts = starts[-_KEY_TERMS:] if name == KEY else [0, *starts]
    return {text[start : start + TERM_LENGTH] for start in starts} - {""}
