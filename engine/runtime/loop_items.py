"""The collection of a multi-instance activity, kept until its last instance has started.

It is a hidden variable of the activity's token, so that a large one is stored apart like any other.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from amends.engine.runtime.values import Values, admit

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

_NAME = "#items"


def keep(token: Token, items: list[Any]) -> None:
    token.data[_NAME] = admit(token.task_spec.bpmn_id, items)


def item(token: Token, index: int) -> Any:
    return token.lookup(_NAME)[index]


def remove_from(variables: Values) -> None:
    variables.pop(_NAME, None)


def kept(token: Token) -> list[Any] | None:
    items: list[Any] | None = token.case.read(token.data.get(_NAME))
    return items
