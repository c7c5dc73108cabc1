"""Stops a case that never waits, whose branches keep multiplying, or that keeps calling itself.

One token gets the incident. Any other that is past a limit stands still, wherever in the case it
is, neither queued nor waiting, until that incident is closed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from amends.engine.runtime.work import Fault, IncidentKind, Stage

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

MAX_STEPS_WITHOUT_WAITING = 200_000
MAX_BRANCHES = 5_000
MAX_NESTING = 100
MAX_RECURSIONS = 1_000


def stands_still(token: Token) -> bool:
    """True if the token must pause for another's incident. The first past a limit raises Fault."""
    case, root = token.case, token.holder
    is_endless = case.steps_without_waiting > MAX_STEPS_WITHOUT_WAITING
    is_crowded = case.steps_without_waiting > 0 and _may_be_crowded(root)
    is_recursive = is_recursive_call(token)
    if not (is_endless or is_crowded or is_recursive):
        return False
    if case.has_run_away:
        return True
    if is_endless:
        cause = f"The case has run {MAX_STEPS_WITHOUT_WAITING:,} steps without waiting once."
    elif is_recursive and token.workflow.depth >= MAX_NESTING:
        cause = f"A process keeps calling itself, and is nested {MAX_NESTING} deep."
    elif is_recursive and case.recursions >= MAX_RECURSIONS:
        cause = f"A process keeps calling itself, and has {MAX_RECURSIONS:,} such calls open."
    elif is_crowded and (room := _room(root)) < 0:
        cause = f"More than {MAX_BRANCHES:,} branches are open at once."
    else:
        if is_crowded:
            root.has_room_until = case.token_count + room
        return False
    case.has_run_away = True
    raise Fault(cause, IncidentKind.ENDLESS_LOOP)


def release(stopped: Token) -> None:
    """Wake the tokens that paused for `stopped`, whose incident is being closed."""
    case, root = stopped.case, stopped.holder
    case.has_run_away, case.recursions = False, 0
    if root.task_spec.is_scope_root and _room(root) < 0:
        # Allow some unchecked steps, or the limit would stop the branches before any ends.
        case.steps_without_waiting = -MAX_BRANCHES
    for token in case.all_tokens():
        if token.stage is Stage.ENTER and token.incident is None:
            token.wake()


def is_recursive_call(token: Token) -> bool:
    """True for a call that is made inside a process which has, directly or not, called itself."""
    if not token.task_spec.calls_a_process or token.workflow is token.case:
        return False
    around = [each.task_spec for each in token.upwards() if each.task_spec.holds_process_variables]
    return len({spec.process.key for spec in around}) < len(around)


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
