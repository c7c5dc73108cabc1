"""Task definitions and listeners: what a worker does."""

from amends.engine.bpmn import hooks
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.zeebe import texts
from amends.engine.expressions.compiled import Constant
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.hooks import HookJob, Writes
from amends.engine.runtime.specs.jobs import JobTask

_DEFAULT_ATTEMPTS = "3"
_CONNECTORS = "io.camunda"


def read_definition(job: JobTask, definition: Node, node: Node) -> None:
    topic = texts.required(definition, "type", "The job's type")
    if topic and not topic.startswith("="):
        topic = definition.parse(lambda text: checked_name("It", text), topic, "The job's type")
    job.topic = texts.value(definition, topic, "The job's type") or Constant(None)
    job.headers = _headers(texts.extension(node, "taskHeaders"))
    attempts = (definition.get("retries") or _DEFAULT_ATTEMPTS).removeprefix("=").strip()
    if not (attempts.isascii() and attempts.isdecimal() and len(attempts) < 10):
        definition.refuse("The retries must be a whole number.", "Enter one, such as 3.")
    elif job.waits is None:
        job.most_attempts = max(int(attempts), 1)
    if job.topic.source.startswith(_CONNECTORS):
        node.warn(
            f"Amends has no connectors, so it is a job on the topic '{job.topic.source}'.",
            "Write a worker. Secrets, result and error expressions reach it as text.",
        )


def _headers(holder: Node | None) -> dict[str, str]:
    headers = holder.children("header") if holder else []
    return {key: each.xml.get("value", "") for each in headers if (key := each.get("key"))}


def read_listeners(node: Node, element: Element) -> None:
    starts = _listeners(node, "executionListener", ("start", "end"))
    of_task = _listeners(node, "taskListener", ("creating", "completing"))
    if node.kind == "userTask":
        texts.extension(node, "taskHeaders")  # Its listeners get them.
    for event in ("start", "creating", "completing", "end"):
        for listener in (each for each in starts + of_task if each.get("eventType") == event):
            writes: Writes = "outside" if event == "end" else "element"
            # A gateway's listener runs once the branches have met.
            is_before = event in ("start", "creating") and not element.is_join
            job = hooks.add(node, element, HookJob, is_before=is_before)
            job.writes = "nearest" if node.kind == "process" else writes
            job.corrects_task = event == "creating"
            read_definition(job, listener, node)
            own = _headers(listener.child("taskHeaders"))
            job.headers = {**job.headers, **own, "event": event}
            job.label = f"{node.label}: {job.topic.source}"
    if of_task:
        node.warn(
            "Its task listeners are jobs. One on completing cannot correct or deny it.",
            "If one does that, draw it as a step.",
        )


def _listeners(node: Node, tag: str, events: tuple[str, str]) -> list[Node]:
    is_possible = tag != "taskListener" or node.kind == "userTask"
    holder = texts.extension(node, f"{tag}s") if is_possible else None
    found = holder.children(tag) if holder else []
    for each in found:
        texts.refuse_others(each, "eventType", "type", "retries")
        if each.get("eventType") not in events:
            each.refuse(
                f"A listener on the event '{each.get('eventType')}' is not supported.",
                f"Use {' or '.join(events)}, or follow the event feed.",
            )
    return found
