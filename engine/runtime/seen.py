"""What someone saw of a case, so that their decision counts only while that still holds."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from amends.client.values import encode
from amends.engine.errors import Conflict
from amends.engine.forms.fields import Form
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import LargeValue, is_same_value

Seen = Mapping[str, Any]
"""Values by name. A long one may stand as the digest that `shortened` gives."""

_LONGEST_BYTES = 200
_LOOP_COUNTERS = ("nrOfCompletedInstances", "nrOfActiveInstances")


class Change(NamedTuple):
    name: str
    was: Any
    now: Any


class Changed(Conflict):
    """The case is no longer as the caller saw it."""

    def __init__(self, changes: list[Change]) -> None:
        told = (
            f"{each.name} was {encode(each.was).decode()} and is now {encode(each.now).decode()}"
            for each in changes[:10]
        )
        super().__init__(f"The case has changed since you read it: {'; '.join(told)}.")
        self.changes = changes


def shortened(value: Any) -> Any:
    if isinstance(value, LargeValue):
        return f"sha256:{value.digest}"
    content = encode(value)
    return (
        value if len(content) <= _LONGEST_BYTES else f"sha256:{hashlib.sha256(content).hexdigest()}"
    )


def seen_at(token: Token, form: Form | None) -> dict[str, Any]:
    """All that a task shows: the variables that it sees, and the empty fields of its form."""
    empty = dict.fromkeys(field.path[0] for field in form.fields) if form else {}
    shown = empty | token.visible()
    # These change whenever a colleague finishes another instance, and say nothing of this one.
    return {name: shortened(value) for name, value in shown.items() if name not in _LOOP_COUNTERS}


def changes_since(token: Token, seen: Seen) -> list[Change]:
    visible, changes = token.visible() if seen else {}, []
    for name, was in seen.items():
        now = visible.get(name)
        if name not in _LOOP_COUNTERS and not (
            is_same_value(was, shortened(now)) or is_same_value(was, token.case.read(now))
        ):
            changes.append(Change(name, shortened(was), shortened(now)))
    return changes


def check_unchanged(token: Token, seen: Seen) -> None:
    if changes := changes_since(token, seen):
        raise Changed(changes)
