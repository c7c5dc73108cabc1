"""Cases that set each other off by message and signal."""

import pytest

from amends.engine.operations import doctor
from amends.engine.runtime import chains
from tests.support.diagrams import (
    boundary,
    catch,
    end,
    inline,
    job,
    line,
    many,
    message,
    model,
    otherwise,
    signal,
    start,
    sub,
    throw,
    timer,
    user,
    when,
    xor,
)


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    assert min(chains.MAX_HOPS, chains.MAX_WIDTH) >= 200
    monkeypatch.setattr(chains, "MAX_HOPS", 12)
    monkeypatch.setattr(chains, "MAX_WIDTH", 6)


def echoing(event, times, *first):
    throws = [throw(f"again{n}", event("go")) for n in range(times)]
    return model([start("on_go", event("go")), *first, *throws, end()], amends={"uniqueKey": "no"})


def stop_of(kit):
    [element] = kit.incidents()
    assert doctor.examine(kit.door).findings == []
    return element


@pytest.mark.parametrize("event", [signal, message])
@pytest.mark.parametrize(("times", "has_job"), [(1, False), (2, False), (4, False), (2, True)])
def test_a_process_that_keeps_starting_itself_is_one_incident(kit, event, times, has_job):
    kit.deploy(echoing(event, times, *[job("work")] * has_job))
    kit.use({"work": lambda job: None})
    (kit.signal if event is signal else kit.message)("go")
    stop_of(kit)
    assert len(kit.cases()) < 100


def test_a_retry_sends_what_was_held_back_and_a_skip_drops_it(kit):
    kit.deploy(echoing(signal, 2))
    kit.signal("go")
    before = len(kit.cases())
    kit.resolve(stop_of(kit), "retry")
    assert (after := len(kit.cases())) > before + chains.MAX_WIDTH
    for _ in range(2):  # The stopped case may have its second throw still before it.
        for element in kit.incidents():
            kit.resolve(element, "skip")
    assert (kit.incidents(), len(kit.cases())) == ([], after)


def test_cases_that_answer_each_signal_twice_are_one_incident(kit):
    for key, other in ("pq", "qp"):
        hears = boundary("hear", "stay", signal(key), interrupting=False)
        answers = [throw(f"answer{n}", signal(other)) for n in range(2)]
        kit.deploy(model(line(user("stay")), [hears, *answers], key=key))
        kit.start(key)
    kit.signal("p")
    stop_of(kit)


def talking(kit, pause, rounds):
    ask = throw("ask", message("question")), *pause, catch("hear", message("answer"))
    count = inline("count", "${n + 1}", "n"), xor("g")
    kit.deploy(
        model([start(), *ask, *count, otherwise, "ask"], ["g", when("${n >= last}"), end()]),
        model(
            [start(), catch("hear", message("question")), throw("tell", message("answer")), "hear"],
            key="q",
        ),
    )
    kit.use({"work": lambda job: None})
    kit.start("q", "1")
    return kit.start("p", "1", {"n": 0, "last": rounds})


def test_two_cases_that_talk_without_a_wait_are_stopped_and_can_go_on(kit):
    case = talking(kit, [], 9)
    kit.resolve(stop_of(kit), "retry")
    assert (kit.incidents(), kit.engine.variables(case)["n"]) == ([], 9)


@pytest.mark.parametrize(
    "pause", [catch("rest", timer("P3D")), catch("rest", timer("PT1S")), job("work")]
)
def test_two_cases_that_talk_for_months_are_not(kit, pause):
    case = talking(kit, [pause], 30)
    kit.advance("P100D")
    assert (kit.incidents(), kit.engine.variables(case)["n"]) == ([], 30)


def test_nor_is_a_case_that_asks_another_about_each_item_of_a_list(kit):
    asking = line(throw("ask", message("question")), catch("hear", message("answer")))
    answer = [start(), catch("hear", message("question")), throw("tell", message("answer")), "hear"]
    items = sub("item", asking, loop=many(2 * chains.MAX_HOPS, sequential=True))
    kit.deploy(model(line(items)), model(answer, key="q"))
    kit.start("q", "1")
    case = kit.start("p", "1")
    assert (kit.incidents(), {row.id: row.state for row in kit.cases()}[case]) == ([], "completed")


def test_nor_are_broadcasts_that_many_answer_round_after_round(kit):
    calling = line(throw("call", signal("call")), catch("hear", signal("here")))
    rounds = sub("round", calling, loop=many(4, sequential=True))
    answer = [start(), catch("hear", signal("call")), throw("answer", signal("here")), "hear"]
    kit.deploy(model(line(rounds)), model(answer, key="q"))
    for _ in range(3 * chains.MAX_WIDTH):
        kit.start("q")
    case = kit.start("p")
    assert (kit.incidents(), {row.id: row.state for row in kit.cases()}[case]) == ([], "completed")


def test_a_list_that_waits_for_no_answer_does_not_hide_a_runaway(kit):
    kit.deploy(echoing(signal, 1, inline("each", "${1}", loop=many(3, sequential=True))))
    kit.signal("go")
    stop_of(kit)
