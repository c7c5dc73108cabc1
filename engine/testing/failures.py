"""What if it fails here? After each step of a scenario, lets something go wrong, and looks."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from amends.engine.bpmn import read_model
from amends.engine.bpmn.checks.handlers import lacking_undo
from amends.engine.bpmn.checks.outline import Outline
from amends.engine.bpmn.form_files import is_form_file
from amends.engine.bpmn.spiff.files import is_schema_file
from amends.engine.decisions import is_decision_file
from amends.engine.deployment.files import File
from amends.engine.errors import Phrase, Rejected
from amends.engine.runtime.effects import Happened, StepKind
from amends.engine.runtime.work import IncidentKind
from amends.engine.testing.kit import Kit
from amends.engine.testing.matching import Mismatch
from amends.engine.testing.play import Play
from amends.engine.testing.prompts import Prompt, prompts
from amends.engine.testing.runner import Runner
from amends.engine.testing.scenario import Scenario, Step
from amends.engine.transactions import inspection
from amends.engine.views import undo
from amends.models.cases import history
from amends.models.work import incidents

MAX_MOVES = 200
"""After a failure. A model that is still busy then, such as one with a reminder, is not judged."""

_MODEL_FAULTS = (IncidentKind.MODEL_FAULT, IncidentKind.UNCAUGHT_ERROR, IncidentKind.ENDLESS_LOOP)
_NOT_ANSWERED = (StepKind.GATEWAY, StepKind.CONDITION, StepKind.STUCK)

Place = tuple[str, str]
"""A process's key and an element's id."""


class Hole(NamedTuple):
    kind: Literal["standing", "hangs"]
    process: str
    element: str
    effect: Phrase
    trigger: Phrase
    scenario: Path
    after: int
    """How many of the scenario's steps were played before the failure."""


class _Failure(NamedTuple):
    step: Step
    trigger: Phrase


class _Effect(NamedTuple):
    kind: Literal["standing", "hangs"]
    place: Place
    words: Phrase


class WhatIf:
    def __init__(self) -> None:
        self.holes: dict[tuple[str, Place], Hole] = {}
        """Each with the first failure that showed it."""
        self.tried = 0
        self._explored: dict[str, dict[str, Any]] = {}
        """By a scenario's setting, the moves made in it, each with those that have followed."""
        self._lacking: dict[bytes, set[Place]] = {}

    def explore(self, runner: Runner, path: Path, scenario: Scenario) -> None:
        """The scenario must have passed."""
        moves = [
            (count, replace(step, line=0))
            for count, step in enumerate(scenario.steps, 1)
            if step.verb not in ("expect", "refused") and not step.rejected
        ]
        known = self._count_known(path, scenario, [step for _, step in moves])
        if known == len(moves):
            return
        so_far = replace(scenario, steps=[step for _, step in moves[:known]])
        with runner.playing(path, so_far) as play:
            for count, step in moves[known:]:
                play.run_step(count, step)
                self._fail_here(play, path, scenario, count)

    def _count_known(self, path: Path, scenario: Scenario, moves: list[Step]) -> int:
        """Scenarios often begin alike. Gives how many moves an earlier one has made too."""
        models = [(path.parent / name).resolve() for name in scenario.deploy]
        setting = replace(scenario, steps=[], about="", source="", deploy=[])
        made = self._explored.setdefault(repr((models, setting)), {})
        known = 0
        for move in map(repr, moves):
            known += move in made
            made = made.setdefault(move, {})
        return known

    def _fail_here(self, play: Play, path: Path, scenario: Scenario, count: int) -> None:
        kit = play.kit
        if not (failures := list(_failures(kit, scenario))):
            return
        before, go_back = undo.preview(kit.door, kit.first_case), kit.checkpoint()
        for step, trigger in failures:
            for kind, place, words in self._effects(play, scenario, count, step, before):
                hole = Hole(kind, *place, words, trigger, path, count)
                self.holes.setdefault((kind, place), hole)
            go_back()

    def _effects(
        self, play: Play, scenario: Scenario, count: int, step: Step, before: undo.UndoPreview
    ) -> list[_Effect]:
        kit = play.kit
        try:
            play.do(step)
        except (Rejected, Mismatch):  # Such as an undo after a point of no return.
            return []
        self.tried += 1
        aftermath = _Aftermath(play, scenario, count, step)
        if not aftermath.play_out():
            return []
        if not kit.ended:
            return list(_hanging(kit, has_guessed=aftermath.has_guessed))
        after = undo.preview(kit.door, kit.first_case)
        if step.verb == "cancel":
            lacking = set().union(*map(self._lacking_in, play.files))
            left = [e for e in after.without_handler if _place(kit, e) in lacking]
        else:
            left = before.to_undo if _has_given_up(kit, step.subject) else []
            left = [each for each in left if each in after.to_undo]
        return [
            _Effect(
                "standing",
                _place(kit, each),
                Phrase("“%(step)s” is left standing: it has no undo step.", step=each.label)
                if each.handler_label is None
                else Phrase("“%(step)s” is left standing: nothing runs its undo.", step=each.label),
            )
            for each in (*left, *after.left_standing)
        ]

    def _lacking_in(self, file: File) -> set[Place]:
        if is_form_file(file.name) or is_schema_file(file.name) or is_decision_file(file.name):
            return set()
        if file.content not in self._lacking:
            model = read_model(file.name, file.content)
            self._lacking[file.content] = {
                (process.key, element.bpmn_id)
                for process in model.processes
                for element in lacking_undo(Outline(model.document, process))
            }
        return self._lacking[file.content]


class _Aftermath:
    """Goes on after a failure, with the scenario's answers where it has some."""

    def __init__(self, play: Play, scenario: Scenario, count: int, failure: Step) -> None:
        self._play, self._failure = play, failure
        self._results = {s.subject: s for s in scenario.steps if _is_answer(s)}
        self._to_come = [s for s in scenario.steps[count:] if _is_answer(s)]
        self.has_guessed = False
        """A job succeeded with no values, so a missing variable may not be the model's fault."""

    def play_out(self) -> bool:
        """False if it does not come to rest."""
        kit = self._play.kit
        for _ in range(MAX_MOVES):
            if kit.ended and not kit.steps():
                return True
            try:
                if step := next(filter(None, map(self._answer_to, prompts(kit))), None):
                    self._play.do(step)
                elif not kit.incidents() and (span := kit.until_next()):
                    kit.advance(span)
                else:
                    return True
            except (Rejected, Mismatch):  # The scenario's answer does not fit this path.
                return False
        return False

    def _answer_to(self, prompt: Prompt) -> Step | None:
        if prompt.kind == "job":
            if self._failure.verb in ("fail", "take") and prompt.subject == self._failure.subject:
                return self._failure
            known = self._results.get(prompt.subject)
            self.has_guessed |= known is None
            variables = known.options.get("variables") if known else None
            return Step(0, "complete", prompt.subject, {"variables": variables})
        if prompt.kind in ("task", "receive"):
            for step in self._to_come:
                if step.subject == prompt.subject:
                    self._to_come.remove(step)
                    return step
        return None


def _is_answer(step: Step) -> bool:
    return step.verb == "complete" and not step.rejected


def _failures(kit: Kit, scenario: Scenario) -> Iterator[_Failure]:
    if not kit.cases():
        return
    waiting = prompts(kit)
    yield _Failure(
        Step(0, "cancel", "undo"),
        Phrase("If the case is cancelled with undo at “%(step)s”.", step=waiting[0].label)
        if waiting
        else Phrase("If the case is cancelled with undo."),
    )
    errors = {(s.subject, s.options["code"]): s for s in scenario.steps if s.verb == "error"}
    for job in (each for each in waiting if each.kind == "job"):
        at, label = job.subject, job.label
        yield _Failure(
            Step(0, "fail", at, {"outcome": "not-done"}),
            Phrase("If “%(step)s” keeps failing, and does nothing.", step=label),
        )
        yield _Failure(
            Step(0, "fail", at, {"outcome": "unknown"}),
            Phrase("If “%(step)s” keeps failing with an unknown outcome.", step=label),
        )
        yield _Failure(Step(0, "take", at), Phrase("If “%(step)s” stays silent.", step=label))
        for code in job.codes:
            yield _Failure(
                errors.get((at, code), Step(0, "error", at, {"code": code})),
                Phrase("If “%(step)s” raises the error %(code)s.", step=label, code=code),
            )


def _place(kit: Kit, step: undo.FinishedStep) -> Place:
    with kit.engine.reading() as reader:
        process = reader.version(step.version_id)
    return process.key, process.elements[step.element].bpmn_id


def _has_given_up(kit: Kit, failed: str) -> bool:
    """Whether the step failed for good, and no job or undo made up for it before the end."""
    has_given_up = False
    with kit.engine.reading() as reader:
        for entry in history.of_case(reader.connection, kit.first_case):
            if entry.kind == Happened.STEP_FAILED and entry.element == failed:
                has_given_up = True
            elif entry.kind == Happened.UNDO_STARTED:
                has_given_up = False
            elif entry.kind == Happened.STEP_COMPLETED:
                activity = reader.version(entry.version_id).elements[entry.element].activity
                has_given_up &= not (activity.handler or activity.irreversible)
    return has_given_up


def _hanging(kit: Kit, *, has_guessed: bool) -> Iterator[_Effect]:
    """A job's incident is no hole: it asks a lead, as it should. Nor is a wait for a person."""
    steps, is_dead = kit.steps(), not prompts(kit)
    with kit.engine.reading() as reader:
        for row in steps:
            process = reader.version(row.version_id)
            element = process.elements[row.element]
            place, label = (process.key, element.bpmn_id), element.label
            found = row.incident and incidents.find(reader.connection, row.case_id, row.incident)
            if found and found.kind in _MODEL_FAULTS and not has_guessed:
                words = Phrase(
                    "The case stops at “%(step)s”: %(cause)s", step=label, cause=found.cause
                )
                yield _Effect("hangs", place, words)
            elif is_dead and row.kind in _NOT_ANSWERED:
                yield _Effect("hangs", place, _waits_for_ever(label))
        if not steps:  # A token at a join is no step.
            for token in inspection.load(reader, kit.first_case).all_tokens():
                if (join := token.task_spec).is_join:
                    place = join.process.key, join.bpmn_id
                    yield _Effect("hangs", place, _waits_for_ever(join.label))


def _waits_for_ever(label: str) -> Phrase:
    return Phrase("The case hangs at “%(step)s”: nothing can move it on.", step=label)
