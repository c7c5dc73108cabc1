"""What could be done next in a kit's world, and by which step of a scenario."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from amends.engine.expressions import Expression
from amends.engine.expressions.jinja.compiler import filled_in
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms.fields import Form
from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.tasks import Button, UserTask
from amends.engine.runtime.specs.triggers import ErrorTrigger
from amends.engine.testing.kit import Kit
from amends.engine.transactions import inspection
from amends.engine.transactions.reader import Reader
from amends.models.cases import messages
from amends.models.db.schema import Record
from amends.models.work import incidents

ANY_ERROR = "ERROR"
"""The code that is tried for an event which catches every error."""

Kind = Literal["start", "job", "taken", "task", "receive", "message", "signal", "incident"]


class Prompt(NamedTuple):
    kind: Kind
    subject: str
    """An element's id, a process's key, or the name of a message or signal."""
    label: str
    form: Form | None = None
    context: Standalone | None = None
    """For the form and the instructions."""
    key: str | None = None
    codes: tuple[str, ...] = ()
    """Of the business errors that the model catches around it."""
    cause: str = ""
    template: Expression | None = None
    buttons: Sequence[Button] = ()

    def instructions(self) -> str | None:
        return filled_in(self.template, self.context) if self.template and self.context else None

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.subject}"


def prompts(kit: Kit) -> list[Prompt]:
    """Oldest first. Of several steps at one element the oldest, as a scenario would take it."""
    found: dict[str, Prompt] = {}
    steps = kit.steps()
    with kit.engine.reading() as reader:
        for prompt, row in _candidates(reader, steps):
            if prompt.name not in found:
                context = _context(reader, row) if prompt.form or prompt.template else None
                found[prompt.name] = prompt._replace(context=context)
    return list(found.values())


def _candidates(reader: Reader, steps: list[Record]) -> Iterator[tuple[Prompt, Record]]:
    for row in steps:
        element = reader.version(row.version_id).elements[row.element].activity
        at = Prompt("job", row.element, element.label, codes=_codes(element))
        if row.incident:
            incident = incidents.find(reader.connection, row.case_id, row.incident)
            yield at._replace(kind="incident", cause=incident.cause if incident else ""), row
        elif row.kind == StepKind.TASK:
            at = at._replace(kind="task", form=element.form)
            if isinstance(element, UserTask):
                buttons = element.buttons(inspection.token_at(reader, row.case_id, row.step))
                at = at._replace(template=element.instructions, buttons=buttons)
            yield at, row
        elif row.kind == StepKind.RECEIVE:
            yield at._replace(kind="receive", form=element.form, codes=()), row
        elif row.kind in (StepKind.JOB, StepKind.DOUBT) and row.worker:
            yield at._replace(kind="taken", codes=()), row
        elif row.kind == StepKind.JOB and row.available_at and row.available_at <= reader.now:
            yield at, row
    received = {(row.case_id, row.step) for row in steps if row.kind == StepKind.RECEIVE}
    for case_id in dict.fromkeys(row.case_id for row in steps):
        for row in messages.awaited_by(reader.connection, case_id):
            if (case_id, row.step) not in received and row.kind in ("message", "signal"):
                element = reader.version(row.version_id).elements[row.element]
                yield Prompt(row.kind, row.name, element.label, element.form, key=row.key), row


def _context(reader: Reader, row: Record) -> Standalone:
    context = inspection.context_of(reader, inspection.token_at(reader, row.case_id, row.step))
    # Large values are read lazily, and the database will be gone by then.
    return replace(context, variables=dict(context.variables))


def _codes(element: Element) -> tuple[str, ...]:
    catchers = []
    inner: Element | None = element
    while inner is not None:
        hosts = inner, inner.process.elements[inner.bpmn_id], inner.scope.start
        catchers += [each for host in hosts for each in host.catchers]
        inner = inner.scope.activity
    triggers = (each.trigger for each in catchers)
    return tuple({each.code or ANY_ERROR: 0 for each in triggers if isinstance(each, ErrorTrigger)})
