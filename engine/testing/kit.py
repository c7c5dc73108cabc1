"""Plays the services, the people and the clock of a process."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, Self, TypeVar

from msgspec.structs import replace

from amends import migrations
from amends.client import Handler, Job, answers, handlers_in
from amends.client.event_loop import Tasks
from amends.client.signatures import Prepared, prepare_all
from amends.engine import commands
from amends.engine.access import principals
from amends.engine.access.principals import Account, Permission, Role
from amends.engine.actors import Actor
from amends.engine.background.answers import command_of, unusable_answer
from amends.engine.background.atomic import in_their_transactions
from amends.engine.clock import VirtualClock
from amends.engine.commands import Action, Command, Outcome
from amends.engine.deployment.deploying import Deployment
from amends.engine.deployment.files import File
from amends.engine.deployment.folders import files_below, names_for
from amends.engine.door import Door
from amends.engine.engine import Engine
from amends.engine.errors import Forbidden, Invalid, NotFound
from amends.engine.operations import incidents, messages, repeating, steering, tasks
from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.values import admit_all
from amends.engine.settings import Settings
from amends.engine.testing.databases import throwaway_database
from amends.engine.testing.matching import Mismatch, NothingReady, Variables, has
from amends.engine.testing.observer import WORK, Observer
from amends.engine.timing import parse_duration
from amends.engine.transactions import inspection
from amends.engine.views import decisions
from amends.models.db import snapshots
from amends.models.db.database import Database
from amends.models.db.schema import Record
from amends.models.work import topics

R = TypeVar("R")

DEFAULT_START = datetime(2030, 1, 7, 9, tzinfo=UTC)
MAX_JOBS_IN_A_ROW = 10_000
MAX_SWEEPS_IN_A_ROW = 5_000


class Kit(Observer):
    """After each call the engine runs until nothing more can happen. It does no job by itself.

    Every case is loaded from storage for every command, as after a restart. The database is a
    throw-away SQLite file, unless an empty `database`, or the URL of one, is given. `watch` is
    called before each round of the engine, and may raise to stop a run that takes too much.
    """

    def __init__(
        self,
        *files: str | Path | File,
        database: Database | None = None,
        database_url: str | None = None,
        clock: datetime = DEFAULT_START,
        properties: Mapping[str, str] | None = None,
        settings: Settings | None = None,
        worker: str = "test kit",
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        self.clock = VirtualClock(clock)
        self._worker, self._watch = worker, watch
        self._silent: dict[str, list[Job]] = {}
        self._handlers: dict[str, Prepared] = {}
        self._tasks: Tasks | None = None
        with ExitStack() as resources:
            if database_url is not None:
                database = Database(database_url)
                migrations.prepare(database)
            engine = Engine(
                database or resources.enter_context(throwaway_database()),
                clock=self.clock,
                settings=settings,
                default_properties=properties,
                cache_bytes=0,
            )
            engine.catalog.admits_any_service = not engine.settings.services
            super().__init__(resources.enter_context(engine))
            self.door = Door(engine, principals.operator("test kit"))
            if files:
                self.deploy(*files)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None:
            self.explain(error)
        self.close()

    def close(self) -> None:
        self._resources.close()

    def use(self, *handlers: ModuleType | Mapping[str, Handler]) -> None:
        """From now on these do the jobs of their topics: modules of handlers, or some by topic."""
        for each in handlers:
            prepared = prepare_all(handlers_in(each) if isinstance(each, ModuleType) else each)
            self._handlers |= in_their_transactions(prepared, None)
        self._settle()

    def deploy(self, *files: str | Path | File) -> Deployment:
        """A folder stands for the models in it, with their decisions, forms and schemas."""
        read = [each for file in files for each in _read(file)]
        deployment = self.engine.deploy(read)
        self._settle()
        return deployment

    def decide(self, decision: str, variables: Variables = None) -> Any:
        """The result of a deployed decision, outside any case."""
        return decisions.evaluate(self.door, decision, variables or {}).result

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
        admit_all(variables)  # A refused answer must not leave its job taken.
        for job in self._silent.get(element, ()):
            if has(job.variables, where):
                self.execute(commands.CompleteJob(job.id, variables))
                self._silent[element].remove(job)
                return
        step, actor = self._oldest_ready(element, where, WORK), _actor(by)
        if step.kind == StepKind.JOB:
            self.execute(commands.CompleteJob(self._claim(step).id, variables))
        elif actor is not None:
            operation = tasks.complete if step.kind == StepKind.TASK else messages.record
            try:
                operation(self._door_of(actor), step.case_id, step.step, variables)
            except NotFound:
                if step.kind == StepKind.TASK:  # Its refusal says whom the task is for.
                    command = commands.CompleteTask(step.case_id, step.step, {}, actor)
                    with self.engine.reading() as reader:
                        command.check(inspection.load(reader, step.case_id), reader)
                raise Forbidden(f"{actor.name} may not see this case. Name their groups.") from None
            self._settle()
        elif step.kind == StepKind.TASK:
            self.execute(commands.CompleteTask(step.case_id, step.step, variables))
        else:
            self.execute(commands.DeliverEvent(step.case_id, step.step, variables))

    def press(self, element: str, button: str, by: str | Actor | None = None) -> None:
        """`button` is the id of a signal event on the task's boundary."""
        step, actor = self._oldest_ready(element, None, (StepKind.TASK,)), _actor(by)
        self.execute(commands.PressButton(step.case_id, step.step, button, actor))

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
            raise NothingReady(f"No incident is at '{element}'. Incidents: {self.incidents()}")
        step = stopped[0]
        resolution = incidents.Resolution(
            Action(action), "The test resolves it.", variables or {}, code, confirmed=True
        )
        incidents.resolve(self.door, step.case_id, step.incident, resolution)
        self._settle()

    def message(
        self,
        name: str,
        key: str | None = None,
        variables: Variables = None,
        message_id: str | None = None,
    ) -> commands.Receipt:
        return self.execute(commands.SendMessage(name, key, variables or {}, None, message_id))

    def declare_safe(self, topic: str) -> None:
        """As a lead does, for steps whose model does not say whether they may be repeated."""
        repeating.declare_safe(self.door, topic, "The test declares it.", retry=True)
        self._settle()

    def signal(self, name: str, variables: Variables = None) -> None:
        self.execute(commands.SendSignal(name, variables or {}))

    def set(self, variables: Mapping[str, Any]) -> None:
        steering.correct(self.door, self.first_case, variables, "The test corrects it.")
        self._settle()

    def cancel(self, how: Literal["undo", "stop"]) -> None:
        operation = steering.undo if how == "undo" else steering.cancel
        operation(self.door, self.first_case, "The test cancels it.")
        self._settle()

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

    def until_next(self) -> timedelta | None:
        """How long to advance for the next timer, lease or retry wait to end."""
        now, due = self.clock.now(), self._settle()
        spans = [due - now] if due and due > now else []
        # Retry waits vary by a fifth each way. This much also covers the wait of a later replay.
        retries = (step.available_at for step in self.steps() if step.available_at)
        return min(spans + [(each - now) * 1.5 for each in retries if each > now], default=None)

    def checkpoint(self) -> Callable[[], None]:
        """Gives a function that puts the cases and the clock back to now, as often as it is called.

        It cannot take back a deployment, or what a handler has done outside.
        """
        database, now = self.engine.database, self.clock.now()
        rows = snapshots.take(database)
        arrival, order, errors = self._arrival.copy(), self._case_order.copy(), self._errors.copy()
        silent = {element: jobs.copy() for element, jobs in self._silent.items()}

        def go_back() -> None:
            snapshots.put_back(database, rows)
            self.clock.set(now)
            self._arrival, self._case_order, self._errors = (
                arrival.copy(),
                order.copy(),
                errors.copy(),
            )
            self._silent = {element: jobs.copy() for element, jobs in silent.items()}

        return go_back

    def _settle(self) -> datetime | None:
        """Gives the time at which the next thing is due."""
        for _ in range(MAX_JOBS_IN_A_ROW):
            next_due, served = self._sweep_until_quiet(), self._served_jobs()
            if not self._case_order:
                self.cases()
            if (step := next(filter(self._is_available, served), None)) is None:
                moments = [next_due, *(each.available_at for each in served)]
                return min(filter(None, moments), default=None)
            self._handle(self._claim(step))
        raise Mismatch(f"The handlers have done {MAX_JOBS_IN_A_ROW:,} jobs, and more keep coming.")

    def _sweep_until_quiet(self) -> datetime | None:
        for _ in range(MAX_SWEEPS_IN_A_ROW):
            self._watch()
            done, next_due = self.engine.sweep()
            if not done:
                return next_due
        raise Mismatch(
            f"The engine has run {MAX_SWEEPS_IN_A_ROW:,} rounds while no time passed. Messages, "
            "signals or timers that are due at once keep setting each other off."
        )

    def _served_jobs(self) -> list[Record]:
        if not (served := [step for step in self.steps() if step.topic in self._handlers]):
            return []
        with self.engine.database.read() as connection:
            paused = {row.topic for row in topics.paused(connection)}
        return [step for step in served if step.topic not in paused]

    def _handle(self, job: Job) -> None:
        call, _, is_async = self._handlers[job.topic]
        answer = self._wait_for(call, job) if is_async else answers.call(call, job)
        self.note_error(job, answer.error if isinstance(answer, answers.Failure) else None)
        try:
            self.engine.execute(command_of(answer))
        except Invalid as error:
            self.engine.execute(unusable_answer(job, str(error)))

    def _wait_for(self, call: Callable[[Job], Any], job: Job) -> answers.Answer:
        """On one loop for the kit's life, in its own thread, as the test may be async itself."""
        if self._tasks is None:
            self._tasks = Tasks()
            self._resources.callback(self._tasks.close)
        answered: Future[answers.Answer] = Future()

        async def do() -> None:
            answered.set_result(await answers.wait_for(call, job))

        self._tasks.start(do)
        return answered.result()

    def _after(self, duration: str | timedelta) -> datetime:
        if isinstance(duration, timedelta):
            return self.clock.now() + duration
        return parse_duration(duration).after(
            self.clock.now(), self.engine.settings.place(None, None)
        )

    def _door_of(self, actor: Actor) -> Door:
        """A member of staff. A step with no form takes any variables, as from a program."""
        account = Account(actor.name, (Role.STAFF,), tuple(actor.groups), False, False, False, None)
        staff = principals.of_account(account)
        permissions = staff.permissions | {Permission.SEND_DATA}
        return Door(
            self.engine,
            replace(
                staff,
                permissions=permissions,
                does_any_task=actor.does_any_task,
                oversees=actor.does_any_task,
            ),
        )

    def _claim(self, step: Record) -> Job:
        return self.engine.execute(commands.ClaimJob(step.case_id, step.step, self._worker))


def _read(file: str | Path | File) -> list[File]:
    if isinstance(file, File):
        return [file]
    paths = files_below(Path(file)) if Path(file).is_dir() else [Path(file)]
    return list(map(File, names_for(paths), map(Path.read_bytes, paths)))


def _actor(by: str | Actor | None) -> Actor | None:
    return Actor(by) if isinstance(by, str) else by
