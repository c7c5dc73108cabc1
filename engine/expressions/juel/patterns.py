"""Java's regular expression methods. They run in the sandbox, which can stop a runaway match."""

import re
from functools import partial
from typing import Any

from amends.engine.expressions import sandbox
from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.juel.operators import not_null
from amends.engine.expressions.values import MAX_ITEMS, excerpt

_REFERENCE = re.compile(r"\$([0-9])|\\(.)", re.DOTALL)
_ESCAPE = re.compile(r"\\.", re.DOTALL)
_CLASS_OR_ESCAPE = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*+\]?|\\.", re.DOTALL)
_CLASSES = {
    "d": "0-9",
    "w": "0-9A-Z_a-z",
    "s": r"\x20\t-\r",
    "D": "\\x00-/:-\U0010ffff",
    "W": "\\x00-/:-@\\x5b-\\x5e`\\x7b-\U0010ffff",
    "S": "\\x00-\\x08\\x0e-\\x1f!-\U0010ffff",
}
_SPLIT = """
parts, position = [], 0
for found in re.finditer(pattern, text):
    if found.end():
        parts.append(text[position:found.start()])
        position = found.end()
parts + [text[position:]]
"""


def _in_ascii(pattern: str) -> str:
    """Java's classes know only ASCII. The sandbox has no flag for that, so they are spelt out."""

    def spelt(found: re.Match[str], *, is_inside: bool = False) -> str:
        if found[0].startswith("["):
            return _ESCAPE.sub(partial(spelt, is_inside=True), found[0])
        members = _CLASSES.get(found[0][1])
        return found[0] if members is None else members if is_inside else f"[{members}]"

    return _CLASS_OR_ESCAPE.sub(spelt, pattern)


def _run(code: str, text: str, pattern: Any, **inputs: Any) -> Any:
    pattern = not_null(pattern)
    try:
        inputs |= {"text": text, "pattern": _in_ascii(pattern)}
        return sandbox.run(f"import re\n{code}", inputs)
    except ExpressionError as error:
        raise ExpressionError(f"the pattern {excerpt(pattern)} failed: {error}") from None


def matches(text: str, pattern: Any) -> Any:
    return _run("re.fullmatch(pattern, text) is not None", text, pattern)


def replace(text: str, pattern: Any, new: Any, count: int) -> Any:
    template = _REFERENCE.sub(
        lambda found: rf"\g<{found[1]}>" if found[1] else found[2].replace("\\", r"\\"),
        not_null(new),
    )
    return _run("re.sub(pattern, new, text, count=count)", text, pattern, new=template, count=count)


def split(text: str, pattern: Any) -> list[str]:
    parts: list[str] = _run(_SPLIT, text, pattern)
    if len(parts) > MAX_ITEMS:
        raise ExpressionError(f"the list would have more than {MAX_ITEMS:,} items")
    while text and parts and not parts[-1]:
        parts.pop()
    return parts
