from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from amends.engine.actors import Actor
from amends.engine.commands import AssignTask, ResumeCase, StartCase, SuspendCase
from amends.engine.engine import Engine
from amends.engine.feed import read_events
from amends.engine.testing.kit import DEFAULT_START, Kit
from amends.models.db.database import Database
from tests.support.diagrams import boundary, end, event_sub, line, model, sub, timer, user

WITH_TIMER = model(line(user("ask")), [boundary("late", "ask", timer("PT10H")), end()])
WITH_DUE_DATE = model(line(user("ask", dueDate="PT10H")))


def deadlines(kit):
    return [
        (e.type.rpartition(".")[2], e.data.element, (e.time - DEFAULT_START) / timedelta(hours=1))
        for e in read_events(kit.engine, None, 1000).events
        if e.type.startswith("amends.deadline.")
    ]


@pytest.mark.parametrize("diagram", [WITH_TIMER, WITH_DUE_DATE], ids=["timer", "due date"])
class TestADeadline:
    def test_is_at_risk_once_and_passes_once(self, diagram, database_url):
        with Kit(diagram, database_url=database_url) as kit:
            case_id = kit.start("p")
            kit.advance("PT9H")
            kit.execute(AssignTask(case_id, kit.steps()[0].step, Actor("ada")))
            kit.advance("P9D")
            assert deadlines(kit) == [("at_risk", "ask", 8), ("passed", "ask", 10)]
            assert kit.engine.settle() is None

    def test_that_is_met_leaves_nothing(self, diagram):
        with Kit(diagram) as kit:
            kit.start("p")
            kit.complete("ask")
            assert (kit.engine.settle(), deadlines(kit)) == (None, [])

    def test_that_passed_in_an_outage_gets_no_warning(self, diagram):
        with Kit(diagram) as kit:
            kit.start("p")
            kit.outage("PT12H")
            assert deadlines(kit) == [("passed", "ask", 12)]

    def test_of_a_suspended_case_waits(self, diagram):
        with Kit(diagram) as kit:
            case_id = kit.start("p")
            kit.execute(SuspendCase(case_id, reason="Wait"))
            kit.advance("PT9H")
            kit.execute(ResumeCase(case_id, reason="Go on"))
            assert deadlines(kit) == [("at_risk", "ask", 9)]


def test_a_subprocess_is_at_risk_once_whatever_steps_follow_inside():
    inside = sub("both", line(user("one"), user("two")))
    with Kit(model(line(inside), [boundary("late", "both", timer("PT10H")), end()])) as kit:
        kit.start("p")
        kit.advance("PT9H")
        kit.complete("one")
        kit.advance("PT30M")
        assert deadlines(kit) == [("at_risk", "both", 8)]


@pytest.mark.parametrize("ending", ["complete", "stop", "undo", "late"])
def test_the_deadline_of_a_whole_case_ends_with_it(ending):
    with Kit(model(line(user("ask")), event_sub("late", timer("PT10H"), end()))) as kit:
        kit.start("p")
        if ending == "late":
            kit.advance("P1D")
        else:
            kit.complete("ask") if ending == "complete" else kit.cancel(ending)
        expected = [("at_risk", "p", 8), ("passed", "p", 10)] if ending == "late" else []
        assert (kit.engine.settle(), deadlines(kit)) == (None, expected)


def test_several_nodes_note_each_deadline_once(postgres_url):
    with Kit(WITH_DUE_DATE, database_url=postgres_url) as kit, ThreadPoolExecutor(3) as pool:

        def node(_):
            with Engine(Database(postgres_url), clock=kit.clock) as engine:
                engine.settle()

        kit.engine.execute_all([StartCase("p")] * 100)
        kit.clock.advance(timedelta(hours=9))
        list(pool.map(node, range(3)))
        assert deadlines(kit) == [("at_risk", "ask", 9)] * 100
