"""What the branches of a stock workflow have come to: at its joins, and in their variables."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from typing import Any

from SpiffWorkflow import TaskState

from amends.engine.runtime.importing.stock_files import OPEN, StockScope, StockTask

_JOINS = ("ParallelGateway", "InclusiveGateway", "_EndJoin")
_NOT_A_BRANCH = ("BoundaryEvent", "BoundaryEventJoin", "StartEventJoin")


def arrivals(scope: StockScope) -> list[StockTask]:
    """The tasks that stand at a join. SpiffWorkflow 3 cancels each when the next one comes."""
    at_joins = [task for task in scope.tasks if task.kind in _JOINS]
    waiting = {task.name for task in at_joins if task.state == TaskState.WAITING}
    fired: dict[str, datetime] = {}
    for task in at_joins:
        if task.state == TaskState.COMPLETED:
            fired[task.name] = max(task.at, fired.get(task.name, task.at))
    return [
        task
        for task in at_joins
        if task.name in waiting and task.parent and task.parent.state == TaskState.COMPLETED
        if task.state == TaskState.WAITING
        or (
            task.state == TaskState.CANCELLED
            and (task.name not in fired or task.parent.at > fired[task.name])
        )
    ]


def unfired_start(task: StockTask) -> StockTask | None:
    """SpiffWorkflow opens an event subprocess at once, and lets its start event wait inside."""
    inside = task.inside.tasks if task.inside else ()
    return next((e for e in inside if e.kind == "StartEvent" and e.state & OPEN), None)


def tips(scope: StockScope, is_apart: Callable[[StockTask], bool]) -> Iterator[StockTask]:
    """The task that holds the data of each branch, also in subprocesses but not in calls."""
    yield from (task.parent for task in arrivals(scope) if task.parent)
    for task in scope.tasks:
        is_waiting_join = task.kind in _JOINS and task.state == TaskState.WAITING
        if not task.state & OPEN or is_waiting_join or task.kind in _NOT_A_BRANCH or is_apart(task):
            continue
        if any(
            each.is_instance and each.state & OPEN and not is_apart(each) for each in task.children
        ):
            continue  # A loop whose instance carries its data on.
        if task.inside is None or task.kind == "CallActivity":
            yield task
        elif not (task.kind == "EventSubprocess" and unfired_start(task)):
            yield from tips(task.inside, is_apart)


def merged(branches: Collection[StockTask]) -> tuple[dict[str, Any], list[str]]:
    """One value for each variable, the one written last. And the names that had several."""
    holders = defaultdict(list)
    for task in branches:
        for name in task.data:
            holders[name].append(task)
    values, contested = {}, []
    for name, tasks in holders.items():
        values[name] = tasks[0].data[name]
        if any(each.data[name] != values[name] for each in tasks):
            values[name] = max(tasks, key=lambda each: _written_at(each, name)).data[name]
            contested.append(name)
    return values, contested


def _written_at(task: StockTask, name: str) -> datetime:
    """When the first task of the line that has this value got it."""
    value = task.data[name]
    while (before := task.parent) and name in before.data and before.data[name] == value:
        task = before
    return task.at
