"""Functions of strings."""

import base64
import uuid
from typing import Any

from amends.engine.expressions.feel.functions import patterns
from amends.engine.expressions.feel.functions.signatures import Defined
from amends.engine.expressions.feel.run import make_room


def _substring(text: str, position: Any, length: Any = None) -> str:
    start = int(position)
    if not start or (length is not None and length < 0):
        raise ValueError("positions count from 1, and a length cannot be negative")
    return text[start - (start > 0) :][: None if length is None else int(length)]


def _join(
    items: list[Any], delimiter: str | None = None, prefix: str = "", suffix: str = ""
) -> str:
    texts = [each for each in items if each is not None]
    if any(type(each) is not str for each in texts):
        raise ValueError("only strings can be joined")
    make_room(str, sum(map(len, texts)) + len(delimiter or "") * len(texts))
    return prefix + (delimiter or "").join(texts) + suffix


DEFINED: Defined = {
    "substring(string: string, start position: number, length?: number|null)": _substring,
    "string length(string: string)": len,
    "upper case(string: string)": str.upper,
    "lower case(string: string)": str.lower,
    "substring before(string: string, match: string)": lambda text, match: text[
        : max(text.find(match), 0)
    ],
    "substring after(string: string, match: string)": lambda text, match: (
        text.partition(match)[2] if match else text
    ),
    "contains(string: string, match: string)": str.__contains__,
    "starts with(string: string, match: string)": str.startswith,
    "ends with(string: string, match: string)": str.endswith,
    "matches(input: string, pattern: string, flags?: string|null)": patterns.matches,
    "replace(input: string, pattern: string, replacement: string, flags?: string|null)": (
        patterns.replace
    ),
    "split(string: string, delimiter: string)": patterns.split,
    "extract(string: string, pattern: string)": patterns.extract,
    "string join(list: list, delimiter?: string|null)": _join,
    "string join(list: list, delimiter: string|null, prefix: string, suffix: string)": _join,
    "trim(string: string)": str.strip,
    "is blank(string: string)": lambda text: not text.strip(),
    "uuid()": lambda: str(uuid.uuid4()),
    "to base64(value: string)": lambda text: base64.b64encode(text.encode()).decode(),
    "from base64(value: string)": lambda text: base64.b64decode(text, validate=True).decode(),
}
