"""Camunda 7's execution and task listeners. Those that need Java become jobs."""

import re

from amends.engine.bpmn import data, hooks, java
from amends.engine.bpmn.nodes import Node
from amends.engine.expressions import Expression
from amends.engine.runtime.specs.element import Element, InlineTask
from amends.engine.runtime.specs.hooks import HookJob

_VARIABLES_OF_TASK = re.compile(r"\btask\.(?=(get|set|has)Variable\(|execution\b|getExecution\()")
_TWICE = re.compile(r"\bexecution\.(execution\b|getExecution\(\))")
_TASK = re.compile(r"\btask\.\w+")
_EVENTS = {"executionListener": ("start", "end"), "taskListener": ("create", "complete")}


def read_listeners(node: Node, element: Element) -> None:
    listeners = node.extensions("executionListener")
    listeners += node.extensions("taskListener") if node.kind == "userTask" else []
    for listener in listeners:
        first, last = _EVENTS[listener.tag]
        if listener.get("event") not in (first, last):
            listener.refuse(
                f"A listener acts on the event {first} or {last}.",
                "Choose one of them. For other events, follow the event feed.",
            )
    for event in ("start", "create", "complete", "end"):
        for listener in listeners:
            if listener.get("event") == event and event in _EVENTS[listener.tag]:
                _add(node, element, listener, event)


def _add(node: Node, element: Element, listener: Node, event: str) -> None:
    is_before, script = event in ("start", "create"), listener.child("script")
    text, delegate = listener.get("expression"), listener.get("delegateExpression")
    if event == "complete" and element.output_parameters:
        listener.refuse(
            "It would run after the task's output mappings, and not before them.",
            "Do one of the two in a step after the task.",
        )
    language = script.get("scriptFormat") if script else None
    if script is not None and script.text and not java.is_needed_for(language, script.text):
        code = _without_task(listener, script.xml.text or "")
        effect = data.script(script, language, code)
        return _add_effect(node, element, effect, is_before=is_before)
    if text and not java.calls_a_bean(text):
        effect = data.juel(listener, _without_task(listener, text), "The listener")
        return _add_effect(node, element, effect, is_before=is_before)
    job = hooks.add(node, element, HookJob, is_before=is_before)
    job.headers, job.input_parameters = (
        {"event": event},
        data.fields_among(listener.children("field")),
    )
    job.corrects_task = event == "create"
    if text:
        java.as_bean_call(job, listener, text)
    elif script is not None and script.text:
        java.as_script(job, listener, job.name.replace("#", "."), language or "", script.text)
    else:
        topic = java.bean_of(listener, delegate) if delegate else listener.get("class")
        java.needs_a_worker(job, listener, topic or "", "The listener")
    job.label = f"{node.label}: {job.topic.source}"
    if is_before and element.is_join:
        listener.refuse("A job cannot run as each branch arrives.", "Let it act on the event end.")
    elif event == "complete":
        listener.warn("As a job, this listener can set variables, but not refuse the completion.")
    elif event == "end":
        listener.warn("As a job, an end listener does not run when its element is interrupted.")
    return None


def _add_effect(
    node: Node, element: Element, effect: Expression | None, *, is_before: bool
) -> None:
    if effect is None:
        return
    if (element.before if is_before else element.after) or element.is_scope_root:
        # It keeps its place behind a job. A process has no moment of entering or leaving.
        hook = hooks.add(node, element, InlineTask, is_before=is_before)
        hook.expression, hook.is_recorded = effect, False
    elif is_before:
        element.on_enter = [*element.on_enter, effect]
    else:
        element.on_leave = [*element.on_leave, effect]


def _without_task(listener: Node, code: str) -> str:
    """A task's variables are its execution's. Nothing else of the task can be reached."""
    if listener.tag != "taskListener":
        return code
    code = _TWICE.sub("execution", _VARIABLES_OF_TASK.sub("execution.", code))
    if found := _TASK.search(code):
        listener.refuse(
            f"A task listener can read and set variables, but not use {found[0]}.",
            "Give the task's assignee, candidates and due date as expressions.",
        )
    return code
