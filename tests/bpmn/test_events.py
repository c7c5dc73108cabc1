"""Errors, escalations, messages, signals, conditions and event subprocesses."""

import pytest

from amends.engine.errors import Rejected
from tests.support import diagrams as d


def test_an_error_reaches_only_its_own_boundary_and_the_named_one_first(started):
    kit = started(
        d.model(
            [d.start("s"), d.job("a")],
            ["s", d.job("b")],
            [d.boundary("sibling", "b", d.error("E")), d.user("wrong")],
            [d.boundary("any", "a", d.error()), d.user("general")],
            [d.boundary("named", "a", d.error("E", errorCodeVariable="code")), d.user("special")],
        )
    )
    kit.error("a", "E", {"why": "full"})
    assert kit.open() == ["b", "special"]
    assert dict(kit.variables) == {"code": "E", "why": "full"}


def test_an_uncaught_error_is_an_incident(started):
    kit = started(d.model([d.start(), d.end("fail", d.error("E"))]))
    assert (kit.incidents(), kit.ended) == (["fail"], False)


@pytest.mark.parametrize(
    "trigger", [d.error("E"), d.escalation("E"), d.compensation(), d.timer("P1D")]
)
def test_an_event_subprocess_that_is_not_triggered_neither_runs_nor_blocks(started, trigger):
    waiting = d.event_sub("e", trigger, d.user("never"))
    kit = started(d.model(d.line(d.sub("s", d.line(d.user("a")), waiting))))
    assert kit.open() == ["a"]
    kit.complete("a")
    assert kit.ended


SET_OFF = {
    "message": (d.message("m"), lambda kit: kit.message("m")),
    "signal": (d.signal("s"), lambda kit: kit.signal("s")),
    "timer": (d.timer(cycle="R/PT1H"), lambda kit: kit.advance("PT1H")),
    "condition": (d.condition("${n > 0}"), lambda kit: kit.set({"n": 1})),
}
PLACES = {
    "boundary": lambda trigger, **how: [d.boundary("b", "a", trigger, **how), d.user("x")],
    "subprocess": lambda trigger, **how: d.event_sub("e", trigger, d.user("x"), **how),
}


@pytest.mark.parametrize("kind", SET_OFF)
@pytest.mark.parametrize("place", PLACES)
def test_an_interrupting_event_stops_the_work(started, place, kind):
    trigger, set_off = SET_OFF[kind]
    kit = started(d.model(d.line(d.user("a")), PLACES[place](trigger)))
    set_off(kit)
    assert kit.open() == ["x"]
    kit.complete("x")
    assert kit.ended


@pytest.mark.parametrize("kind", SET_OFF)
@pytest.mark.parametrize("place", PLACES)
def test_a_non_interrupting_event_fires_again_and_outlives_its_host(started, place, kind):
    trigger, set_off = SET_OFF[kind]
    kit = started(d.model(d.line(d.user("a")), PLACES[place](trigger, interrupting=False)))
    set_off(kit)
    set_off(kit)
    kit.complete("a")
    assert (kit.open(), kit.ended) == (["x", "x"], False)


@pytest.mark.parametrize("place", PLACES)
def test_every_escalation_is_handled_before_its_thrower_goes_on(started, place):
    up = [d.throw(name, d.escalation("E")) for name in ("one", "two")]
    trigger = d.escalation(escalationCodeVariable="code")
    inside = d.line(*up, d.inline("read", "${code}", "seen"))
    kit = started(d.model(d.line(d.sub("a", inside)), PLACES[place](trigger, interrupting=False)))
    assert (kit.open(), kit.variables["seen"]) == (["x", "x"], "E")


def test_an_error_starts_an_event_subprocess_which_does_not_catch_its_own(started):
    handling = d.event_sub("e", d.error(), d.user("x"), d.end("again", d.error("E")))
    kit = started(
        d.model(
            d.line(d.sub("s", d.line(d.job("a")), handling)),
            [d.boundary("b", "s", d.error("E")), d.user("outside")],
        )
    )
    kit.error("a", "E")
    kit.complete("x")
    assert kit.open() == ["outside"]


def test_firing_an_event_subprocess_leaves_other_cases_alone(started):
    diagram = d.model(d.line(d.user("a")), d.event_sub("e", d.message("m"), d.user("x")))
    kit = started(diagram, key="1")
    kit.message("m", "1")
    kit.start("p", "2")
    assert kit.open() == ["a", "x"]


def test_a_message_moves_one_step_and_an_ambiguous_one_none(started):
    kit = started(d.model(d.line(d.receive("r", "m"), d.user("a"))), key="1")
    kit.start("p", "2")
    with pytest.raises(Rejected, match="Several"):
        kit.message("m")
    kit.message("m", "2")
    assert kit.open() == ["a", "r"]


def test_an_early_message_is_kept_for_the_correlation_key_of_the_model(started):
    reference = f"message_{b'paid'.hex()}"
    path = d.tag("messagePath", "${order}")
    retrieval = d.tag("correlationPropertyRetrievalExpression", path, messageRef=reference)
    process = d.process("p", d.line(d.user("a"), d.catch("c", d.message("paid"))))
    kit = started(d.file(d.tag("correlationProperty", retrieval, id="k"), process), order=7)
    assert kit.message("paid", "7").outcome == "kept"
    kit.complete("a")
    assert kit.ended


def test_a_receive_task_without_a_message_waits(started):
    kit = started(d.model(d.line(d.receive("r"))))
    kit.complete("r")
    assert kit.ended


def test_a_message_throw_is_a_job_if_it_has_a_service_and_nothing_if_it_has_no_message(started):
    service = d.message("m", type="external", topic="mail")
    kit = started(d.model(d.line(d.throw("a", d.message(None)), d.throw("b", service))))
    assert kit.take("b").topic == "mail"


def test_a_signal_end_event_reaches_every_listener_and_starts_cases(deployed):
    passed = d.tag("camunda:in", source="n", target="sent")
    passed += d.tag("camunda:in", businessKey="key-${n}")
    go = d.signal("go")
    sent = d.Xml(go.text.replace("></", f">{d.tag('extensionElements', passed)}</"), go.declared)
    kit = deployed(
        d.model(d.line(d.catch("c", go), d.user("a"))),
        d.model([d.start("s", d.signal("g${'o'}")), d.user("b")], key="fresh"),
        d.model([d.start(), d.end("e", sent)], key="sender"),
    )
    kit.start("p")
    kit.start("p")
    kit.start("sender", variables={"n": 3})
    assert kit.open() == ["a", "a", "b"]
    assert dict(kit.sees("a")) == dict(kit.sees("b")) == {"sent": 3}
    with pytest.raises(Rejected, match="key-3"):
        kit.start("fresh", "key-3")


def test_a_condition_hears_of_a_write_in_another_branch(started):
    waiting = [d.start("s"), d.catch("c", d.condition("${n == 1}")), d.user("x")]
    kit = started(d.model(waiting, ["s", d.user("a")]))
    kit.complete("a", {"n": 1})
    assert kit.open() == ["x"]


def test_a_condition_ignores_a_namesake_in_another_scope(started):
    kit = started(
        d.model(
            d.line(d.sub("s", d.line(d.user("a"), d.user("b")), inputs={"n": "${1}"})),
            d.event_sub("e", d.condition("${n == 1}"), d.user("x"), interrupting=False),
        ),
        n=1,
    )
    kit.complete("a", {"n": 1})
    assert kit.open() == ["b", "x"]


def test_a_condition_can_be_limited_to_one_variable_and_kind_of_change(started):
    trigger = d.condition("${n == 1}", variableName="n", variableEvents="update")
    kit = started(d.model(d.line(d.catch("c", trigger))))
    kit.set({"n": 1})
    assert not kit.ended
    kit.set({"n": 1})
    assert kit.ended


def test_a_case_begins_at_the_start_event_that_fits(deployed):
    kit = deployed(
        d.model(
            [d.start("small", d.condition("${n < 5}")), d.user("a")],
            [d.start("large", d.condition("${n >= 5}")), d.user("b")],
            [d.start("told", d.message("m")), d.user("c")],
        )
    )
    kit.start("p", variables={"n": 9})
    kit.message("m")
    assert kit.open() == ["b", "c"]


def test_a_new_version_replaces_start_timers_and_subscriptions(deployed):
    def version(name, cycle):
        triggers = [d.timer(cycle=cycle), d.message(name), d.signal(name)]
        return d.model(d.user(name), *[[d.start(None, each), name] for each in triggers])

    kit = deployed(version("old", "R/PT1H"))
    kit.advance("PT1H")
    kit.deploy(version("new", "R/PT3H"))
    with pytest.raises(Rejected):
        kit.message("old")
    kit.signal("old")
    kit.advance("PT2H")
    assert kit.open() == ["old"]
    kit.message("new")
    kit.signal("new")
    kit.advance("PT1H")
    assert kit.open() == ["new", "new", "new", "old"]
