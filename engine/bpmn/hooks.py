"""Gives an element the steps that run inside it, before it begins or before it is left."""

from itertools import count
from typing import TypeVar

from amends.engine.bpmn.nodes import Node
from amends.engine.runtime.specs import events
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.gateways import EventGateway
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.loops import Repeated
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.task_listeners import Moment, TaskHook, TaskListeners, Withdrawal
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.specs.undo import CancelEnd

E = TypeVar("E", bound=Element)
H = TypeVar("H", bound=TaskHook)


def add(node: Node, element: Element, kind: type[E], *, is_before: bool) -> E:
    if not is_before and isinstance(element, EventGateway | events.ThrowError | CancelEnd):
        node.refuse(
            "It is never left in the ordinary way, so its end listener would not run.",
            "Put the listener on the event that follows.",
        )
    is_loop = isinstance(element, Repeated)
    role = f"before{len(element.before) + 1}" if is_before else f"after{len(element.after) + 1}"
    hook = _make(node, element, kind, f"all{len(element.before) + 1}" if is_loop else role)
    if is_before:
        element.before = [*element.before, hook]
    else:
        element.after = [*element.after, hook]
    return hook


def _make(node: Node, element: Element, kind: type[E], role: str) -> E:
    hook = kind(element.scope, f"{node.id}#{role}")
    hook.is_hook, hook.tag, hook.label = True, "serviceTask", node.label
    return hook


def listeners_of(task: UserTask) -> TaskListeners:
    task.task_listeners = task.task_listeners or TaskListeners()
    return task.task_listeners


def add_to_task(node: Node, task: UserTask, kind: type[H], moment: Moment, event: str) -> H:
    """Its id has the model's own word for the event, as in `approve#assignment1`."""
    number = next(n for n in count(1) if f"{node.id}#{event}{n}" not in task.process.elements)
    hook, listeners = _make(node, task, kind, f"{event}{number}"), listeners_of(task)
    hook.moment, hook.event_name = moment, event
    if moment == "completed":
        task.after = [*task.after, hook]
    elif moment == "withdrawing":
        last = listeners.withdrawal or _make(node, task, Withdrawal, "withdrawal")
        listeners.withdrawal, last.before = last, [*last.before, hook]
        if isinstance(hook, JobTask):
            node.warn("The case goes on while the job for its withdrawal runs, and ends after it.")
    elif moment != "timeout":
        getattr(listeners, moment).append(hook)
    return hook


def hand_to_starts(process: ScopeSpec) -> None:
    """A process's root is never entered, so its first token runs what is to come before."""
    root = process.start
    for start in process.start_events or process.implicit_starts[:1]:
        start.before = [*root.before, *start.before]
    root.before = ()
