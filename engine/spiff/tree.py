"""Keeps the stock task tree in step with a case's tokens, at a cost that follows what changed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from amends.engine.runtime import doubts
from amends.engine.runtime.specs.listeners import Listener
from amends.engine.runtime.specs.loops import Repeated
from amends.engine.runtime.token import Token
from amends.engine.spiff.tasks import AmendsTask

if TYPE_CHECKING:
    from amends.engine.spiff.workflow import AmendsWorkflow


def follow(workflow: AmendsWorkflow, changed: Iterable[int]) -> None:
    """Add, update or remove the tasks for these token ids. An owner must come before its own."""
    tasks, tokens = workflow.tasks, workflow.case.tasks
    for token_id in changed:
        task, token = tasks.get(token_id), tokens.get(token_id)
        is_shown = token is not None and (_is_a_step(token) or token.incident is not None)
        if task is not None:
            task.follow_token()
            if is_shown and task.token is token:
                continue
            _remove(workflow, task)
        if token is not None and is_shown:
            _add(workflow, token)


def _add(workflow: AmendsWorkflow, token: Token) -> None:
    task = AmendsTask(workflow, token)
    task.follow_token()
    if owner := next((e for e in token.upwards() if e is not token and _is_a_step(e)), None):
        task.parent = parent = workflow.tasks[owner.id]
        parent._children.append(task.id)


def _remove(workflow: AmendsWorkflow, task: AmendsTask) -> None:
    if task.parent is not None:
        task.parent._children.remove(task.id)
    for child in task.children:
        child.parent = None
    task.children = []
    del workflow.tasks[task.id]
    workflow.causes.pop(task.id, None)
    workflow.handed_out.pop(task, None)


def _is_a_step(token: Token) -> bool:
    """False for the runtime's own bookkeeping, such as the root of a subprocess."""
    spec = token.task_spec
    if token.owner is None or isinstance(spec, Listener | Repeated):
        return True
    return spec.is_recorded and not doubts.is_remnant(token)
