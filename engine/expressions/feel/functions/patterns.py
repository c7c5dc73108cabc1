"""XPath's regular expressions, on an engine that can be stopped. Java's additions work too."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from amends.engine.expressions.feel.run import TOO_SLOW, LimitReached, current, make_room, step

if TYPE_CHECKING:
    from regex import Match, Pattern

MAX_PATTERN = 10_000
MAX_WRITTEN_OUT = 100_000
"""Characters, with each counted repetition written out, as compiling it does."""
_PIECE = re.compile(r"\\[pP]\{[^}]*\}|\\.|\{[0-9]+(?:,[0-9]*)?\}|-\[|\[\^?|&&|.", re.DOTALL)
_CLASS_OR_SPACE = re.compile(r"(\[(?:\\.|[^\]\\])*\]|\\[^\s])|\s", re.DOTALL)
_REFERENCE = re.compile(r"\\([\\$])|\$([0-9]+)|([\\$])")
_NAME_START, _NAME = r"\p{L}_:", r"\p{L}\p{Nd}\p{M}._:\-"
_ESCAPES = {
    r"\i": f"[{_NAME_START}]",
    r"\I": f"[^{_NAME_START}]",
    r"\c": f"[{_NAME}]",
    r"\C": f"[^{_NAME}]",
}


@lru_cache(maxsize=256)
def _compiled(pattern: str, flags: str) -> "Pattern[str]":
    import regex

    if not set(flags) <= set("smixq"):
        raise ValueError(f"{flags!r:.20} are not flags; use s, m, i, x or q")
    if len(pattern) > MAX_PATTERN:
        raise LimitReached(f"a pattern has more than {MAX_PATTERN:,} characters")
    if "q" in flags:
        translated = regex.escape(pattern)
    else:
        bare = _CLASS_OR_SPACE.sub(lambda m: m[1] or "", pattern) if "x" in flags else pattern
        translated = "".join(_translate(bare, flags))
    options = "".join(flag for flag in "smi" if flag in flags)
    try:
        return regex.compile(f"(?V1{options}-f){translated}", cache_pattern=False)
    except (regex.error, KeyError, AttributeError) as error:
        raise ValueError(f"the pattern {pattern!r:.80} is not valid: {error}") from None


def _check_size(size: int) -> None:
    if size > MAX_WRITTEN_OUT:
        raise LimitReached(f"a pattern, written out, has more than {MAX_WRITTEN_OUT:,} characters")


def _as_block(piece: str) -> str:
    """In XPath, `IsGreek` names a block of Unicode. The library writes that `InGreek`."""
    import regex

    if piece[2:5] == "{Is":
        with suppress(regex.error):
            return regex.compile(piece.replace("{Is", "{In"), cache_pattern=False).pattern
    return piece


def _translate(pattern: str, flags: str) -> Iterator[str]:
    outside = {".": "." if "s" in flags else r"[^\n\r]", "$": "$" if "m" in flags else r"\Z"}
    classes, sizes, last = 0, [0], 1
    for piece in map(_as_block, _PIECE.findall(pattern)):
        is_reference = classes and piece[0] == "\\" and piece[1:].isdigit()
        if is_reference or (piece[:2] in (r"\p", r"\P") and " " in piece):
            raise ValueError(f"the pattern {pattern!r:.80} is not valid at {piece:.40}")
        if piece[0] == "[" or piece == "-[":
            yield "--[" if classes and piece == "-[" else piece
            classes += 1
            continue
        if classes:
            classes -= piece == "]"
            yield "\\" + piece if piece in ("|", "~") else _ESCAPES.get(piece, piece)
            sizes[-1], last = sizes[-1] + (not classes), 1
            continue
        if piece == "(":
            sizes.append(0)
        elif piece == ")" and len(sizes) > 1:
            last = sizes.pop() or 1
            sizes[-1] += last
        elif piece[0] == "{" and len(piece) > 1:
            last *= max(1, int(piece[1:-1].partition(",")[0][:10]))
            sizes[-1] += last
        else:
            sizes[-1], last = sizes[-1] + 1, 1
        _check_size(sizes[-1])
        # A brace that counts nothing is a brace, not the library's own fuzzy matching.
        yield r"\{" if piece == "{" else outside.get(piece) or _ESCAPES.get(piece, piece)


def _found(text: str, pattern: str, flags: str | None) -> Iterator["Match[str]"]:
    compiled = _compiled(pattern, flags or "")
    try:
        for match in compiled.finditer(text, timeout=current().seconds_left()):
            step()
            yield match
    except (TimeoutError, MemoryError):
        raise LimitReached(f"{TOO_SLOW}, in the pattern {pattern!r:.80}") from None


def matches(text: str, pattern: str, flags: str | None = None) -> bool:
    return next(_found(text, pattern, flags), None) is not None


def extract(text: str, pattern: str) -> list[str]:
    return [match[0] for match in _found(text, pattern, None)]


def split(text: str, pattern: str) -> list[str]:
    parts, at = [], 0
    for match in _found(text, pattern, None):
        if match[0] or 0 < match.start() < len(text):
            parts.append(text[at : match.start()])
            at = match.end()
    return [*parts, text[at:]]


def replace(text: str, pattern: str, replacement: str, flags: str | None = None) -> str:
    parts, at = [], 0
    for match in _found(text, pattern, flags):
        new = replacement if "q" in (flags or "") else _filled(replacement, match)
        make_room(str, len(new))
        parts += [text[at : match.start()], new]
        at = match.end()
    return "".join([*parts, text[at:]])


def _filled(replacement: str, match: "Match[str]") -> str:
    def piece(reference: re.Match[str]) -> str:
        escaped, digits, stray = reference.groups()
        if stray:
            raise ValueError(f"in a replacement, write {stray} as \\{stray}")
        if escaped:
            return escaped
        length = min(len(digits), 5)
        while length > 1 and int(digits[:length]) > match.re.groups:
            length -= 1
        number = int(digits[:length])
        group = (match[number] if number <= match.re.groups else None) or ""
        make_room(str, len(group))
        return group + digits[length:]

    return _REFERENCE.sub(piece, replacement)
