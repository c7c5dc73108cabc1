"""Keeps the secrets that a service echoes out of everything that is stored."""

from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import quote, quote_plus

import msgspec

from amends.client.values import encode
from amends.engine.runtime.values import admit_all, plain

HIDDEN = "[hidden]"
Hide = Callable[[str], str]
UNREADABLE = (msgspec.MsgspecError, UnicodeError, RecursionError, ArithmeticError)
"""What decoding and cleaning JSON from outside can raise."""


def hiding(secrets: Iterable[str]) -> Hide:
    spellings = {
        spelling
        for secret in filter(None, secrets)
        for in_json in [encode(secret).decode()[1:-1]]
        for spelling in (
            secret,
            quote(secret),
            quote_plus(secret),
            in_json,
            in_json.replace("/", r"\/"),
        )
    }
    longest_first = sorted(spellings, key=len, reverse=True)

    def hide(text: str) -> str:
        for spelling in longest_first:
            text = text.replace(spelling, HIDDEN)
        return text

    return hide


def cleaned(response: Any, hide: Hide) -> Any:
    """Raises Invalid for what no variable can hold."""

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {hide(key): clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return [clean(item) for item in value]
        return hide(value) if isinstance(value, str) else value

    return clean(plain(admit_all({"response": response}))["response"])
