"""Sequence flows, gateways, subprocesses and called processes."""

import pytest

from tests.support import diagrams as d


def test_a_lone_conditional_flow_is_taken_only_if_it_holds(started):
    diagram = d.model([d.start(), d.user("a"), d.when("${go}"), d.user("b")])
    kit = started(diagram, go=False)
    kit.complete("a")
    assert (kit.open(), kit.incidents()) == ([], ["a"])


def test_a_task_without_a_flow_out_ends_its_branch(started):
    kit = started(d.model([d.start(), d.user("a")]))
    kit.complete("a")
    assert kit.ended


@pytest.mark.parametrize("name", ["End", "Start", "Root"])
def test_no_id_is_reserved(started, name):
    kit = started(d.model(d.line(d.user(name), d.user("b"))))
    kit.complete(name)
    assert kit.open() == ["b"]


def test_implicit_split_and_merge(started):
    kit = started(d.model([d.start("s"), d.user("a"), d.user("c")], ["s", d.user("b"), "c"]))
    kit.complete("a")
    kit.complete("b")
    assert kit.open() == ["c", "c"]


def test_a_subprocess_without_events_starts_at_every_first_step(started):
    kit = started(d.model(d.line(d.sub("s", d.user("a"), d.user("b")))))
    assert kit.open() == ["a", "b"]


@pytest.mark.parametrize(
    ("split", "n", "expected"),
    [
        (d.xor, 2, ["a"]),
        (d.xor, 0, ["c"]),
        (d.inclusive, 2, ["a", "b"]),
        (d.inclusive, 0, ["c"]),
        (d.throw, 2, ["a", "b"]),
        (d.throw, 0, ["c"]),
    ],
)
def test_conditional_and_default_flows(started, split, n, expected):
    diagram = d.model(
        [d.start(), split("g"), d.otherwise, d.user("c")],
        ["g", d.when("${n > 0}"), d.user("a")],
        ["g", d.when("${n > 1}"), d.user("b")],
    )
    assert started(diagram, n=n).open() == expected


def test_plain_and_manual_tasks_pass_through(started):
    kit = started(d.model(d.line(d.element("task", "a"), d.element("manualTask", "b"))))
    assert kit.ended


def test_a_parallel_join_waits_in_every_round(started):
    kit = started(
        d.model(
            [d.start(), d.xor("again"), d.parallel("f"), d.user("a"), d.parallel("j"), "again"],
            ["f", d.user("b"), "j"],
        )
    )
    for _ in range(3):
        kit.complete("a")
        assert kit.open() == ["b"]
        kit.complete("b")
        assert kit.open() == ["a", "b"]


def test_a_parallel_join_keeps_a_second_token_on_one_flow(started):
    twice = [["s", d.user("a"), d.parallel("j"), d.user("c")], ["s", d.user("b"), "j"]]
    kit = started(d.model(d.start("s"), *twice, ["s", "a"], ["s", "b"]))
    kit.complete("a")
    kit.complete("a")
    assert kit.open() == ["b", "b"]
    kit.complete("b")
    kit.complete("b")
    assert kit.open() == ["c", "c"]


@pytest.mark.parametrize("action", ["done", "skip"])
def test_a_join_that_can_never_fire_is_an_incident(started, action):
    kit = started(
        d.model(
            [d.start("s"), d.user("a"), d.parallel("j"), d.user("z")],
            *[["s", "j"]] * 2,
            d.boundary("late", "a", d.timer("PT1H")),
        )
    )
    assert kit.incidents() == []
    kit.advance("PT1H")
    kit.resolve("j", "retry")
    assert kit.incidents() == ["j"]
    kit.resolve("j", action)
    kit.complete("z")
    assert kit.ended


def inclusive_join(branch, *more):
    return d.model(
        [d.start(), d.inclusive("f"), d.user("a"), d.inclusive("j"), d.user("after")],
        ["f", *branch, "j"],
        *more,
    )


def test_an_inclusive_join_waits_for_a_subprocess(started):
    kit = started(inclusive_join([d.sub("s", d.line(d.user("b")))]))
    kit.complete("a")
    assert kit.open() == ["b"]
    kit.complete("b")
    assert kit.open() == ["after"]


def test_an_inclusive_join_goes_on_when_a_branch_turns_away(started):
    kit = started(inclusive_join([d.user("b")], d.boundary("late", "b", d.timer("PT1H"))))
    kit.complete("a")
    kit.advance("PT1H")
    assert kit.open() == ["after"]


def test_an_inclusive_join_waits_for_the_host_of_a_boundary_event(started):
    extra = d.boundary("extra", "a", d.message("m"), interrupting=False)
    kit = started(d.model([d.start(), d.user("a"), d.inclusive("j"), d.user("z")], [extra, "j"]))
    kit.message("m")
    assert kit.open() == ["a"]
    kit.complete("a")
    assert kit.open() == ["z"]


def test_the_earlier_timer_wins_an_event_gateway_even_after_an_outage(started):
    kit = started(
        d.model(
            [d.start(), d.first_of("g"), d.catch("long", d.timer("PT2H")), d.user("late")],
            ["g", d.catch("short", d.timer("PT1H")), d.user("soon")],
        )
    )
    kit.outage("PT3H")
    assert kit.open() == ["soon"]


def test_an_event_behind_a_gateway_runs_its_mappings_and_listeners(started):
    noting = "${execution.setVariable('n', 1)}"
    listener = d.tag("camunda:executionListener", event="start", expression=noting)
    mapped = {"inputs": {"a": "x"}, "outputs": {"b": "${a}${sent}"}, "extensions": listener}
    kit = started(
        d.model(
            [d.start(), d.first_of("g"), d.receive("r", "m", **mapped)],
            ["g", d.catch("t", d.timer("PT1H")), d.user("late")],
        )
    )
    kit.message("m", variables={"sent": "y"})
    assert (kit.ended, dict(kit.variables)) == (True, {"n": 1, "sent": "y", "b": "xy"})


def test_a_link_jumps(started):
    jump = [d.start(), d.throw("out", d.link("l"))], [d.catch("in", d.link("l")), d.user("a")]
    assert started(d.model(*jump)).open() == ["a"]


def test_terminate_ends_only_its_own_scope(started):
    inside = [d.start("s"), d.user("a"), d.end("stop", d.terminate)], ["s", d.user("b")]
    kit = started(d.model([d.start("t"), d.sub("sub", *inside), d.user("c")], ["t", d.user("e")]))
    kit.complete("a")
    assert kit.open() == ["c", "e"]


def callee(task):
    return d.model(d.line(d.user(task)), key="q")


@pytest.mark.parametrize(
    ("called", "options", "expected"),
    [
        ("q", {}, "second"),
        ("${which}", {}, "second"),
        ("q", {"calledElementBinding": "version", "calledElementVersion": "${number}"}, "first"),
    ],
)
def test_the_called_version(deployed, called, options, expected):
    kit = deployed(callee("first"), d.model(d.line(d.call("c", called, **options))))
    kit.deploy(callee("second"))
    kit.start("p", variables={"which": "q", "number": 1})
    kit.deploy(callee("third"))
    kit.complete(expected)
    assert kit.ended


def test_endless_recursion_is_an_incident_and_can_be_cancelled(started):
    kit = started(d.model(d.line(d.call("c", "p", loop=d.many(1)))))
    assert kit.incidents() == ["c"]
    kit.cancel("undo")
    assert (kit.state, kit.steps()) == ("compensated", [])


def test_pools_in_one_file_talk_by_messages(started):
    asking = d.throw("ask", d.message("question"), inputs={"n": "${20}"})
    answering = d.end("tell", d.message("answer"), inputs={"result": "${n + 1}"})
    kit = started(
        d.file(
            d.process("p", d.line(asking, d.receive("hear", "answer"))),
            d.process("q", [d.start("asked", d.message("question")), answering]),
            d.tag("process", id="customer"),
        ),
        key="4711",
    )
    assert (kit.ended, dict(kit.variables), len(kit.cases())) == (True, {"result": 21}, 2)
