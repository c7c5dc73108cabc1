"""Standard loops and multi-instance activities, below and above the size that is saved apart."""

import pytest

from amends.engine.runtime.specs.loops import MAX_INSTANCES, SAVED_TOGETHER
from tests.support import diagrams as d
from tests.support.storage import stored

sizes = pytest.mark.parametrize("n", [3, SAVED_TOGETHER + 1])


@pytest.mark.parametrize(
    ("loop", "rounds"),
    [
        (d.repeat("${loopCounter < 3}"), 3),
        (d.repeat("${false}"), 1),
        (d.repeat("${false}", test_before=True), 0),
        (d.repeat("${true}", maximum=2), 2),
        (d.many(0), 0),
        (d.many(5, sequential=True, until="${nrOfCompletedInstances == 2}"), 2),
        (d.many(5, until="${nrOfActiveInstances == 1}"), 4),
    ],
)
def test_how_often_it_runs(started, loop, rounds):
    kit = started(d.model(d.line(d.inline("a", "${1}", loop=loop))))
    assert (kit.ended, kit.completed()["a"]) == (True, rounds)


def test_items_and_counters_are_local_and_an_item_may_be_null(started):
    kit = started(d.model(d.line(d.user("a", loop=d.many("items", "item")))), items=[1, None])
    kit.complete("a")
    assert dict(kit.sees("a")) == {
        "items": [1, None],
        "item": None,
        "loopCounter": 1,
        "nrOfInstances": 2,
        "nrOfActiveInstances": 1,
        "nrOfCompletedInstances": 1,
    }
    kit.complete("a")
    assert (kit.ended, list(kit.variables)) == (True, ["items"])


def test_a_cardinality_limits_the_collection(started):
    loop = d.many("items", "item").replace("></", ">" + d.tag("loopCardinality", "${n}") + "</")
    diagram = d.model(d.line(d.user("a", loop=loop)))
    assert started(diagram, items=[1, 2, 3], n=2).open() == ["a", "a"]
    assert started(diagram, items=[1], n=2).incidents() == ["a"]


def test_too_many_instances_are_an_incident(started):
    assert started(d.model(d.line(d.user("a", loop=d.many(MAX_INSTANCES + 1))))).incidents() == [
        "a"
    ]


@sizes
@pytest.mark.parametrize("outputs", [None, {"twice": "${twice}"}])
def test_outputs_are_collected_in_the_order_of_the_items(started, n, outputs):
    loop = d.many("items", "item", collect=("twice", "all"))
    kit = started(d.model(d.line(d.user("a", loop=loop, outputs=outputs))), items=list(range(n)))
    for item in [*range(1, n), 0]:
        kit.complete("a", {"twice": 2 * item, "loopCounter": "mine"}, where={"item": item})
    assert dict(kit.variables) == {"items": list(range(n)), "all": list(range(0, 2 * n, 2))}
    assert stored(kit).parts == 0


@sizes
def test_a_completion_condition_withdraws_the_other_instances(started, n):
    kit = started(d.model(d.line(d.job("a", loop=d.many(n, until="${enough}")), d.user("z"))))
    kit.complete("a", {"enough": True})
    assert (kit.open(), kit.available(), stored(kit).parts) == (["z"], [], 0)


@sizes
def test_a_boundary_event_interrupts_nested_instances(started, n):
    inner = d.line(d.job("a", loop=d.many(n)))
    kit = started(
        d.model(
            d.line(d.sub("s", inner, loop=d.many(n))),
            [d.boundary("b", "s", d.timer("PT1H")), d.user("z")],
        )
    )
    kit.complete("a")
    assert len(kit.open()) == n * n - 1
    kit.advance("PT1H")
    assert (kit.open(), stored(kit).parts) == (["z"], 0)


@sizes
def test_an_error_of_one_instance_stops_all(started, n):
    failed = [d.boundary("b", "a", d.error()), d.user("z")]
    kit = started(d.model(d.line(d.job("a", loop=d.many(n))), failed))
    kit.error("a", "E", where={"loopCounter": 1})
    assert (kit.open(), stored(kit).parts) == (["z"], 0)


@sizes
def test_each_instance_has_its_own_events(started, n):
    inside = [
        [d.start(), d.user("a")],
        d.boundary("picked", "a", d.condition("${pick == item}")),
        d.boundary("told", "a", d.message("m${item}")),
        d.boundary("stopped", "a", d.signal("stop")),
    ]
    kit = started(
        d.model(
            [d.start("s"), d.sub("each", *inside, loop=d.many(n, "item"))],
            ["s", d.user("z"), d.end("e", d.signal("stop"))],
        )
    )
    kit.set({"pick": 1})
    kit.message("m2")
    kit.complete("z")
    done = kit.completed()
    assert (done["picked"], done["told"], done["stopped"], kit.ended) == (1, 1, n - 2, True)


def test_a_condition_on_the_boundary_follows_the_counters(started):
    half = d.boundary("b", "a", d.condition("${nrOfCompletedInstances == 2}"), interrupting=False)
    kit = started(d.model(d.line(d.user("a", loop=d.many(4))), [half, d.user("z")]))
    for expected in (["a"] * 3, ["a", "a", "z"], ["a", "z"]):
        kit.complete("a")
        assert kit.open() == expected


@sizes
@pytest.mark.parametrize("order", ["reverse", "parallel"])
def test_each_instance_is_undone_with_its_own_data(started, n, order):
    booking = d.job("a", loop=d.many(n, "item"), undo="back", outputs={"ref": "r${item}"})
    kit = started(
        d.model(d.line(booking, d.throw("t", d.compensation())), amends={"compensation": order})
    )
    for _ in range(n):
        kit.complete("a")
    assert len(kit.open()) == (n if order == "parallel" else 1)
    for item in reversed(range(n)):
        kit.complete("back", where={"item": item, "ref": f"r{item}"})
    assert (kit.ended, stored(kit).parts) == (True, 0)


@sizes
def test_an_instance_that_succeeds_after_its_interruption_is_undone(started, n):
    late = d.boundary("b", "a", d.timer("PT1M"))
    kit = started(d.model(d.line(d.job("a", loop=d.many(n, "item"), undo="back")), late))
    kit.take("a", where={"item": 1})
    kit.advance("PT1M")
    kit.complete("a")
    assert (kit.open(), kit.sees("back")["item"]) == (["back"], 1)
