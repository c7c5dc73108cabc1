"""Ids and names that leave the case: in rows, to workers and in addresses."""

import re
import secrets
from datetime import datetime

from amends.engine.errors import Invalid, NotFound

MAX_NAME_LENGTH = 255
_ATTEMPT_ID = re.compile(r"([^.]*)\.(\d{1,18})\.(\d{1,18})")


def is_name(text: str) -> bool:
    # The two joiners are invisible, but are part of ordinary words in Persian and Indic scripts.
    visible = text.replace("\u200c", "").replace("\u200d", "")
    return bool(visible) and len(text) <= MAX_NAME_LENGTH and visible.isprintable()


def checked_name(what: str, text: str) -> str:
    """Check a key, name or id. It is matched exactly, so stray space around it is dropped."""
    name = text.strip()
    if not is_name(name):
        raise Invalid(
            f"{what} must be printable text of 1 to {MAX_NAME_LENGTH} characters, not {text!r:.80}."
        )
    return name


def case_id_prefix(started_at: datetime) -> str:
    """The start of a case's id, which makes ids sort by when their cases started."""
    return f"{int(started_at.timestamp() * 1000):012x}"


def new_case_id(now: datetime) -> str:
    return case_id_prefix(now) + secrets.token_hex(7)


def step_id(case_id: str, step: int) -> str:
    return f"{case_id}.{step}"


def attempt_id(case_id: str, step: int, attempt: int) -> str:
    return f"{case_id}.{step}.{attempt}"


def split_attempt_id(text: str) -> tuple[str, int, int]:
    if not (found := _ATTEMPT_ID.fullmatch(text)):
        raise NotFound(f"There is no job {text!r:.80}.")
    return found[1], int(found[2]), int(found[3])
