"""How a text that names no valid time is refused."""

from collections.abc import Iterator
from contextlib import contextmanager

MAX_LENGTH = 1000


class TimeError(ValueError):
    """A time cannot be read or reached. The message names the cause and the valid form."""


def trimmed(text: str) -> str:
    text = text.strip()
    if len(text) > MAX_LENGTH:
        raise TimeError(f"a time may be at most {MAX_LENGTH:,} characters long")
    return text


@contextmanager
def within_range() -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise TimeError(
            "the time is out of range: it must lie in the years 1 to 9999, "
            "and within 100 years where working time is counted"
        ) from None
