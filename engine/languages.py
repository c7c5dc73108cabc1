"""The engine's words in another language. The pages and the mail share one catalogue."""

import gettext
import re
from functools import cache
from pathlib import Path

_CATALOGUES = Path(__file__).parents[1] / "webapp" / "translations"
_PLACEHOLDER = re.compile(r"%\((\w)\)s")
_SENTENCE_END = re.compile(r"(?<=[a-z'\d)][.?])\s+(?=[A-Z'])")
_LONGEST_MATCHED = 1000


@cache
def catalogue(language: str | None) -> gettext.NullTranslations:
    return gettext.translation("messages", _CATALOGUES, [language or "en"], fallback=True)


def translate(text: str, language: str) -> str:
    """For a sentence that was made, and perhaps stored, in English. An unknown one stays."""
    if len(text) <= _LONGEST_MATCHED and language != "en":
        for pieces, names, translation in _templates(language):
            if (values := _between(pieces, text)) is not None:
                # What stands in quotes is someone's own text.
                inner = (
                    each if before.endswith("'") else translate(each, language)
                    for before, each in zip(pieces, values, strict=False)
                )
                return translation % dict(zip(names, inner, strict=True))
    if _templates(language) and len(sentences := _SENTENCE_END.split(text)) > 1:
        return " ".join(translate(each, language) for each in sentences)
    return text


def _between(pieces: list[str], text: str) -> list[str] | None:
    """What stands between the fixed pieces of a template, or None if the text is not of it."""
    if len(pieces) == 1:
        return [] if text == pieces[0] else None
    first, *middle, last = pieces
    if not (text.startswith(first) and text[len(first) :].endswith(last)):
        return None
    rest, values = text[len(first) : len(text) - len(last)], []
    for piece in middle:
        value, found, rest = rest.partition(piece) if piece else ("", "-", rest)
        if not found:
            return None
        values.append(value)
    return [*values, rest]


@cache
def _templates(language: str) -> list[tuple[list[str], list[str], str]]:
    """The most telling first, as a short one also fits many texts of a longer one."""
    from babel.messages.mofile import read_mo  # Slow to import, and only pages need it.

    if (path := gettext.find("messages", str(_CATALOGUES), [language])) is None:
        return []
    with Path(path).open("rb") as file:
        messages = [each for each in read_mo(file) if each.context in ("sentence", b"sentence")]
    found = []
    for message in messages:
        parts = _PLACEHOLDER.split(str(message.id))
        found.append(
            ([each.replace("%%", "%") for each in parts[::2]], parts[1::2], str(message.string))
        )
    return sorted(found, key=lambda each: -sum(map(len, each[0])))
