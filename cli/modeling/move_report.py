"""The page that `amends check --report` writes."""

import keyword
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
from jinja2 import StrictUndefined, Template

from amends.engine.views.move_plan import MovePlan, TopicNeed

_STEERING = """\
    # job.variables["adHocSubProcessElements"] lists the steps that it can start. Return
    # {"adHocSubProcess": {"activateElements": [{"elementId": ID}]}} to start some, or
    # {"adHocSubProcess": {"isCompletionConditionFulfilled": True}} to end the subprocess."""
_LISTENING = """\
    # job.variables["task"] is the task. Return what to correct, such as
    # {"task": {"assignee": "ann"}}, or nothing."""


def write(plan: MovePlan, path: Path) -> None:
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    to_write = [topic for topic in plan.topics if not topic.has_a_worker]
    page = Template(source, autoescape=True, undefined=StrictUndefined).render(
        running=[file for file in plan.files if file.would_deploy],
        refused=[file for file in plan.files if not file.would_deploy],
        to_write=to_write,
        unmarked=[topic for topic in plan.topics if topic.is_unmarked],
        stubs="\n".join(_stubs([topic for topic in to_write if not topic.is_computed])),
    )
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise click.ClickException(f"Cannot write {str(path)!r}: {error.strerror}.") from None


def _stubs(topics: Sequence[TopicNeed]) -> Iterator[str]:
    """A module of handlers. Each says that it did nothing, so that no case is left in doubt."""
    yield "from amends.client import NotDone, handler"
    taken = {"handler"}
    for topic in topics:
        name = re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", topic.name).lower())
        name = name.strip("_")
        if not name.isidentifier() or keyword.iskeyword(name):
            name = f"do_{name}"
        while name in taken:
            name += "_"
        taken.add(name)
        yield f"\n\n@handler({topic.name!r})\ndef {name}(job):"
        for process, job in topic.uses:
            notes = {
                f"In {process}": [job.label],
                "job.variables has": [*job.inputs],
                "job.headers has": [*job.headers],
                "The model expects the result in": [job.headers.get("resultVariable", "")],
                "The model catches the errors": job.errors,
            }
            for what, items in notes.items():
                if any(items):
                    yield f"    # {what}: {' '.join(', '.join(items).split())}"
        if topic.steers_a_subprocess:
            yield _STEERING
        if topic.listens_to_a_task:
            yield _LISTENING
        yield '    raise NotDone("This handler has yet to be written.")'
