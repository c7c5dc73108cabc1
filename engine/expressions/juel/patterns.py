"""Java's regular expression methods. They run in the sandbox, which can stop a runaway match."""

import re
from typing import Any

from amends.engine.expressions import sandbox
from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.juel.operators import not_null
from amends.engine.expressions.values import MAX_ITEMS, excerpt

_REFERENCE = re.compile(r"\$([0-9])|\\(.)", re.DOTALL)
_SPLIT = """
parts, position = [], 0
for found in re.finditer(pattern, text):
    if found.end():
        parts.append(text[position:found.start()])
        position = found.end()
parts + [text[position:]]
"""


def _run(code: str, text: str, pattern: Any, **inputs: Any) -> Any:
    pattern = not_null(pattern)
    try:
        # In Java, \w, \d, \s and ignoring case know only ASCII.
        inputs |= {"text": text, "pattern": f"(?a){pattern}"}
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
