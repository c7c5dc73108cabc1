"""Cuts FEEL into words and signs, and knows which runs of them are names."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_LETTER = r"\w?\u00b7\u0300-\u1fff\u200c\u200d\u203f\u2040\u2070-\u218f\u2c00-\u2fef\u3001-\ud7ff"
_TOKEN = re.compile(
    rf"""(?P<space>[\s\u200b\ufeff]+|//[^\n]*|/\*.*?\*/)
    |(?P<string>"(?:[^"\\]|\\.)*")
    |(?P<unclosed>".*|/\*.*)
    |(?P<quoted>`[^`]*`)
    |(?P<number>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<word>[{_LETTER}\U00010000-\U000effff]+)
    |(?P<sign>\.\.|\*\*|[<>!]=|->|.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(0[0-9a-fA-F]{5}|10[0-9a-fA-F]{4})|([\"'\\nrt]))")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


class Token(NamedTuple):
    kind: str
    text: str
    start: int


def tokenize(code: str) -> list[Token]:
    found = _TOKEN.finditer(code)
    return [Token(m.lastgroup or "", m[0], m.start()) for m in found if m.lastgroup != "space"]


def unquote(literal: str) -> str:
    """Other backslashes stay, as patterns need them. Two halves of a character become one."""
    text = _ESCAPE.sub(
        lambda m: _CONTROLS.get(m[3], m[3]) if m[3] else chr(int(m[1] or m[2], 16)), literal[1:-1]
    )
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Names:
    """A name may hold keywords and signs, as in `Loan-to-value` or `Terms and conditions`.

    Only knowing it tells such a name from a calculation.
    """

    def __init__(self, names: Iterable[str] = (), outer: "Names | None" = None) -> None:
        self._outer = outer
        self._by_first: dict[str, dict[int, dict[tuple[str, ...], str]]] = {}
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        if not name.isidentifier() and (words := tuple(each.text for each in tokenize(name))):
            self._by_first.setdefault(words[0], {}).setdefault(len(words), {})[words] = name

    def longest(self, tokens: Sequence[Token], at: int) -> tuple[int, str]:
        """The name that begins at this token, after how many tokens it has."""
        best = self._outer.longest(tokens, at) if self._outer else (0, "")
        for length, names in self._by_first.get(tokens[at].text, {}).items():
            words = tuple(each.text for each in tokens[at : at + length])
            if length >= best[0] and words in names:
                best = length, names[words]
        return best
