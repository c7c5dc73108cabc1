"""Random models meet random workers, leads and delays. The services' books must still balance."""

import random
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import pytest

from amends.engine import commands
from amends.engine.errors import Conflict, NeedsConfirmation
from amends.engine.testing import Kit
from amends.models.work import incidents
from tests.engine.random_sagas import RandomSaga
from tests.engine.rows import open_incidents

EVENTS = 100
ROUNDS_TO_FINISH = 300


@dataclass
class Request:
    """What a service knows of one idempotency key."""

    job: object
    done: bool = False
    unexplained: set = field(default_factory=set)
    """Attempts that may have had an effect, as far as the engine has been told."""


class World:
    def __init__(self, kit, seed):
        self.kit, self.rng = kit, random.Random(seed)
        self.saga = RandomSaga(self.rng, f"p{seed}")
        kit.deploy(self.saga.file)
        self.case = kit.start(self.saga.key, self.saga.key)
        self.requests, self.undos = {}, defaultdict(set)
        self.on_the_way, self.arrived, self.log = [], [], []
        self.is_calm = False

    def execute(self, command):
        self.log.append(command)
        return self.kit.execute(command)

    def take(self):
        now = self.kit.clock.now()
        free = [row for row in self.kit.steps() if row.available_at and row.available_at <= now]
        if not free:
            return
        job = self.execute(commands.ClaimJob(self.case, self.rng.choice(free).step, "worker"))
        assert self.state() != "suspended"
        self.log.append(f"  = {job.element} {job.id}")
        request = self.requests.setdefault(job.idempotency_key, Request(job))
        if job.element in self.saga.never:
            assert not request.unexplained, f"{job.element} is sent twice"
        request.unexplained.add(job.id)
        if job.undoes_key:
            self.check_undo(job)
        self.serve(request, job)

    def check_undo(self, job):
        self.undos[job.undoes_key].add(job.idempotency_key)
        assert len(self.undos[job.undoes_key]) == 1, f"{job.element} undoes a step twice"
        if job.element.startswith("undo_job"):
            assert self.requests[job.undoes_key].done, f"{job.element} has nothing to undo"
            assert job.variables["reference"] == job.undoes_key

    def serve(self, request, job):
        fates = ["works"] * 5 + ["refuses", "is down", "times out", "vanishes"] * (not self.is_calm)
        fate = self.rng.choice(fates)
        if fate == "works" or (fate == "refuses" and request.done):
            request.done = True
            answer = commands.CompleteJob(job.id, {"reference": job.idempotency_key})
        elif fate == "refuses":
            answer = commands.ReportJobError(job.id, "REFUSED")
        elif fate == "is down":
            answer = commands.FailJob(job.id, "not-done", "Down.")
        else:
            request.done |= self.rng.random() < 0.5
            answer = commands.FailJob(job.id, "unknown", "No answer.")
        if fate != "vanishes":
            self.on_the_way.append((request, answer))

    def answer(self):
        if self.on_the_way:
            request, answer = self.on_the_way.pop(self.rng.randrange(len(self.on_the_way)))
            self.execute(answer)
            self.arrived.append(answer)
            if isinstance(answer, commands.ReportJobError) or (
                isinstance(answer, commands.FailJob) and answer.outcome == "not-done"
            ):
                request.unexplained.discard(answer.job_id)

    def answer_again(self):
        if self.arrived:
            assert not self.execute(self.rng.choice(self.arrived)), "A repeat has an effect"

    def wait(self):
        duration = self.rng.choice(["PT1M", "PT1M", "PT5M"])
        self.log.append(duration)
        self.rng.choice([self.kit.advance, self.kit.outage])(duration)

    def tell(self):
        for row in self.kit.steps():
            if row.kind == "receive":
                self.execute(commands.DeliverEvent(self.case, row.step))
                return

    def steer(self):
        choices = [commands.SuspendCase, commands.ResumeCase, commands.UndoLeftStanding] * 5
        with suppress(Conflict):
            self.execute(
                self.rng.choice([*choices, commands.CancelCase, commands.UndoCase])(self.case)
            )

    def resolve(self):
        """As a lead who asks the service first, and may miss a success that is on its way."""
        if not (stopped := [row for row in self.kit.steps() if row.incident]):
            return
        row = self.rng.choice(stopped)
        request = next((each for each in self.requests.values() if each.job.step == row.step), None)
        if request is None:
            assert row.element.startswith("join"), "Only a join that lost a branch can be stuck"
            self.execute(commands.ResolveIncident(self.case, row.step, row.incident, "skip", "Go."))
            return
        is_coming = any(
            each is request and isinstance(answer, commands.CompleteJob)
            for each, answer in self.on_the_way
        )
        actions = ["retry"] + ["done"] * request.done
        if not request.job.undoes_key and (is_coming or not request.done):
            actions += ["skip", "error"]
        elif row.kind == "doubt" and not request.done:
            actions += ["skip"]
        action = self.rng.choice(actions)
        result = {"reference": request.job.idempotency_key} if action == "done" else {}
        arguments = self.case, row.step, row.incident, action, "Checked.", result, "REFUSED"
        try:
            self.execute(commands.ResolveIncident(*arguments))
        except NeedsConfirmation:
            self.execute(commands.ResolveIncident(*arguments, confirmed=True))
            request.unexplained.clear()
        except Conflict:
            pass

    def storm(self):
        """Each seed has its own mix, so that some have slow answers and some a restless lead."""
        events = [self.take, self.resolve, self.tell, self.answer, self.wait, self.steer]
        weights = [8, 6, 2, *(self.rng.choice([1, 2, 6]) for _ in range(3))]
        for event in self.rng.choices([*events, self.answer_again], [*weights, 1], k=EVENTS):
            event()

    def calm(self):
        self.is_calm = True
        with suppress(Conflict):
            self.execute(commands.ResumeCase(self.case))
        for _ in range(ROUNDS_TO_FINISH):
            if not (self.on_the_way or self.kit.steps()):
                break
            before = len(self.log)
            for event in (self.take, self.answer, self.tell, self.resolve):
                event()
            if len(self.log) == before:
                self.wait()
        assert self.kit.steps() == [], "It never comes to an end"
        assert self.state() in ("completed", "cancelled", "compensated"), "It hangs"
        assert open_incidents(self.kit.engine, self.case) == []

    def state(self):
        return next(row.state for row in self.kit.cases() if row.id == self.case)

    def check_that_nothing_stands(self):
        with self.kit.engine.database.read() as connection:
            for row in incidents.of_case(connection, self.case):
                if row.kind in ("done_twice", "done_too_late"):
                    assert row.action != "withdrawn", f"Nobody has dealt with {row.kind}"
        undone = {each.job.element for each in self.requests.values() if each.done}
        for key, request in self.requests.items():
            element = request.job.element
            if request.done and element in self.saga.handlers:
                by_itself = any(self.requests[undo].done for undo in self.undos[key])
                as_part = any(f"undo_{each}" in undone for each in self.saga.around[element])
                assert by_itself or as_part, f"{element} {key} is never undone"


def play(kit, seed):
    world = World(kit, seed)
    try:
        world.storm()
        world.calm()
        if world.state() != "compensated":
            world.execute(commands.UndoCase(world.case))
            world.calm()
        assert world.state() == "compensated"
        world.check_that_nothing_stands()
    except Exception as error:
        error.add_note("\n".join(map(str, world.log)).replace(world.case, ""))
        raise


@pytest.mark.parametrize("seed", range(20))
def test_nothing_runs_twice_and_everything_is_undone_once(seed):
    with Kit() as kit:
        play(kit, seed)
