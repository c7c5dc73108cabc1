"""Plays the services, the people and the clock of a process."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self, TypeVar

from amends import migrations
from amends.client import Job
from amends.engine import commands
from amends.engine.actors import Actor
from amends.engine.clock import VirtualClock
from amends.engine.commands import Action, Command, Outcome
from amends.engine.deployment import Deployment, File
from amends.engine.engine import Engine
from amends.engine.runtime.effects import Happened, StepKind
from amends.engine.runtime.token import NUMBER_MASK
from amends.engine.runtime.values import admit_all, plain
from amends.engine.settings import Settings
from amends.engine.timing import parse_duration
from amends.models import census
from amends.models.database import Database
from amends.models.schema import Record

R = TypeVar("R")
Variables = Mapping[str, Any] | None

DEFAULT_START = datetime(2030, 1, 7, 9, tzinfo=UTC)
_WORK = (StepKind.JOB, StepKind.TASK, StepKind.RECEIVE)
_WORKER = "test kit"


class Mismatch(AssertionError):
    """The cases do not stand where the test takes them to."""


class Kit:
    """After each call the engine runs until nothing more can happen. It does no job by itself.

    Every case is loaded from storage for every command, as after a restart.
    """

    def __init__(
        self,
        *files: str | Path | File,
        database_url: str | None = None,
        clock: datetime = DEFAULT_START,
        properties: Mapping[str, str] | None = None,
        settings: Settings | None = None,
    ) -> None:
        self._folder = TemporaryDirectory(prefix="amends-kit-")
        database = Database(database_url or f"sqlite:///{self._folder.name}/kit.db")
        migrations.prepare(database)
        self.clock = VirtualClock(clock)
        self.engine = Engine(
            database,
            clock=self.clock,
            settings=settings,
            default_properties=properties,
            cache_bytes=0,
        )
        self._silent: dict[str, list[Job]] = {}
        self._arrival: dict[tuple[str, int], int] = {}
        self._case_order: dict[str, None] = {}
        try:
            if files:
                self.deploy(*files)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.close()
        self._folder.cleanup()

    def deploy(self, *files: str | Path | File) -> Deployment:
        read = [
            f if isinstance(f, File) else File(Path(f).name, Path(f).read_bytes()) for f in files
        ]
        deployment = self.engine.deploy(read)
        self._settle()
        return deployment

    def execute(self, command: Command[R]) -> R:
        result = self.engine.execute(command)
        if isinstance(result, commands.Started):
            self._case_order.setdefault(result.case_id)
        self._settle()
        return result

    def start(
        self,
        process: str,
        key: str | None = None,
        variables: Variables = None,
        request_id: str | None = None,
    ) -> str:
        return self.execute(
            commands.StartCase(process, key, variables or {}, None, request_id)
        ).case_id

    def take(self, element: str, where: Variables = None) -> Job:
        """A worker takes the job for five minutes, and stays silent."""
        job = self._claim(self._oldest_ready(element, where, (StepKind.JOB,)))
        self._silent.setdefault(element, []).append(job)
        return job

    def complete(
        self,
        element: str,
        variables: Variables = None,
        by: str | Actor | None = None,
        where: Variables = None,
    ) -> None:
        variables = variables or {}
        for job in self._silent.get(element, ()):
            if _has(job.variables, where):
                self.execute(commands.CompleteJob(job.id, variables))
                self._silent[element].remove(job)
                return
        step, actor = self._oldest_ready(element, where, _WORK), _actor(by)
        if step.kind == StepKind.JOB:
            self.execute(commands.CompleteJob(self._claim(step).id, variables))
        elif step.kind == StepKind.TASK:
            self.execute(commands.CompleteTask(step.case_id, step.step, variables, actor))
        else:
            name = actor.name if actor else None
            self.execute(commands.DeliverEvent(step.case_id, step.step, variables, name))

    def fail(self, element: str, outcome: Outcome | str, where: Variables = None) -> None:
        job = self._claim(self._oldest_ready(element, where, (StepKind.JOB,)))
        self.execute(commands.FailJob(job.id, Outcome(outcome), "The test lets it fail."))

    def error(
        self, element: str, code: str, variables: Variables = None, where: Variables = None
    ) -> None:
        step = self._oldest_ready(element, where, (StepKind.JOB, StepKind.TASK))
        if step.kind == StepKind.JOB:
            self.execute(commands.ReportJobError(self._claim(step).id, code, "", variables or {}))
        else:
            self.execute(
                commands.ReportTaskError(step.case_id, step.step, code, "", variables or {})
            )

    def resolve(
        self,
        element: str,
        action: Action | str,
        variables: Variables = None,
        code: str | None = None,
    ) -> None:
        """As a lead who has checked, and so confirms whatever needs confirming."""
        stopped = [step for step in self.steps() if step.incident and step.element == element]
        if not stopped:
            raise Mismatch(f"There is no incident at '{element}'. Incidents: {self.incidents()}")
        step, reason = stopped[0], "The test resolves it."
        self.execute(
            commands.ResolveIncident(
                step.case_id,
                step.step,
                step.incident,
                Action(action),
                reason,
                variables or {},
                code,
                True,
            )
        )

    def message(
        self,
        name: str,
        key: str | None = None,
        variables: Variables = None,
        message_id: str | None = None,
    ) -> commands.Receipt:
        return self.execute(commands.SendMessage(name, key, variables or {}, None, message_id))

    def signal(self, name: str, variables: Variables = None) -> None:
        self.execute(commands.SendSignal(name, variables or {}))

    def set(self, variables: Mapping[str, Any]) -> None:
        self.execute(commands.SetVariables(self.first_case, variables))

    def cancel(self, how: Literal["undo", "stop"]) -> None:
        command = {"undo": commands.UndoCase, "stop": commands.CancelCase}[how]
        self.execute(command(self.first_case))

    def advance(self, duration: str | timedelta) -> None:
        """Let time pass. Each timer, lease and retry wait ends at its own due time."""
        end = self._after(duration)
        while (due := self._settle()) is not None and self.clock.now() < due <= end:
            self.clock.set(due)
        self.clock.set(end)
        self._settle()

    def outage(self, duration: str | timedelta) -> None:
        """Let time pass with the engine down."""
        self.clock.set(self._after(duration))
        self._settle()

    def steps(self) -> list[Record]:
        """The rows of all open steps, oldest first."""
        with self.engine.database.read() as connection:
            rows = sorted(census.open_steps(connection), key=lambda row: row.step & NUMBER_MASK)
        # The clock stands still between steps, so it cannot tell which came first.
        for row in rows:
            self._arrival.setdefault((row.case_id, row.step), len(self._arrival))
        return sorted(rows, key=lambda row: self._arrival[row.case_id, row.step])

    def open(self) -> list[str]:
        return sorted(step.element for step in self.steps() if _is_open(step))

    def available(self) -> list[str]:
        return sorted(step.element for step in self.steps() if self._is_available(step))

    def incidents(self) -> list[str]:
        return sorted(step.element for step in self.steps() if step.incident)

    def sees(self, element: str) -> Mapping[str, Any]:
        for step in self.steps():
            if step.element == element and _is_open(step):
                return self.engine.variables(step.case_id, step.step)
        raise Mismatch(f"Nothing is open at '{element}'. Open: {self.open()}")

    def completed(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        with self.engine.database.read() as connection:
            for row in census.entry_counts(connection, Happened.STEP_COMPLETED):
                counts[row.element] += row.times
        return counts

    def cases(self) -> list[Record]:
        """In the order of their starts."""
        with self.engine.database.read() as connection:
            rows = {row.id: row for row in census.case_states(connection)}
        self._case_order.update(dict.fromkeys(rows))
        return [rows[case_id] for case_id in self._case_order]

    @property
    def first_case(self) -> str:
        if not self._case_order:
            raise Mismatch("No case has been started.")
        return next(iter(self._case_order))

    @property
    def state(self) -> str:
        first = self.first_case
        return str(next(row.state for row in self.cases() if row.id == first))

    @property
    def ended(self) -> bool:
        first = self.first_case
        return any(row.ended_at for row in self.cases() if row.id == first)

    @property
    def variables(self) -> Mapping[str, Any]:
        return self.engine.variables(self.first_case)

    def _settle(self) -> datetime | None:
        next_due = self.engine.settle()
        self.steps()
        if not self._case_order:
            self.cases()
        return next_due

    def _after(self, duration: str | timedelta) -> datetime:
        if isinstance(duration, timedelta):
            return self.clock.now() + duration
        return parse_duration(duration).after(
            self.clock.now(), self.engine.settings.place(None, None)
        )

    def _claim(self, step: Record) -> Job:
        return self.engine.execute(commands.ClaimJob(step.case_id, step.step, _WORKER))

    def _is_available(self, step: Record) -> bool:
        return step.available_at is not None and step.available_at <= self.clock.now()

    def _oldest_ready(self, element: str, where: Variables, kinds: Sequence[StepKind]) -> Record:
        for step in self.steps():
            if (
                step.element == element
                and step.kind in kinds
                and (self._is_available(step) if step.kind == StepKind.JOB else _is_open(step))
                and (not where or _has(self.engine.variables(step.case_id, step.step), where))
            ):
                return step
        seeing = f" that sees {dict(where)}" if where else ""
        raise Mismatch(
            f"There is no {' or '.join(kinds)} ready at '{element}'{seeing}. "
            f"Open: {self.open()}; available: {self.available()}; incidents: {self.incidents()}"
        )


def _is_open(step: Record) -> bool:
    return step.kind in _WORK and step.incident is None


def _actor(by: str | Actor | None) -> Actor | None:
    return Actor(by) if isinstance(by, str) else by


def _has(variables: Mapping[str, Any], wanted: Variables) -> bool:
    return all(
        name in variables and is_same(variables[name], value)
        for name, value in plain(admit_all(wanted or {})).items()
    )


def is_same(actual: Any, expected: Any) -> bool:
    """As in JSON, where true is not 1."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return actual.keys() == expected.keys() and all(
            is_same(actual[k], expected[k]) for k in actual
        )
    if isinstance(expected, list) and isinstance(actual, list):
        return len(actual) == len(expected) and all(map(is_same, actual, expected))
    return isinstance(actual, bool) == isinstance(expected, bool) and bool(actual == expected)
