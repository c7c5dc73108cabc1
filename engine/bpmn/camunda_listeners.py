"""Camunda 7's execution and task listeners. Those that need Java become jobs."""

import re

from amends.engine.bpmn import data, hooks, java
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import Properties
from amends.engine.bpmn.triggers import read_trigger
from amends.engine.expressions import Expression
from amends.engine.expressions.juel.functions import TASK, TASK_PROPERTIES
from amends.engine.runtime.specs.element import Element, InlineTask
from amends.engine.runtime.specs.hooks import HookJob
from amends.engine.runtime.specs.task_listeners import Moment, TaskEffect, TaskJob, TaskTimer
from amends.engine.runtime.specs.tasks import UserTask

_VARIABLES_OF_TASK = re.compile(r"\btask\.(?=(get|set|has)Variable\(|execution\b|getExecution\()")
_TWICE = re.compile(r"\bexecution\.(execution\b|getExecution\(\))")
_OF_TASK = re.compile(r"(?<![\w.])task\.(\w+)")
_MOMENTS: dict[str | None, Moment] = {
    "create": "opening",
    "assignment": "assigning",
    "update": "updating",
    "timeout": "timeout",
    "complete": "completed",
    "delete": "withdrawing",
}


def read_listeners(node: Node, element: Element, properties: Properties) -> None:
    if isinstance(element, UserTask):
        for listener in node.extensions("taskListener"):
            _add_to_task(node, element, listener, properties)
    for listener in node.extensions("executionListener"):
        if (event := listener.get("event")) in ("start", "end"):
            _add(node, element, listener, is_before=event == "start")
        else:
            listener.refuse(
                "A listener acts on the event start or end.",
                "Choose one of them. For other events, follow the event feed.",
            )


def _add(node: Node, element: Element, listener: Node, *, is_before: bool) -> None:
    if not _is_job(listener):
        return _add_effect(node, element, _effect(listener), is_before=is_before)
    _read_job(node, hooks.add(node, element, HookJob, is_before=is_before), listener)
    arrivals = node.document.referrers("sequenceFlow", "targetRef", node)
    if is_before and element.is_join and len(arrivals) > 1:
        listener.refuse("A job cannot run as each branch arrives.", "Let it act on the event end.")
    elif not is_before:
        listener.warn("As a job, an end listener does not run when its element is interrupted.")
    return None


def _add_to_task(node: Node, task: UserTask, listener: Node, properties: Properties) -> None:
    event = listener.get("event") or ""
    if (moment := _MOMENTS.get(event)) is None:
        listener.refuse(
            "A task listener acts on create, assignment, update, timeout, complete or delete.",
            "Choose one of them.",
        )
        return
    if event == "complete" and task.output_parameters:
        listener.refuse(
            "It would run after the task's output mappings, and not before them.",
            "Do one of the two in a step after the task.",
        )
    hook: Element
    if _is_job(listener):
        hook = job = hooks.add_to_task(node, task, TaskJob, moment, event)
        _read_job(node, job, listener)
        if event == "complete":
            listener.warn(
                "As a job, this listener can set variables, but not refuse the completion."
            )
    else:
        hook = effect = hooks.add_to_task(node, task, TaskEffect, moment, event)
        effect.expression = _effect(listener) or data.Constant(None)
    hooks.listeners_of(task).assigning_is_an_update = True
    if moment == "timeout":
        timer = listener.child("timerEventDefinition")
        if timer is None:
            listener.refuse("A listener on timeout needs a timer.", "Enter one, such as PT1H.")
        elif trigger := read_trigger(listener, timer, properties):
            task.listeners.append(TaskTimer(task, hook, trigger, interrupting=False))


def _is_job(listener: Node) -> bool:
    if (script := listener.child("script")) is not None and script.text:
        return java.is_needed_for(script.get("scriptFormat"), script.text)
    return not (text := listener.get("expression")) or java.calls_a_bean(text)


def _effect(listener: Node) -> Expression | None:
    if (script := listener.child("script")) is not None and script.text:
        code = _with_task(listener, script.xml.text or "")
        return data.script(script, script.get("scriptFormat"), code)
    return data.juel(
        listener, _with_task(listener, listener.get("expression") or ""), "The listener"
    )


def _read_job(node: Node, job: HookJob, listener: Node) -> None:
    job.headers = {"event": listener.get("event") or ""}
    job.input_parameters = data.fields_among(listener.children("field"))
    script, delegate = listener.child("script"), listener.get("delegateExpression")
    if script is not None and script.text:
        language = script.get("scriptFormat") or ""
        java.as_script(job, listener, job.name.replace("#", "."), language, script.text)
    elif text := listener.get("expression"):
        java.as_bean_call(job, listener, text)
    else:
        topic = java.bean_of(listener, delegate) if delegate else listener.get("class")
        java.needs_a_worker(job, listener, topic or "", "The listener")
    job.label = f"{node.label}: {job.topic.source}"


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


def _with_task(listener: Node, code: str) -> str:
    """A task's variables are its execution's. Besides them, its settings can be reached."""
    if listener.tag != "taskListener":
        return code
    code = _TWICE.sub("execution", _VARIABLES_OF_TASK.sub("execution.", code))
    for found in _OF_TASK.finditer(code):
        if found[1] not in TASK and found[1] not in TASK_PROPERTIES:
            listener.refuse(
                f"A task listener can use variables and the task's settings, but not {found[0]}.",
                "Leave that out, or draw it as a step.",
            )
    return code
