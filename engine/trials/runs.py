"""Try it. A run is the text of a scenario, which is played from its start for each move.

So no node holds anything between two requests, and a step back is the run without its last line.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.errors import Conflict, Invalid, Phrase
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms.entries import Entered, Typed, accept
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.specs.triggers import MessageTrigger, SignalTrigger
from amends.engine.runtime.values import admit_all, plain
from amends.engine.testing.kit import Kit
from amends.engine.testing.matching import Mismatch
from amends.engine.testing.play import Play, ScenarioFailed
from amends.engine.testing.prompts import Prompt, prompts
from amends.engine.testing.scenario import Scenario, Step, read_scenario, write_scenario
from amends.engine.testing.yaml_values import Malformed
from amends.engine.trials.subjects import Subject
from amends.engine.trials.worlds import world
from amends.engine.views import processes, timeline
from amends.engine.views.rows import Paged
from amends.models.cases import history

__all__ = ["Prompt"]

MAX_STEPS = 200
SECONDS = 10
PATH = Path("scenarios/run/scenario.yaml")

_MARKS = {
    Happened.STEP_COMPLETED: "done",
    Happened.STEP_FAILED: "failed",
    Happened.STEP_UNDONE: "undone",
}
_ANSWERS: dict[tuple[str, str], tuple[str, dict[str, str]]] = {
    **{(kind, "succeed"): ("complete", {}) for kind in ("job", "taken", "task", "receive")},
    **{(kind, "succeed"): (kind, {}) for kind in ("start", "message", "signal")},
    **{(kind, "error"): ("error", {}) for kind in ("job", "task")},
    **{("job", each): ("fail", {"outcome": each}) for each in ("not-done", "unknown")},
    ("job", "silent"): ("take", {}),
    **{("incident", each): ("resolve", {"action": each}) for each in ("retry", "done", "skip")},
}
"""The verb and the options of a scenario's step, by the kind of prompt and the action."""


class Move(NamedTuple):
    action: str
    """`wait`, `undo`, `back`, an answer to the prompt, or `press:` and the id of its button."""
    prompt: Prompt | None = None
    entered: Entered = {}
    key: str | None = None
    code: str = ""


class Run(NamedTuple):
    scenario: str
    """Empty before the first move."""
    now: datetime
    state: str | None
    prompts: list[Prompt]
    next_in: timedelta | None
    process: str
    diagram: str
    marks: dict[str, str]
    variables: Mapping[str, Any]
    history: Paged[timeline.Entry] | None


@needs(Permission.DEPLOY)
def look(door: Door, subject: Subject, scenario: str) -> Run:
    steps = steps_of(scenario)
    with playing(subject, steps) as play:
        return _run(subject, play, steps)


@needs(Permission.DEPLOY)
def move(door: Door, subject: Subject, scenario: str, move: Move) -> Run:
    steps = steps_of(scenario)
    if move.action == "back":
        with playing(subject, steps[:-1]) as play:
            return _run(subject, play, steps[:-1])
    _check_length(len(steps) + 1)
    with playing(subject, steps) as play:
        step = _step(play.kit, move)
        play.do(step)
        return _run(subject, play, [*steps, step])


def steps_of(scenario: str) -> list[Step]:
    try:
        steps = read_scenario(scenario.encode()).steps if scenario.strip() else []
    except Malformed as error:
        raise Invalid(f"Line {error.line or 1} of the scenario: {error}") from None
    steps = [each for each in steps if each.verb != "expect"]
    _check_length(len(steps))
    return steps


@contextmanager
def playing(subject: Subject, steps: list[Step]) -> Iterator[Play]:
    scenario = subject.bound(Scenario([], steps))
    try:
        with world(subject.read, SECONDS) as runner, runner.playing(PATH, scenario) as play:
            yield play
    except (ScenarioFailed, Mismatch, FileNotFoundError) as failure:
        cause = failure.cause if isinstance(failure, ScenarioFailed) else str(failure)
        raise Conflict(Phrase("The run does not fit the model: %(cause)s", cause=cause)) from None


def _check_length(count: int) -> None:
    if count > MAX_STEPS:
        raise Invalid(Phrase("A run may have at most %(count)s steps.", count=MAX_STEPS))


def _step(kit: Kit, move: Move) -> Step:
    if move.action == "undo":
        return Step(0, "cancel", "undo")
    if move.action == "wait" and (span := kit.until_next()):
        return Step(
            0, "advance", _duration(span, has_plain_days=kit.engine.settings.timezone == "UTC")
        )
    prompt = move.prompt
    for button in prompt.buttons if prompt else ():
        if prompt and move.action == f"press:{button.id}":
            return Step(0, "press", prompt.subject, {"button": button.id})
    if prompt is None or (prompt.kind, move.action) not in _ANSWERS:
        raise Conflict(Phrase("This step is no longer open."))
    verb, fixed = _ANSWERS[prompt.kind, move.action]
    options: dict[str, Any] = {**fixed}
    if verb in ("start", "message"):
        options["key"] = prompt.key or (move.key or "").strip()
    if verb == "error":
        if not move.code.strip():
            raise Invalid(Phrase("Name the error's code."))
        options["code"] = move.code.strip()
    if verb not in ("fail", "take"):
        entered = move.entered
        if prompt.form and prompt.context and verb != "error":
            entered = accept(prompt.form, entered, prompt.context).variables
        options["variables"] = {} if isinstance(entered, Typed) else plain(admit_all(entered))
    return Step(0, verb, prompt.subject, {name: each for name, each in options.items() if each})


def _duration(span: timedelta, *, has_plain_days: bool) -> str:
    """Where clocks change, a day is not always 24 hours."""
    seconds = math.ceil(span.total_seconds())
    if has_plain_days and not seconds % 86_400:
        return f"P{seconds // 86_400}D"
    parts = (seconds // 3600, "H"), (seconds // 60 % 60, "M"), (seconds % 60, "S")
    return "PT" + "".join(f"{count}{unit}" for count, unit in parts if count)


def _run(subject: Subject, play: Play, steps: list[Step]) -> Run:
    kit, now = play.kit, play.kit.clock.now()
    text = write_scenario(subject.bound(Scenario([], steps))) if steps else ""
    shown = next((each for each in play.versions if each.key == subject.draft), None)
    if not subject.processes:
        raise Invalid(Phrase("This draft has no process to try."))
    shown = shown or next(each for each in play.versions if each.key == subject.processes[0].key)
    next_in = kit.until_next()
    if not kit.cases():
        context = Standalone({}, now.astimezone(ZoneInfo(subject.settings.timezone)))
        with kit.engine.reading() as reader:
            drawn = processes.drawn(reader, shown.version_id)
        starts = list(_starts(subject, context))
        return Run(text, now, None, starts, next_in, shown.key, drawn, {}, {}, None)
    open_steps = kit.steps()
    with kit.engine.reading() as reader:
        rows = history.of_case(reader.connection, kit.first_case)
        shown = reader.version(rows[0].version_id)
        marks = {r.element: _MARKS[r.kind] for r in rows if r.kind in _MARKS and r.element}
        marks |= {row.element: "failed" if row.incident else "current" for row in open_steps}
        drawn = processes.drawn(reader, shown.version_id)
        entries = timeline.entries(reader, kit.first_case, 1)
    variables = dict(kit.variables)
    return Run(
        text, now, kit.state, prompts(kit), next_in, shown.key, drawn, marks, variables, entries
    )


def _starts(subject: Subject, context: Standalone) -> Iterator[Prompt]:
    for process in subject.processes:
        if process.spec.default_starts() or not process.start_events:
            yield Prompt("start", process.key, process.name, process.start_form, context)
        for event in process.start_events:
            if isinstance(event.trigger, MessageTrigger):
                yield Prompt("message", event.trigger.name.source, event.label, event.form, context)
            elif isinstance(event.trigger, SignalTrigger):
                yield Prompt("signal", event.trigger.name.source, event.label)
