"""An expression that fails is an incident, and a person can get the case going again."""

import pytest

from amends.engine import commands
from amends.engine.runtime import runaways
from tests.support import diagrams as d

BEFORE_THE_WORK = {
    "input": lambda: d.inline("a", "${1}", inputs={"x": "${n}"}),
    "expression": lambda: d.inline("a", "${n}"),
    "script": lambda: d.script("a", "x = n"),
    "subprocess": lambda: d.sub("a", d.line(), inputs={"x": "${n}"}),
    "call": lambda: d.call("a", "q${n}"),
    "cardinality": lambda: d.inline("a", "${1}", loop=d.many(1).replace(">1<", ">${n}<")),
    "loop condition": lambda: d.inline("a", "${1}", loop=d.repeat("${n < 0}")),
    "timer": lambda: d.catch("a", d.timer("PT${n - 1}S")),
    "signal": lambda: d.throw("a", d.signal("s${n}")),
}


@pytest.fixture(params=BEFORE_THE_WORK)
def stuck(request, started):
    diagram = d.model(d.line(BEFORE_THE_WORK[request.param](), d.user("z")))
    kit = started(diagram, d.model(d.line(), key="q1"))
    assert (kit.incidents(), kit.open()) == (["a"], [])
    return kit


def test_a_retry_fails_again_until_the_cause_is_gone(stuck):
    stuck.resolve("a", "retry")
    assert stuck.incidents() == ["a"]
    stuck.resolve("a", "retry", {"n": 1})
    assert (stuck.incidents(), stuck.open()) == ([], ["z"])


@pytest.mark.parametrize("action", ["done", "skip"])
def test_a_person_moves_the_case_past_it(stuck, action):
    stuck.resolve("a", action, {"n": 1})
    assert (stuck.incidents(), stuck.open()) == ([], ["z"])


def test_a_retry_after_an_error_that_nothing_caught(stuck):
    stuck.resolve("a", "error", code="E")
    assert stuck.incidents() == ["a"]
    stuck.resolve("a", "retry", {"n": 1})
    assert (stuck.incidents(), stuck.open()) == ([], ["z"])


@pytest.mark.parametrize(("action", "count"), [("retry", 1), ("done", 1), ("skip", 0)])
def test_failed_outputs_repeat_neither_the_job_nor_earlier_outputs(started, action, count):
    outputs = {"count": "${count + 1}", "x": "${n}"}
    kit = started(d.model(d.line(d.job("a", outputs=outputs), d.user("z"))), count=0)
    kit.complete("a")
    kit.resolve("a", action, {"n": 1})
    assert (kit.open(), kit.completed()["a"], kit.variables["count"]) == (["z"], 1, count)


@pytest.mark.parametrize("action", ["retry", "done", "skip"])
@pytest.mark.parametrize("loop", [None, d.many(1, until="${n > 0}")])
def test_a_condition_that_fails_on_leaving(started, action, loop):
    kit = started(d.model([d.start(), d.job("a", loop=loop), d.when("${n > 0}"), d.user("z")]))
    kit.complete("a")
    kit.resolve("a", action, {"n": 1})
    assert (kit.open(), kit.completed()["a"]) == (["z"], 1)


@pytest.mark.parametrize(("action", "afterwards"), [("retry", "z"), ("skip", "a")])
def test_a_boundary_timer_that_fails_leaves_its_task_open(started, action, afterwards):
    late = [d.boundary("b", "a", d.timer("PT${n}H")), d.user("z")]
    kit = started(d.model(d.line(d.user("a")), late))
    assert kit.open() == ["a"]
    kit.resolve("b", action, {"n": 1})
    kit.advance("PT1H")
    assert kit.open() == [afterwards]


def test_a_conditional_event_that_fails_is_checked_again_on_retry(started):
    kit = started(d.model(d.line(d.catch("c", d.condition("${n > 0}")))))
    kit.set({"n": "many"})
    kit.resolve("c", "retry", {"n": 1})
    assert kit.ended


def endless():
    return d.model(
        [d.start(), d.inline("a", "${n + 1}", "n"), d.xor("g"), d.otherwise, "a"],
        ["g", d.when("${n >= last}"), d.end()],
    )


def test_a_loop_that_never_waits_becomes_an_incident(started, monkeypatch):
    assert runaways.MAX_STEPS_WITHOUT_WAITING >= 100_000
    monkeypatch.setattr(runaways, "MAX_STEPS_WITHOUT_WAITING", 2_501)
    kit = started(endless(), n=0, last=2_000)
    assert (kit.incidents(), kit.variables["n"]) == (["a"], 1_250)
    kit.resolve("a", "retry")
    assert (kit.ended, kit.variables["n"]) == (True, 2_000)


@pytest.mark.parametrize("timer", [d.timer("PT0S"), d.timer(date="2020-01-01")])
def test_a_timer_that_is_due_already_is_no_wait(started, monkeypatch, timer):
    monkeypatch.setattr(runaways, "MAX_STEPS_WITHOUT_WAITING", 20)
    kit = started(d.model([d.start(), d.inline("a", "${1}"), d.catch("t", timer), "a"]))
    assert len(kit.incidents()) == 1


def test_a_loop_through_a_real_wait_goes_on(started, monkeypatch):
    monkeypatch.setattr(runaways, "MAX_STEPS_WITHOUT_WAITING", 20)
    kit = started(d.model([d.start(), d.inline("a", "${1}"), d.catch("t", d.timer("PT1S")), "a"]))
    kit.advance("PT30S")
    assert (kit.incidents(), kit.completed()["t"]) == ([], 30)


def doubling(step):
    """Each round gives two tokens, for as long as `more` holds."""
    return d.model(
        [d.start(), d.xor("g"), d.when("${more}"), step, d.parallel("split"), "g"],
        ["split", "g"],
        ["g", d.otherwise, d.end()],
    )


@pytest.fixture
def few_branches(monkeypatch):
    assert runaways.MAX_BRANCHES >= 1_000
    monkeypatch.setattr(runaways, "MAX_BRANCHES", 50)


@pytest.fixture(params=[None, "PT0S", "PT1S"])
def multiplied(request, started, few_branches):
    step = d.catch("a", d.timer(request.param)) if request.param else d.inline("a", "${1}")
    kit = started(doubling(step), more=True)
    kit.advance("PT1M")
    return kit


def test_a_loop_that_doubles_its_branches_is_one_incident(multiplied):
    for retries in range(3):
        assert len(multiplied.incidents()) == 1
        assert multiplied.completed()["split"] < 60 * (retries + 1)
        multiplied.resolve(multiplied.incidents()[0], "retry")
        multiplied.advance("PT1M")


@pytest.mark.parametrize("action", ["retry", "done"])
def test_all_its_branches_go_on_once_the_data_is_corrected(multiplied, action):
    multiplied.resolve(multiplied.incidents()[0], action, {"more": False})
    multiplied.advance("PT1M")
    done = multiplied.completed()
    assert (multiplied.ended, done["g"] - done["a"]) == (True, done["split"] + 1)


@pytest.mark.parametrize("how", ["stop", "undo"])
def test_a_case_whose_branches_multiplied_can_be_cancelled(multiplied, how):
    multiplied.cancel(how)
    assert (multiplied.ended, multiplied.steps()) == (True, [])


def test_neither_instances_nor_drawn_branches_count_as_multiplying(started, few_branches):
    nested = d.sub("outer", d.line(d.user("a", loop=d.many(10))), loop=d.many(10))
    wide = (["split", d.user(f"drawn{n}")] for n in range(100))
    first = [d.start(), d.parallel("split"), d.user("b", loop=d.many(100))]
    kit = started(d.model(first, ["split", nested], *wide))
    assert (kit.incidents(), len(kit.open())) == ([], 300)


def calling_itself(*first, loop=None):
    """It calls itself twice at once, while `more` holds."""
    calls = [d.call(name, "p", loop=loop, inheritVariables=True) for name in "ab"]
    return d.model(
        [d.start(), *first, d.xor("g"), d.when("${more}"), d.parallel("split"), calls[0]],
        ["split", calls[1]],
        ["g", d.otherwise, d.end()],
    )


@pytest.mark.parametrize("loop", [None, d.many(3)], ids=["branches", "instances"])
@pytest.mark.parametrize("waits", [False, True], ids=["at once", "after a wait"])
def test_a_process_that_keeps_calling_itself_is_one_incident(started, monkeypatch, waits, loop):
    assert runaways.MAX_RECURSIONS >= 1_000
    monkeypatch.setattr(runaways, "MAX_RECURSIONS", 150)
    monkeypatch.setattr(runaways, "MAX_NESTING", 20)
    first = [d.catch("wait", d.timer("PT1S"))] if waits else []
    kit = started(calling_itself(*first, loop=loop), more=True)
    kit.advance("PT1M")
    assert len(kit.incidents()) == 1
    assert kit.completed()["split"] < 200
    kit.resolve(kit.incidents()[0], "retry")
    kit.advance("PT1M")
    assert len(kit.incidents()) == 1
    kit.cancel("stop")
    assert (kit.ended, kit.steps()) == (True, [])


def test_a_recursion_that_ends_is_not_stopped(started, monkeypatch):
    monkeypatch.setattr(runaways, "MAX_RECURSIONS", 6)
    calls = [d.call(name, "p", inheritVariables=True) for name in "ab"]
    deeper = [d.start(), d.inline("count", "${n + 1}", "n"), d.xor("g"), d.when("${n < 6}"), *calls]
    kit = started(d.model(deeper, ["g", d.otherwise, d.end()]), n=0)
    assert (kit.ended, kit.completed()["count"]) == (True, 63)


def test_a_long_turn_lets_other_commands_in(deployed):
    kit = deployed(endless())
    busy = kit.engine.execute(commands.StartCase("p", None, {"n": 0, "last": 10**9})).case_id
    assert 0 < kit.engine.variables(busy)["n"] <= 1_000
    kit.execute(commands.CancelCase(busy))
    assert [row.state for row in kit.cases()] == ["cancelled"]
