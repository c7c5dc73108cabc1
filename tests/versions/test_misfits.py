"""Cases that a migration leaves untouched, and why."""

import pytest

from amends.engine import commands
from amends.engine.operations import migrations, repeating
from amends.engine.runtime.migration.transfer import Transfer
from tests.support import diagrams as d
from tests.support.admin import door
from tests.support.diagrams import boundary, job, line, model, user


def pay(name="pay", repeat="never", topic="bank"):
    return job(name, repeat, topic=topic)


def both(*more):
    first = [d.start(), d.parallel("split"), user("a"), d.parallel("join"), pay()]
    return model(first, *(["split", user(name), "join"] for name in ("b", *more)))


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (model(line(user("b"))), "version 2 does not have"),
        (model(line(job("a"))), "another kind of step"),
        (model(line(user("a", loop=d.many(2)))), "another kind of step"),
        (model(line(d.sub("around", line(user("a"))))), "another subprocess"),
        (model(line(user("a")), [boundary("t", "a", d.timer("${due}")), d.end()]), "cannot begin"),
    ],
)
def test_a_step_without_a_place(kit, new, words):
    kit.deploy(model(line(user("a"))))
    kit.start("p")
    kit.deploy(new)
    assert words in kit.misfit()


AGAIN = [boundary("wrong", "a", d.error()), "pay"]


@pytest.mark.parametrize(
    ("old", "new", "steps"),
    [
        ([line(pay(), user("a"))], [line(user("a"), pay())], {}),
        ([line(pay(), user("a"))], [line(user("a"), pay(repeat="safe"))], {}),
        ([line(pay(repeat="safe"), user("a"))], [line(user("a"), pay())], {}),
        ([line(pay(), user("a"))], [line(user("a"), pay("transfer"))], {}),
        ([line(pay(), user("a"))], [line(user("a"), pay("send", topic="x"))], {"pay": "send"}),
        ([line(pay(), user("a"))], [line(user("a"), d.sub("s", line(pay())))], {}),
        ([line(pay(), user("a"))], [line(user("b"), pay(), user("a"))], {"a": "b"}),
        ([line(pay(), user("a"))], [line(pay(), user("a")), AGAIN], {}),
        ([line(pay(), user("a")), AGAIN], [line(user("a"), pay()), AGAIN], {}),
    ],
)
def test_a_step_that_must_never_repeat_is_not_sent_again(kit, old, new, steps):
    kit.deploy(model(*old))
    kit.start("p")
    kit.complete("pay")
    kit.deploy(model(*new))
    assert "must never run twice" in kit.misfit(**steps)


def test_not_even_by_way_of_a_version_that_lacks_it(kit):
    kit.deploy(model(line(pay(), user("a"))))
    kit.start("p")
    kit.complete("pay")
    kit.deploy(model(line(user("a"))))
    kit.moves()
    kit.deploy(model(line(user("a"), pay())))
    assert "must never run twice" in kit.misfit(2, 3)


def test_nor_inside_a_called_process(kit):
    kit.deploy(model(line(pay()), key="inner"), model(line(d.call("c", "inner"), user("a"))))
    kit.start("p")
    kit.complete("pay")
    kit.deploy(model(line(user("a"), d.call("c", "inner"))))
    assert "must never run twice" in kit.misfit()


def test_a_safe_step_or_a_loop_that_was_there_before_is_no_obstacle(kit):
    kit.deploy(model(line(job("look"), pay(), user("a")), AGAIN))
    kit.start("p")
    kit.complete("look")
    kit.complete("pay")
    kit.deploy(model(line(pay(), user("a"), job("look"), pay("fee")), AGAIN))
    kit.moves()


@pytest.mark.parametrize(
    ("old", "new", "answer", "words"),
    [
        (pay(), pay(repeat="safe"), None, "could send it twice"),
        (pay(repeat="safe"), pay(), "unknown", "could send it twice"),
        (pay(), pay(topic="other"), None, "sends something else"),
    ],
)
def test_a_job_in_doubt(kit, old, new, answer, words):
    kit.deploy(model(line(old)))
    kit.start("p")
    kit.fail("pay", answer) if answer else kit.take("pay")
    kit.deploy(model(line(new)))
    assert words in kit.misfit()


@pytest.mark.parametrize(
    ("old", "new", "is_withdrawn"),
    [(None, "never", False), (None, "never", True), ("never", None, False)],
)
def test_a_job_in_doubt_whose_topic_is_declared_safe(kit, old, new, is_withdrawn):
    kit.deploy(model(line(job("pay", old))))
    kit.declare_safe("pay")
    kit.start("p")
    kit.fail("pay", "unknown")
    if is_withdrawn:
        repeating.withdraw_safe(kit.door, "pay", "It paid twice")
    kit.deploy(model(line(job("pay", new))))
    assert "could send it twice" in kit.misfit()


def test_a_job_whose_error_nothing_caught_counts_as_sent(kit):
    kit.deploy(model(line(pay())))
    kit.start("p")
    kit.error("pay", "ODD")
    kit.deploy(model(line(pay(repeat="safe"))))
    assert "could send it twice" in kit.misfit()


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (both("c"), "a branch that never comes"),
        (model(line(user("a"), user("b"), pay())), "Two of its branches"),
    ],
)
def test_branches_that_would_be_out_of_step(kit, new, words):
    kit.deploy(both())
    kit.start("p")
    kit.deploy(new)
    assert words in kit.misfit()


def test_a_message_that_a_suspended_case_holds_is_not_lost(kit):
    kit.deploy(model(line(user("a")), [boundary("m", "a", d.message("stop")), d.end()]))
    kit.execute(commands.SuspendCase(kit.start("p", "k")))
    kit.message("stop", "k")
    kit.deploy(model(line(user("a"))))
    assert "waits to be acted on" in kit.misfit()


def test_a_case_that_is_being_undone(kit):
    kit.deploy(model(line(job("book", undo="unbook"), user("a"))))
    kit.start("p")
    kit.complete("book")
    kit.cancel("undo")
    kit.deploy(model(line(user("a"))))
    assert "being undone" in kit.misfit()


def test_a_case_that_breaks_halfway_is_untouched_and_holds_up_no_other(kit, monkeypatch):
    kit.deploy(model(line(user("a"))))
    broken, _ = kit.start("p"), kit.start("p")
    kit.deploy(model(line(user("b"))))
    apply = Transfer.apply

    def failing(self, *arguments):
        apply(self, *arguments)
        assert self._case.id != broken

    monkeypatch.setattr(Transfer, "apply", failing)
    migrations.start(door(kit.engine, "lead"), kit.plan(a="b"), "Why not.")
    kit.advance("PT0S")
    assert {row.case_id == broken: row.element for row in kit.steps()} == {True: "a", False: "b"}
    assert [row.case_id for row in kit.rows()["migration_cases"]] == [broken]


def test_a_step_that_now_comes_earlier_is_not_skipped(kit):
    kit.deploy(model(line(user("ask"), user("inform"), job("pay", "never"))))
    kit.start("p")
    kit.complete("ask")
    kit.deploy(model(line(user("ask"), job("pay", "never"), user("inform"))))
    assert "would skip 'pay'" in kit.misfit()


def test_a_mapping_does_not_pass_over_a_second_approval(kit):
    approvals = user("first"), user("second", amends={"notSameAs": "first"})
    kit.deploy(model(line(*approvals, job("pay", "never"))))
    kit.start("p")
    kit.complete("first", by="lead")
    kit.deploy(model(line(*approvals, user("note"), job("pay", "never"))))
    assert "would skip 'second'" in kit.misfit(second="note")
    kit.moves()


def approval(name="second", after="first"):
    return user(name, amends={"notSameAs": after})


@pytest.mark.parametrize("first_by", ["lead", "another lead"])
@pytest.mark.parametrize(
    ("new", "steps"),
    [
        (lambda: [user("first"), user("between")], {}),
        (lambda: [user("first"), user("between"), user("second")], {}),
        (lambda: [user("first"), user("between"), user("note")], {"second": "note"}),
        (lambda: [user("renamed"), user("between"), approval(after="renamed")], {}),
    ],
    ids=["removed", "without its rule", "mapped away", "first one not mapped"],
)
def test_whoever_is_barred_from_a_task_cannot_migrate_it_away(kit, new, steps, first_by):
    kit.deploy(model(line(user("first"), user("between"), approval(), pay())))
    kit.start("p")
    kit.complete("first", by=first_by)
    kit.deploy(model(line(*new(), pay())))
    if first_by == "lead":
        assert "lead is barred from 'second'" in kit.misfit(**steps)
    else:
        kit.moves(**steps)


@pytest.mark.parametrize("loop", [None, d.many(2, sequential=True)])
def test_nor_can_they_map_the_open_task_to_one_that_they_may_do(kit, loop):
    second = user("second", amends={"notSameAs": "first"}, loop=loop)
    kit.deploy(model(line(user("first"), second, pay())))
    kit.start("p")
    kit.complete("first", by="lead")
    kit.deploy(model(line(user("first"), user("note", loop=loop), pay())))
    assert "lead is barred from 'second'" in kit.misfit(second="note")


def test_they_can_migrate_a_case_that_keeps_the_bar_or_is_past_the_task(kit):
    kit.deploy(model(line(user("first"), approval(), user("last"))))
    kit.start("p")
    kit.complete("first", by="lead")
    kit.deploy(model(line(user("one"), approval("two", "one"), user("last"))))
    kit.moves(first="one", second="two")
    kit.complete("two", by="another lead")
    kit.deploy(model(line(user("one"), user("last"))))
    kit.moves(2, 3)
