"""Task definitions and listeners: what a worker does."""

import re

from amends.engine.bpmn import hooks
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.zeebe import texts
from amends.engine.expressions import Expression
from amends.engine.expressions.compiled import Constant
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.hooks import HookJob, Writes
from amends.engine.runtime.specs.jobs import JobTask, attempts_in
from amends.engine.runtime.specs.task_listeners import Moment, TaskJob
from amends.engine.runtime.specs.tasks import UserTask

_DEFAULT_ATTEMPTS = "3"
_CONNECTORS = "io.camunda"
_MOMENTS: dict[str, Moment] = {
    "creating": "opening",
    "assigning": "assigning",
    "updating": "updating",
    "completing": "completing",
    "canceling": "withdrawing",
}


def read_definition(job: JobTask, definition: Node, node: Node) -> None:
    topic = texts.required(definition, "type", "The job's type")
    if topic and not topic.startswith("="):
        topic = definition.parse(lambda text: checked_name("It", text), topic, "The job's type")
    job.topic = texts.value(definition, topic, "The job's type") or Constant(None)
    job.headers = _headers(texts.extension(node, "taskHeaders"))
    stated = definition.get("retries") or _DEFAULT_ATTEMPTS
    attempts = texts.value(definition, stated, "The retries")
    if attempts is not None and attempts.is_literal:
        definition.parse(attempts_in, stated, "The retries")
    job.most_attempts = attempts if job.waits is None else None
    if job.topic.source.startswith(_CONNECTORS):
        node.warn(
            f"Amends has no connectors, so it is a job on the topic '{job.topic.source}'.",
            "Write a worker. Secrets, result and error expressions reach it as text.",
        )


def read_priority(node: Node) -> Expression | None:
    """A job's own, or else its process's."""
    around: Node | None = node
    found = None
    while around is not None and found is None:
        if around is node or around.kind == "process":
            found = texts.extension(around, "jobPriorityDefinition", "priority")
        around = around.parent
    text = found.get("priority") if found else None
    if found and text and not re.fullmatch(r"[-+]?\d+|=.*", text, re.DOTALL):
        found.refuse(f"The priority {text!r:.80} is no whole number.", "Enter one, or FEEL.")
    return texts.value(found, text, "The priority") if found else None


def _headers(holder: Node | None) -> dict[str, str]:
    headers = holder.children("header") if holder else []
    return {key: each.xml.get("value", "") for each in headers if (key := each.get("key"))}


def read_listeners(node: Node, element: Element, loop: Element | None = None) -> None:
    if isinstance(element, UserTask):
        texts.extension(node, "taskHeaders")  # Its listeners get them.
        for listener in _listeners(node, "taskListener", tuple(_MOMENTS)):
            event = listener.get("eventType") or ""
            hook = hooks.add_to_task(node, element, TaskJob, _MOMENTS[event], event)
            _read_listener(node, hook, listener, "element")
            hook.sets_variables = False
    events = ("start", "end", "beforeAll") if loop else ("start", "end")
    for listener in _listeners(node, "executionListener", events):
        event = listener.get("eventType") or ""
        # A gateway's listener runs once the branches have met.
        is_before = event != "end" and not element.is_join
        host = loop if loop and event == "beforeAll" else element
        job = hooks.add(node, host, HookJob, is_before=is_before)
        writes: Writes = "outside" if event == "end" else "element"
        _read_listener(node, job, listener, "nearest" if node.kind == "process" else writes)


def _read_listener(node: Node, job: HookJob, listener: Node, writes: Writes) -> None:
    read_definition(job, listener, node)
    own = _headers(listener.child("taskHeaders"))
    job.headers = {**job.headers, **own, "event": listener.get("eventType") or ""}
    job.writes, job.label = writes, f"{node.label}: {job.topic.source}"


def _listeners(node: Node, tag: str, events: tuple[str, ...]) -> list[Node]:
    holder = texts.extension(node, f"{tag}s")
    found = holder.children(tag) if holder else []
    for each in found:
        texts.refuse_others(each, "eventType", "type", "retries")
        if each.get("eventType") not in events:
            each.refuse(
                f"A listener on the event '{each.get('eventType')}' is not supported.",
                f"Use one of {', '.join(events)}.",
            )
    return [each for each in found if each.get("eventType") in events]
