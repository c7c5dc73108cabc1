"""A case sees messages, signals and deadlines in the order in which they came."""

from collections import defaultdict, deque
from datetime import timedelta
from random import Random

import pytest
import sqlalchemy as sa

from amends.engine.background import Background
from amends.engine.commands import (
    ClaimJobs,
    CompleteJob,
    SendMessage,
    SendSignal,
    StartCase,
    sweeps,
)
from amends.engine.operations import doctor
from amends.engine.retention.removal import erase_case
from amends.engine.runtime import case as running
from amends.engine.transactions import arrivals, memory
from amends.engine.writing import writer
from amends.models.cases import whole_database
from amends.models.cases.cases import case_values, signal_values
from tests.engine.rows import open_steps
from tests.support.admin import door
from tests.support.diagrams import (
    boundary,
    catch,
    end,
    first_of,
    inline,
    job,
    line,
    many,
    message,
    model,
    signal,
    start,
    sub,
    throw,
    timer,
    user,
)
from tests.support.waiting import wait_until

SWEEPS = sweeps.DeliverSignals, sweeps.DeliverKept, sweeps.FireDue, sweeps.RouteThrown
KINDS = "signal A", "signal B", "message M", "message N"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(sweeps, "LIMIT", 2)
    monkeypatch.setattr(arrivals, "MOST_AT_ONCE", 3)
    monkeypatch.setattr(writer, "MAX_BATCH", 3)
    monkeypatch.setattr(memory, "_BATCHES_TO_REGAIN_TRUST", 1)


def start_cases(engine, count, process="p"):
    starts = [StartCase(process, str(n), {"seen": ""}) for n in range(count)]
    return [each.case_id for each in engine.execute_all(starts)]


def elements(engine, cases):
    return {row.element for case in cases for row in open_steps(engine, case)}


def noting(name, text):
    return inline(name, f"${{seen.concat(' ').concat({text})}}", "seen")


def counts(engine):
    with engine.database.read() as connection:
        return whole_database.row_counts(connection)


class Machine:
    """States that each wait for the first of some events. A deadline is a date, and comes once."""

    def __init__(self, chance, began):
        self.states = [
            {kind: chance.randrange(5) for kind in chance.sample(KINDS, chance.randint(2, 3))}
            for _ in range(5)
        ]
        self.deadlines = [began + timedelta(seconds=n + 0.5) for n in chance.sample(range(40), 6)]
        self.deadlines.sort()

    def file(self):
        paths = [[start(), "state0"]]
        for number, ways in enumerate(self.states):
            paths.append([first_of(f"state{number}")])
            for kind, target in ways.items():
                what, name = kind.split()
                event = catch(f"{name}{number}", (signal if what == "signal" else message)(name))
                note = noting(f"note_{name}{number}", "sent")
                paths.append([f"state{number}", event, note, f"state{target}"])
        late = [
            [
                boundary(f"late{n}", "all", timer(date=moment.isoformat()), interrupting=False),
                noting(f"note_late{n}", f"'late{n}'"),
            ]
            for n, moment in enumerate(self.deadlines)
        ]
        return model(line(sub("all", *paths)), *late)


class Sequential:
    """One case of the machine, which acts on everything at the moment when it comes."""

    def __init__(self, machine, now):
        self.machine, self.state, self.seen = machine, 0, ""
        self.kept = defaultdict(deque)
        self.passed = 0
        self.pass_time(now)

    def pass_time(self, now):
        for moment in self.machine.deadlines[self.passed :]:
            if moment <= now:
                self.seen += f" late{self.passed}"
                self.passed += 1

    def get(self, kind, number):
        if kind in self.machine.states[self.state]:
            self._take(kind, number)
        elif kind.startswith("message"):
            self.kept[kind].append(number)

    def _take(self, kind, number):
        self.seen += f" {number}"
        self.state = self.machine.states[self.state][kind]
        if ready := [each for each in self.machine.states[self.state] if self.kept[each]]:
            oldest = min(ready, key=lambda each: self.kept[each][0])
            self._take(oldest, self.kept[oldest].popleft())


@pytest.mark.parametrize("seed", range(6))
def test_random_sequences_agree_with_a_sequential_model(open_node, database_url, clock, seed):
    """Two nodes take turns and are restarted, and sweeps run late, singly and in any order."""
    chance = Random(seed)
    machine, nodes = Machine(chance, clock.now()), [open_node(database_url) for _ in range(2)]
    nodes[0].deploy([machine.file()])
    cases = start_cases(nodes[0], 4)
    expected = [Sequential(machine, clock.now()) for _ in cases]
    for number in range(70):
        node, luck = chance.choice(nodes), chance.random()
        if luck < 0.6:
            what, name = (kind := chance.choice(KINDS)).split()
            if what == "signal":
                node.execute(SendSignal(name, {"sent": str(number)}))
                takers = expected
            else:
                key = chance.randrange(len(cases))
                node.execute(SendMessage(name, str(key), {"sent": str(number)}))
                takers = [expected[key]]
            for each in takers:
                each.get(kind, number)
        elif luck < 0.78:
            clock.advance(timedelta(seconds=chance.randint(1, 5)))
            for each in expected:
                each.pass_time(clock.now())
        elif luck < 0.98:
            node.execute(chance.choice(SWEEPS)())
        else:
            nodes[nodes.index(node)] = open_node(database_url)
    nodes[0].settle()
    assert [nodes[0].variables(case)["seen"] for case in cases] == [e.seen for e in expected]
    assert (counts(nodes[0])["signals"], doctor.examine(door(nodes[0])).findings) == (0, [])


def test_a_new_message_does_not_overtake_those_that_are_kept(open_node, database_url):
    engine, seen = open_node(database_url), []
    engine.deploy([model([start(), catch("wait", message("value")), job("use"), "wait"])])
    with Background(engine, {"use": lambda job: seen.append(job.variables["n"])}):
        start_cases(engine, 1)
        for number in range(60):
            engine.execute(SendMessage("value", "0", {"n": number}))
        wait_until(lambda: len(seen) == 60)
    assert seen == list(range(60))


@pytest.mark.parametrize("runs_per_turn", [2000, 1])
def test_every_case_hears_a_signal_that_follows_another(engine, monkeypatch, runs_per_turn):
    monkeypatch.setattr(running, "_RUNS_PER_TURN", runs_per_turn)
    waits = catch("a", signal("A")), catch("b", signal("B")), catch("c", signal("A"))
    engine.deploy([model(line(*waits))])
    cases = start_cases(engine, 7)
    engine.settle()
    assert [engine.execute(SendSignal(name)) for name in "AB"] == [7, 0]
    engine.settle()
    assert elements(engine, cases) == {"c"}


def test_so_does_every_instance_of_a_large_activity(engine):
    waits = line(catch("a", signal("A")), catch("b", signal("B")))
    engine.deploy([model(line(sub("each", waits, loop=many(20)), user("after")))])
    cases = start_cases(engine, 1)
    engine.execute_all([SendSignal("A"), SendSignal("B")])
    engine.settle()
    assert elements(engine, cases) == {"after"}


def test_so_does_a_case_that_the_first_one_starts(engine):
    engine.deploy([model([start("a", signal("A")), catch("b", signal("B")), user("after")])])
    engine.execute_all([SendSignal("A"), SendSignal("B")])
    engine.execute(sweeps.DeliverSignals())
    engine.settle()
    with engine.database.read() as connection:
        assert [row.element for row in whole_database.open_steps(connection)] == ["after"]


def test_a_case_does_not_hear_a_signal_from_before_it_began_to_wait(engine):
    engine.deploy([model(line(catch("wait", signal("go")), user("heard")))])
    early = start_cases(engine, 5)
    engine.execute(SendSignal("go"))
    late = engine.execute(StartCase("p")).case_id
    engine.settle()
    assert (elements(engine, early), elements(engine, [late])) == ({"heard"}, {"wait"})


RACE = model(
    [start(), first_of("race"), catch("signal", signal("go")), user("in_time")],
    ["race", catch("message", message("go")), "in_time"],
    ["race", catch("deadline", timer("PT10S")), user("too_late")],
)


@pytest.mark.parametrize(("seconds", "outcome"), [(9, "in_time"), (10, "too_late")])
@pytest.mark.parametrize("how", ["signal", "message", "thrown signal", "thrown message"])
def test_what_came_before_a_deadline_wins_even_after_a_restart(
    open_node, database_url, clock, seconds, outcome, how
):
    engine, event = open_node(database_url), signal("go") if "signal" in how else message("go")
    engine.deploy([RACE, model(line(throw("tell", event)), key="q")])
    cases = start_cases(engine, 5)
    clock.advance(timedelta(seconds=seconds))
    if how == "signal":
        engine.execute(SendSignal("go"))
    elif how == "message":
        engine.execute_all([SendMessage("go", str(key)) for key in range(5)])
    else:
        start_cases(engine, 5, "q")
    clock.advance(timedelta(seconds=5))
    restarted = open_node(database_url)
    restarted.execute(sweeps.FireDue())
    restarted.settle()
    assert elements(restarted, cases) == {outcome}


def test_the_messages_that_a_case_throws_arrive_in_order(engine):
    sends = [throw(f"t{n}", message("value"), inputs={"sent": str(n)}) for n in range(7)]
    taker = model([start(), catch("wait", message("value")), noting("note", "sent"), "wait"])
    engine.deploy([taker, model(line(*sends), key="q")])
    [case] = start_cases(engine, 1)
    start_cases(engine, 1, "q")
    engine.execute(SendMessage("value", "0", {"sent": "last"}))
    engine.settle()
    assert engine.variables(case)["seen"] == " 0 1 2 3 4 5 6 last"


def test_an_answer_does_not_overtake_a_signal(engine):
    engine.deploy(
        [model(line(job("work")), [boundary("stop", "work", signal("stop")), user("stopped")])]
    )
    cases = start_cases(engine, 1)
    [taken] = engine.execute(ClaimJobs(["work"], "worker"))
    engine.execute(SendSignal("stop"))
    engine.execute(CompleteJob(taken.id))
    assert elements(engine, cases) == {"stopped"}


def test_a_signals_large_value_is_stored_once_and_goes_with_its_last_case(engine):
    text, read = "Long. " * 20_000, inline("read", "${text}", "copy")
    engine.deploy([model([start(), catch("wait", signal("go")), read, end()])])
    cases = start_cases(engine, 5)
    engine.execute(SendSignal("go", {"text": text}))
    engine.settle()

    def stored():
        with engine.database.read() as connection:
            sizes = (sa.func.length(table.c.content) for table in (case_values, signal_values))
            return sum(sum(connection.scalars(sa.select(size))) for size in sizes)

    for case in cases:
        assert dict(engine.variables(case)) == {"seen": "", "text": text, "copy": text}
        assert (stored(), doctor.examine(door(engine)).findings) == (len(text) + 2, [])
        with engine.database.write() as connection:
            erase_case(engine.reader(connection, engine.clock.now()), case, None, "Asked for.")
    assert stored() == 0
