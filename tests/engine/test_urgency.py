from datetime import timedelta

import pytest

from amends.engine.commands import MoveDeadline, ResumeCase, SetPriority, SuspendCase
from amends.engine.errors import Conflict, Invalid
from amends.engine.feed import read_events
from amends.engine.testing.kit import DEFAULT_START, Kit
from amends.models.work import steps
from tests.support.diagrams import (
    boundary,
    end,
    event_sub,
    job,
    line,
    many,
    model,
    sub,
    timer,
    user,
)

TEN_HOURS = timer("PT10H")
DEADLINES = {
    "boundary timer": model(line(user("ask")), [boundary("late", "ask", TEN_HOURS), end()]),
    "due date": model(line(user("ask", dueDate="PT10H"))),
    "both at once": model(
        line(user("ask", dueDate="PT10H")), [boundary("late", "ask", TEN_HOURS), end()]
    ),
    "subprocess": model(
        line(sub("all", line(user("ask")))), [boundary("late", "all", TEN_HOURS), end()]
    ),
    "whole case": model(line(user("ask")), [event_sub("late", TEN_HOURS, end())]),
    "instances": model(
        line(user("ask", loop=many(3))), [boundary("late", "ask", TEN_HOURS), end()]
    ),
}


def hour(number):
    return DEFAULT_START + timedelta(hours=number)


def rows(kit, case_id):
    with kit.engine.reading() as reader:
        return steps.of_case(reader.connection, case_id)


def move(kit, case_id, to, **options):
    step = rows(kit, case_id)[0].step
    return kit.execute(MoveDeadline(case_id, step, hour(to), "Asked for", "lead", **options))


def noted(kit):
    return {
        (event.type.rpartition(".")[2], (event.time - DEFAULT_START) / timedelta(hours=1))
        for event in read_events(kit.engine, None, 1000).events
        if event.type.startswith("amends.deadline.")
    }


@pytest.mark.parametrize("to", [4, 30])
@pytest.mark.parametrize("kind", DEADLINES)
def test_the_timer_and_the_warning_move_with_a_deadline(kind, to, database_url):
    with Kit(DEADLINES[kind], database_url=database_url) as kit:
        case_id = kit.start("p")
        assert move(kit, case_id, to) == hour(to)
        assert {(r.warn_at, r.due_at) for r in rows(kit, case_id)} == {(hour(to - 2), hour(to))}
        kit.advance("P3D")
        assert noted(kit) == {("moved", 0), ("at_risk", to - 2), ("passed", to)}
        assert bool(rows(kit, case_id)) == (kind == "due date")


def test_a_due_date_that_has_passed_warns_and_passes_again():
    with Kit(DEADLINES["due date"]) as kit:
        case_id = kit.start("p")
        kit.advance("PT11H")
        move(kit, case_id, 20)
        kit.advance("P1D")
        assert {("at_risk", 18), ("passed", 10), ("passed", 20)} < noted(kit)


def test_only_the_deadline_that_is_shown_moves():
    two = model(line(user("ask", dueDate="PT5H")), [boundary("late", "ask", TEN_HOURS), end()])
    with Kit(two) as kit:
        case_id = kit.start("p")
        assert move(kit, case_id, 30) == hour(10)
        with pytest.raises(Conflict, match="changed meanwhile"):
            move(kit, case_id, 30, was=hour(5))
        assert move(kit, case_id, 40) == hour(30)
        kit.advance("P3D")
        assert {when for what, when in noted(kit) if what == "passed"} == {30, 40}


def test_a_deadline_that_moved_during_a_suspension_holds_after_it():
    with Kit(DEADLINES["boundary timer"]) as kit:
        case_id = kit.start("p")
        kit.execute(SuspendCase(case_id))
        kit.advance("PT12H")
        move(kit, case_id, 20)
        kit.execute(ResumeCase(case_id))
        kit.advance("P1D")
        assert noted(kit) == {("moved", 12), ("at_risk", 18), ("passed", 20)}


def test_what_cannot_be_moved_or_ranked_is_refused():
    with Kit(model(line(job("work"), user("ask", dueDate="PT10H")))) as kit:
        case_id = kit.start("p")
        work = rows(kit, case_id)[0].step
        with pytest.raises(Conflict, match="no deadline"):
            move(kit, case_id, 5)
        with pytest.raises(Conflict, match="no priority"):
            kit.execute(SetPriority(case_id, work, 80, "Urgent"))
        for to, cause in ((0, "has passed"), (10**6, "next 100 years")):
            with pytest.raises(Invalid, match=cause):
                move(kit, case_id, to)
        with pytest.raises(Invalid, match="reason"):
            kit.execute(MoveDeadline(case_id, work, hour(5), " "))
        with pytest.raises(Invalid, match="nine digits"):
            kit.execute(SetPriority(case_id, work, 2**31, "Urgent"))
