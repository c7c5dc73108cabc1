"""Moving one case's step to another element."""

import pytest

from amends.engine import commands
from amends.engine.errors import Conflict, Forbidden, Invalid, NeedsConfirmation
from tests.support import diagrams as d
from tests.support.diagrams import job, line, model, user


def start(kit, *paths):
    kit.deploy(model(*paths))
    kit.start("p")


def move(kit, origin, to, *, confirmed=False, reason="It was stuck."):
    step = kit.step(origin)
    kit.execute(commands.MoveStep(step.case_id, step.step, to, reason, "lead", confirmed))


def test_forward_and_back_over_a_safe_step(kit):
    start(kit, line(user("a"), job("look"), user("b")))
    move(kit, "a", "look")
    kit.complete("look")
    move(kit, "b", "a")
    assert kit.open() == ["a"]
    entries = kit.history("step_moved")
    assert [(row.element, row.actor) for row in entries] == [("a", "lead"), ("b", "lead")]


def test_back_before_a_step_that_must_never_repeat_takes_a_confirmation(kit):
    start(kit, line(user("a"), job("pay", "never"), user("b")))
    kit.complete("a")
    move(kit, "pay", "a")  # No worker has had it yet.
    kit.complete("a")
    kit.complete("pay")
    before = kit.rows()
    with pytest.raises(NeedsConfirmation, match="'pay' must never run twice"):
        move(kit, "b", "a")
    assert kit.rows() == before
    move(kit, "b", "a", confirmed=True)
    assert kit.open() == ["a"]


def test_a_job_in_doubt_keeps_its_doubt(kit):
    start(kit, line(job("pay", "never", undo="refund"), user("b")))
    kit.take("pay")
    with pytest.raises(NeedsConfirmation):
        move(kit, "pay", "pay")
    move(kit, "pay", "b")
    assert kit.step("pay").kind == "doubt"
    with pytest.raises(Conflict, match="does not stand in the flow"):
        move(kit, "pay", "b")
    kit.complete("pay")
    assert kit.open() == ["b", "refund"]


@pytest.mark.parametrize("origin", ["between", "second"])
def test_whoever_is_barred_from_a_task_cannot_move_the_case_past_it(kit, origin):
    second = user("second", amends={"notSameAs": "first"})
    start(kit, line(user("first"), user("between"), second, job("pay", "never")))
    kit.complete("first", by="lead")
    if origin == "second":
        kit.complete("between")
    with pytest.raises(Forbidden, match="someone else must do 'second'"):
        move(kit, origin, "pay", confirmed=True)
    move(kit, origin, "first")
    step = kit.step("first")
    kit.execute(commands.MoveStep(step.case_id, step.step, "pay", "Agreed.", "another lead"))
    assert kit.open() == ["pay"]


def test_out_of_a_subprocess_with_other_open_steps(kit):
    start(kit, line(d.sub("each", line(user("a")), loop=d.many(2)), user("b")))
    with pytest.raises(NeedsConfirmation, match="other open steps"):
        move(kit, "a", "b")
    kit.complete("a")
    move(kit, "a", "b")
    assert kit.open() == ["b"]


def test_out_of_a_parallel_branch(kit):
    first = [d.start(), d.parallel("split"), user("a"), d.parallel("join"), user("last")]
    start(kit, first, ["split", user("b"), "join"])
    with pytest.raises(NeedsConfirmation, match="never comes"):
        move(kit, "a", "last")


@pytest.mark.parametrize("to", ["nowhere", "inside", "unbook", "book_undone", "p#scope"])
def test_only_to_a_step_in_the_flow(kit, to):
    start(kit, line(user("a"), job("book", undo="unbook"), d.sub("s", line(user("inside")))))
    with pytest.raises(Invalid):
        move(kit, "a", to)


def test_a_suspended_case_goes_on_only_when_it_resumes(kit):
    start(kit, line(user("a"), d.inline("count", "${1}", "n"), user("b")))
    kit.execute(commands.SuspendCase(kit.first_case))
    with pytest.raises(Invalid, match="reason"):
        move(kit, "a", "count", reason=" ")
    move(kit, "a", "count")
    assert "n" not in kit.variables
    kit.execute(commands.ResumeCase(kit.first_case))
    assert kit.open() == ["b"]
