"""What a migrated case keeps, and what it takes from the new version."""

from datetime import timedelta

import pytest

from amends.engine import commands
from amends.engine.actors import Actor
from amends.engine.commands import migrations as migration_commands
from amends.engine.errors import Conflict, Forbidden, Invalid, NotFound
from amends.engine.operations import migrations
from amends.engine.runtime.specs import loops
from amends.engine.views.migrations import show
from tests.support import diagrams as d
from tests.support.admin import door
from tests.support.diagrams import boundary, job, line, model, timer, user


def begin(kit, old, new, key=None, **variables):
    kit.deploy(old)
    kit.start("p", key, variables)
    kit.deploy(new)


def reminder(name, host, duration):
    return [boundary(name, host, timer(duration), interrupting=False), user(f"after_{name}")]


def test_a_task_keeps_its_assignee_and_deadline_and_meets_the_new_step(kit):
    begin(
        kit,
        model(line(user("check")), reminder("late", "check", "P2D")),
        model(line(user("review"), user("sign")), reminder("later", "review", "P9D")),
    )
    before = kit.step("check")
    kit.execute(commands.ClaimTask(before.case_id, before.step, Actor("ann")))
    kit.advance("P1D")
    kit.moves(check="review", late="later")
    after = kit.step("review")
    assert (after.step, after.assignee, after.due_at) == (before.step, "ann", before.due_at)
    kit.advance("P1D")
    kit.complete("review", by="ann")
    assert kit.open() == ["after_later", "sign"]
    [entry] = kit.history("case_migrated")
    assert entry.actor == "lead"
    assert "A better model." in entry.details


def test_new_timers_are_armed_dropped_ones_go_and_fired_ones_stay_fired(kit):
    fired, task = reminder("fired", "a", "PT1H"), line(user("a"))
    begin(
        kit,
        model(task, fired, reminder("dropped", "a", "P1D")),
        model(task, fired, reminder("new", "a", "P2D")),
    )
    kit.advance("PT2H")
    kit.complete("after_fired")
    kit.moves()
    kit.advance("PT47H")
    assert kit.open() == ["a"]
    kit.advance("PT1H")
    assert kit.open() == ["a", "after_new"]
    # Not even by way of a version that lacks them.
    kit.complete("after_new")
    kit.deploy(model(task))
    kit.moves(2, 3)
    kit.moves(3, 2)
    kit.advance("P9D")
    assert kit.open() == ["a"]


def test_the_deadline_of_a_dropped_timer_gives_way_to_the_next(kit):
    task, far = line(user("a")), reminder("far", "a", "P3D")
    begin(kit, model(task, reminder("near", "a", "P1D"), far), model(task, far))
    kit.moves()
    assert kit.step("a").due_at == kit.clock.now() + timedelta(days=3)


def test_a_suspended_case_stays_still(kit):
    holds = [boundary("holds", "a", d.condition("${true}"), interrupting=False), user("b")]
    task = line(user("a"))
    begin(kit, model(task), model(task, holds, reminder("late", "a", "PT1H")))
    kit.execute(commands.SuspendCase(kit.first_case))
    kit.moves()
    kit.advance("P1D")
    assert (kit.state, kit.open()) == ("suspended", ["a"])
    kit.execute(commands.ResumeCase(kit.first_case))
    assert kit.open() == ["a", "after_late", "b"]


def test_a_held_job_is_answered_once_under_its_new_id(kit):
    begin(
        kit,
        model(line(job("pay", "never", topic="bank"))),
        model(line(job("transfer", "never", topic="bank", undo="refund"), user("tell"))),
    )
    held = kit.take("pay")
    kit.moves(pay="transfer")
    assert kit.available() == []
    kit.execute(commands.CompleteJob(held.id, {"receipt": 7}))
    assert kit.open() == ["tell"]
    kit.cancel("undo")
    assert kit.sees("refund")["receipt"] == 7


def test_a_job_that_has_done_nothing_takes_the_new_topic_and_inputs(kit):
    begin(
        kit,
        model(line(job("pay", topic="old", inputs={"a": "${n}"}))),
        model(line(job("pay", topic="new", inputs={"b": "${n + 1}"}))),
        n=1,
    )
    kit.fail("pay", "not-done")
    kit.moves()
    kit.advance("PT1M")
    taken = kit.take("pay")
    assert (taken.topic, taken.attempt, dict(taken.variables)) == ("new", 2, {"n": 1, "b": 2})


def test_a_throw_finds_a_renamed_steps_record_and_runs_its_own_handler(kit):
    def version(name, handler):
        steps = job(name, undo=handler), job("other", undo="unother"), user("wait")
        return model(line(*steps, d.throw("undo", d.compensation(name))))

    begin(kit, version("book", "unbook"), version("reserve", "release"))
    kit.complete("book")
    kit.complete("other")
    kit.moves(book="reserve")
    kit.deploy(version("hold", "let_go"))
    kit.moves(2, 3, reserve="hold")
    kit.complete("wait")
    assert kit.open() == ["unbook"]
    kit.complete("unbook")
    assert kit.state == "completed"


def test_a_job_in_doubt_and_a_running_undo_finish_on_their_own_version(kit):
    late = [boundary("late", "pay", timer("PT1M")), d.throw("undo", d.compensation()), user("ask")]
    begin(
        kit,
        model(line(job("book", undo="unbook"), job("pay", "never", undo="refund")), late),
        model(line(d.throw("undo", d.compensation()), user("ask"), user("more"))),
    )
    kit.complete("book")
    kit.take("pay")
    kit.advance("PT2M")
    kit.moves()
    kit.complete("unbook")
    kit.complete("pay")
    assert kit.open() == ["ask", "refund"]


def test_messages_follow_the_new_version(kit):
    aside = d.event_sub("aside", d.message("withdrawn"), user("close"), interrupting=False)
    begin(
        kit,
        model(line(d.receive("wait", "report"), user("a"))),
        model(line(d.receive("wait", "assessment"), user("a")), aside),
        key="k",
    )
    assert kit.message("assessment", "k").outcome == "kept"
    kit.moves()
    kit.message("withdrawn", "k")
    assert kit.open() == ["a", "close"]


def test_an_interrupted_scope_gets_no_new_listener(kit):
    stop = d.event_sub("stop", d.message("stop"), user("close"))
    tick = d.event_sub("tick", timer("PT1H"), user("nag"), interrupting=False)
    begin(kit, model(line(user("a")), stop), model(line(user("a")), stop, tick), key="k")
    kit.message("stop", "k")
    kit.moves()
    kit.advance("P1D")
    assert kit.open() == ["close"]


def test_a_join_fires_once_its_missing_branch_is_gone(kit):
    begin(
        kit,
        model(
            [d.start(), d.parallel("split"), user("a"), d.parallel("join"), user("last")],
            ["split", user("b"), "join"],
        ),
        model(
            [d.start(), d.parallel("split"), user("b"), user("aside")],
            ["split", user("a"), d.parallel("join"), user("last")],
        ),
    )
    kit.complete("a")
    kit.moves()
    assert kit.open() == ["b", "last"]


def test_instances_that_are_saved_apart_move_too(kit, monkeypatch):
    monkeypatch.setattr(loops, "SAVED_TOGETHER", 1)

    def version(*steps):
        return model(line(d.sub("each", line(*steps), loop=d.many(3))))

    begin(kit, version(user("a")), version(user("b"), user("c")))
    kit.complete("a")
    kit.moves(a="b")
    for element in "bcbc":
        kit.complete(element)
    assert kit.state == "completed"


def test_a_call_stays_on_its_version_until_that_process_is_migrated(kit):
    kit.deploy(model(line(user("a"))), model(line(d.call("call", "p")), key="outer"))
    kit.start("outer")
    kit.deploy(model(line(user("a"), user("b"))))
    kit.deploy(model(line(d.call("call", "p"), user("after")), key="outer"))
    migrations.start(door(kit.engine, "lead"), migrations.Plan("outer", 1, 2), "First the caller.")
    kit.advance("PT0S")
    assert kit.migrate().moved == 1
    for element in ("a", "b", "after"):
        kit.complete(element)
    assert kit.state == "completed"


def test_a_new_four_eyes_rule_bars_who_did_the_earlier_task(kit_on_each_database):
    kit = kit_on_each_database
    second = user("second", candidateGroups="leads", amends={"notSameAs": "approve"})
    begin(
        kit,
        model(line(user("first"), user("second", candidateGroups="clerks"))),
        model(line(user("approve"), second)),
    )
    ann = Actor("ann", frozenset({"clerks", "leads"}))
    kit.complete("first", by=ann)
    kit.execute(commands.ClaimTask(kit.first_case, kit.step("second").step, ann))
    kit.moves(first="approve")
    assert kit.step("second").assignee is None
    assert {row[2:4] for row in kit.rows()["candidates"]} == {("group", "leads"), ("barred", "ann")}
    with pytest.raises(Forbidden):
        kit.complete("second", by=ann)


def test_search_rows_and_keys_follow_the_new_version(kit_on_each_database):
    kit, task = kit_on_each_database, line(user("a"))
    kit.deploy(model(task, amends={"uniqueKey": "no", "search": "old"}))
    for _ in range(2):
        kit.start("p", "same", {"old": "x", "new": "y"})
    kit.deploy(model(task, amends={"search": "new"}))
    assert kit.migrate().moved == 1
    assert "Another case has its key" in kit.causes[0]
    assert sorted(row[1:3] for row in kit.rows()["case_search"]) == [("new", "y"), ("old", "x")]
    with pytest.raises(Conflict):
        kit.start("p", "same")
    kit.moves(2, 1)
    kit.start("p", "same")


def test_a_stopped_migration_leaves_the_rest_and_a_new_one_takes_it(
    kit_on_each_database, monkeypatch
):
    kit = kit_on_each_database
    monkeypatch.setattr(migration_commands, "CASES_PER_BATCH", 2)
    kit.deploy(model(line(user("a"))))
    ids = [kit.start("p") for _ in range(5)]
    kit.deploy(model(line(user("a"), user("b"))))
    first = migrations.start(door(kit.engine, "lead"), kit.plan(), "Why not.")
    with pytest.raises(Conflict, match="still moving"):
        migrations.start(door(kit.engine, "lead"), kit.plan(), "Again.")
    assert kit.engine.execute(commands.CarryOnMigration()) == 2
    migrations.stop(door(kit.engine, "lead"), first)
    kit.advance("PT1M")
    assert kit.migrate().total == 3
    with pytest.raises(NotFound, match="runs on version 1"):
        migrations.dry_run(door(kit.engine, "lead"), migrations.Plan("p", 1, 2, cases=ids))


def test_a_case_that_ends_before_its_turn_is_left_behind(kit):
    begin(kit, model(line(user("a"))), model(line(user("a"), user("b"))))
    migration_id = migrations.start(door(kit.engine, "lead"), kit.plan(), "Why not.")
    kit.complete("a")
    assert show(kit.door, migration_id).left_behind == 1
    assert kit.state == "completed"


@pytest.mark.parametrize(
    ("plan", "error", "words"),
    [
        ((1, 1, {}), Invalid, "another one"),
        ((1, 2**40, {}), NotFound, "no version"),
        ((1, 2, {"nothing": "a"}), Invalid, "Version 1 has no step"),
        ((1, 2, {"a": "#undo"}), Invalid, "Version 2 has no step"),
        ((1, 2, {"a": "b"}), Invalid, "not the same kind"),
    ],
)
def test_a_bad_plan_is_refused(kit, plan, error, words):
    begin(kit, model(line(user("a"))), model(line(user("a"), job("b"))))
    with pytest.raises(error, match=words):
        migrations.start(door(kit.engine, "lead"), migrations.Plan("p", *plan), "Why not.")
