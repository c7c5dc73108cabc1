"""What the services around a version must provide."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import DecisionTask
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import Awaiting, StartEvent, ThrowMessage, ThrowSignal
from amends.engine.runtime.specs.http import HttpTask
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.runtime.specs.triggers import MessageTrigger, SignalTrigger


@dataclass(frozen=True)
class JobNeed:
    topic: str
    element: str
    label: str
    documentation: str | None
    request: str | None
    """Of an HTTP step."""
    safe_to_repeat: bool
    inputs: dict[str, str]
    """Expressions by name. A job also sees the variables of its case."""
    outputs: dict[str, str]
    errors: list[str]
    """The codes that the model catches; `*` stands for any."""
    undoes: list[str]
    headers: dict[str, str]
    is_unmarked: bool
    """The model does not say whether it may be repeated, so its topic decides."""


@dataclass(frozen=True)
class EventNeed:
    kind: str
    name: str
    use: Literal["starts", "awaited", "sent"]
    key: str | None
    """The expression of a message's correlation key, where that is not the business key."""
    element: str
    label: str


@dataclass(frozen=True)
class Contract:
    jobs: list[JobNeed]
    events: list[EventNeed]
    called_processes: list[str]
    called_decisions: list[str]


def contract_of(process: Process) -> Contract:
    elements = process.elements.values()
    undone: dict[Element, list[str]] = {}
    for element in elements:
        if element.handler is not None:
            undone.setdefault(element.handler.activity, []).append(element.label)
    jobs = [_job(each, undone) for each in elements if isinstance(each, JobTask)]
    events = dict.fromkeys(filter(None, map(_event, elements)))
    called = {each.called.source for each in elements if isinstance(each, CallActivity)}
    return Contract(
        sorted(jobs, key=lambda job: job.topic),
        sorted(events, key=lambda event: (event.kind, event.name)),
        sorted(called),
        sorted({each.called.source for each in elements if isinstance(each, DecisionTask)}),
    )


def _job(job: JobTask, undone: dict[Element, list[str]]) -> JobNeed:
    request = None
    if isinstance(job, HttpTask):
        path = "".join(part if isinstance(part, str) else part.source for part in job.request.path)
        request = f"{job.request.method} {path}"
    around = list(_outwards(job))
    errors = {
        catcher.coded.code or "*"
        for host in around
        for catcher in host.catchers
        if catcher.trigger.kind == "error"
    }
    return JobNeed(
        job.topic.source,
        job.bpmn_id,
        job.label,
        job.documentation,
        request,
        job.safe_to_repeat,
        {name: expression.source for name, expression in job.input_parameters},
        {name: expression.source for name, expression in job.output_parameters},
        sorted(errors),
        undone.get(around[-1], []),
        dict(job.headers),
        job.is_unmarked,
    )


def _outwards(step: Element) -> Iterator[Element]:
    """All that could catch its error. None leaves an undo handler, which then comes last."""
    current: Element | None = step
    while current is not None:
        yield current.process.elements[current.bpmn_id]  # The loop around it, if there is one.
        yield current
        if current.is_handler:
            return
        yield current.scope.start
        current = current.scope.activity


def _event(element: Element) -> EventNeed | None:
    use: Literal["starts", "awaited", "sent"]
    if isinstance(element, Awaiting):
        trigger, use = element.trigger, "awaited"
    elif isinstance(element, StartEvent) and element.trigger and not element.scope.activity:
        trigger, use = element.trigger, "starts"
    elif isinstance(element, ThrowMessage | ThrowSignal):
        trigger = element.message if isinstance(element, ThrowMessage) else element.signal
        use = "sent"
    else:
        return None
    if not isinstance(trigger, MessageTrigger | SignalTrigger):
        return None
    key = trigger.correlation_key if isinstance(trigger, MessageTrigger) else None
    source = key.source if key else None
    return EventNeed(trigger.kind, trigger.name.source, use, source, element.bpmn_id, element.label)
