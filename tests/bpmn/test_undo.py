"""Compensation events and transactions."""

import pytest

from tests.support import diagrams as d


def undone_in_order(kit):
    order = []
    while kit.open():
        (handler,) = kit.open()
        order.append(handler)
        kit.complete(handler)
    return order


def step(name, **keywords):
    return d.inline(name, "${1}", undo=f"un{name}", **keywords)


@pytest.mark.parametrize("event", [d.throw, d.end])
def test_a_throw_undoes_by_priority_then_latest_first(started, event):
    first = step("a", amends={"undoPriority": 1})
    nested = d.sub("s", d.line(step("b"), d.call("c", "q")))
    kit = started(
        d.model([d.start(), first, nested, step("e"), event("t", d.compensation())]),
        d.model(d.line(step("called")), key="q"),
    )
    assert (undone_in_order(kit), kit.ended) == (["una", "une", "uncalled", "unb"], True)


def test_a_throw_can_name_an_activity_and_nothing_is_undone_twice(started):
    throws = d.throw("one", d.compensation("a")), d.throw("all", d.compensation())
    kit = started(d.model(d.line(step("a"), step("b"), *throws)))
    assert undone_in_order(kit) == ["una", "unb"]


def test_a_throw_need_not_wait(started):
    kit = started(
        d.model(d.line(step("a"), d.throw("t", d.compensation(waits=False)), d.user("z")))
    )
    kit.complete("z")
    assert (kit.open(), kit.ended) == (["una"], False)
    kit.complete("una")
    assert kit.ended


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        (lambda: d.user("h"), ["h"]),
        (lambda: d.receive("h", "m"), ["h"]),
        (lambda: d.sub("h", d.line(d.user("x"), d.user("y"))), ["x", "y"]),
        (lambda: d.call("h", "q"), ["called"]),
        (lambda: d.job("h", loop=d.many(2, sequential=True)), ["h", "h"]),
    ],
)
def test_any_activity_is_a_handler(started, handler, expected):
    kit = started(
        d.model(d.line(d.inline("a", "${1}", undo=handler()), d.throw("t", d.compensation()))),
        d.model(d.line(d.user("called")), key="q"),
    )
    assert (undone_in_order(kit), kit.ended) == (expected, True)


def test_a_compensation_event_subprocess_replaces_the_default(started):
    own = d.event_sub("e", d.compensation(), d.user("x"), d.throw("in", d.compensation("a")))
    scope = d.sub("s", d.line(step("a"), step("b")), own)
    kit = started(d.model(d.line(scope, d.throw("t", d.compensation()))))
    assert undone_in_order(kit) == ["x", "una"]
    kit.cancel("undo")
    assert kit.state == "compensated"


def test_a_handler_sees_its_own_round_and_writes_to_the_case(started):
    looping = d.job("a", undo="back", loop=d.repeat(maximum=2))
    kit = started(d.model(d.line(looping, d.user("z"), d.throw("t", d.compensation()))))
    kit.complete("a", {"ref": 1})
    kit.complete("a", {"ref": 2})
    kit.complete("z", {"ref": 3, "later": True})
    kit.complete("back", where={"ref": 2, "later": True})
    kit.complete("back", {"refunded": True}, where={"ref": 1})
    assert dict(kit.variables) == {"ref": 3, "later": True, "refunded": True}


def test_cancelling_a_transaction_leaves_a_parallel_one_alone(started):
    def booking(n):
        inside = [d.start(), step(f"a{n}"), d.user(f"ask{n}"), d.end(None, d.cancel)]
        left = [d.boundary(f"b{n}", f"t{n}", d.cancel), d.user(f"after{n}")]
        return ["s", d.transaction(f"t{n}", inside)], left

    kit = started(d.model(d.start("s"), *booking(1), *booking(2)))
    kit.complete("ask1")
    assert kit.open() == ["ask2", "una1"]
    kit.complete("una1")
    assert kit.open() == ["after1", "ask2"]
