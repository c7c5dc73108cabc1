"""Stops a case that never waits, or whose branches keep multiplying.

One token gets the incident. Those of its scope that are about to begin stand still beside it,
neither queued nor waiting, until that incident is closed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from amends.engine.runtime.work import Fault, IncidentKind, Stage

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

MAX_STEPS_WITHOUT_WAITING = 200_000
MAX_BRANCHES = 5_000


def stands_still(token: Token) -> bool:
    """True if the token must pause for another's incident. The first past a limit raises Fault."""
    steps, root = token.case.steps_without_waiting, token.holder
    is_endless = steps > MAX_STEPS_WITHOUT_WAITING
    if not (is_endless or (steps > 0 and _may_be_crowded(root))):
        return False
    root.has_room_until = 0
    if root.task_spec.is_scope_root and any(
        each.incident is not None and each.incident.kind is IncidentKind.ENDLESS_LOOP
        for each in reversed(list(root.loaded_children.values()))
    ):
        return True
    if is_endless:
        cause = f"The case has run {MAX_STEPS_WITHOUT_WAITING:,} steps without waiting once."
    elif (room := _room(root)) < 0:
        cause = f"More than {MAX_BRANCHES:,} branches are open at once."
    else:
        root.has_room_until = token.case.token_count + room
        return False
    raise Fault(cause, IncidentKind.ENDLESS_LOOP)


def release(stopped: Token) -> None:
    """Wake the tokens that paused beside `stopped`, whose incident is being closed."""
    root = stopped.holder
    if not root.task_spec.is_scope_root:
        return
    if _room(root) < 0:
        # Allow some unchecked steps, or the limit would stop the branches before any ends.
        root.case.steps_without_waiting = -MAX_BRANCHES
    for token in root.loaded_children.values():
        if token.stage is Stage.ENTER and token.incident is None:
            token.wake()


def _may_be_crowded(root: Token) -> bool:
    """A cheap test before `_room` counts. Multi-instance activities have their own limit."""
    return (
        root.task_spec.is_scope_root
        and len(root.loaded_children) > _most_branches(root)
        and root.case.token_count > root.has_room_until
    )


def _room(root: Token) -> int:
    """How many more branches the scope may open. Listeners and remnants do not count."""
    tokens = root.loaded_children.values()
    return _most_branches(root) - sum(each.task_spec.keeps_scope_open(each) for each in tokens)


def _most_branches(root: Token) -> int:
    """The limit grows with the model, so that branches which are drawn never exceed it."""
    return MAX_BRANCHES + len(root.task_spec.scope.task_specs)
