"""Each check has a model that triggers it, and a near twin that gets no finding at all."""

from datetime import UTC, datetime
from importlib.resources import files

import pytest

from amends.engine.deployment.checking import check
from amends.engine.deployment.files import File
from amends.engine.settings import Settings
from tests.support import diagrams as d

IRREVERSIBLE = {"irreversible": "true"}


def findings(*diagrams):
    return check(diagrams, Settings(), datetime.now(UTC), any_service=True).findings


def having(*elements, beside=()):
    return d.model(d.line(*elements), *beside)


def booked(name="book"):
    return d.job(name, undo=f"un{name}")


def undo(name="undo", activity=None):
    return d.throw(name, d.compensation(activity))


def branches(split, join):
    yes, no = ([d.when("${a}")], [d.otherwise]) if split is d.xor else ([], [])
    return d.model(
        [d.start(), split("split"), *yes, d.user("a"), join("x"), d.end()],
        ["split", *no, d.user("b"), "x"],
    )


def three_ways(last):
    """Two ways of a choice merge, and then meet the third."""
    return d.model(
        [d.start(), d.xor("g"), d.when("${a}"), d.user("a"), d.xor("m"), last("x"), d.end()],
        ["g", d.when("${b}"), d.user("b"), "m"],
        ["g", d.otherwise, d.user("c"), "x"],
    )


def choice_in_a_branch():
    return d.model(
        [d.start(), d.parallel("f"), d.xor("g"), d.when("${a}"), d.xor("m"), d.parallel("x")],
        ["g", d.otherwise, d.user("a"), "m"],
        ["f", d.user("b"), "x", d.end()],
    )


def looping(entry):
    return d.model(
        [d.start(), entry("x"), d.user("a"), d.xor("g"), d.otherwise, d.end()],
        ["g", d.when("${again}"), "x"],
    )


def joined_with_boundary(*, interrupting):
    event = d.boundary("late", "a", d.timer("P1D"), interrupting=interrupting)
    return having(d.user("a"), d.parallel("x"), beside=[[event, "x"]])


def interrupted(trigger, *inside, more=()):
    scope = d.sub("s", d.line(*inside), *more)
    return having(scope, beside=[[d.boundary("x", "s", trigger), undo(), d.end()]])


def failing(step, *before):
    return having(*before, step, beside=[[d.boundary("e", step.id, d.error()), undo("x"), d.end()]])


def waiting(*others):
    return d.model(
        [d.start(), d.first_of("x"), d.catch("a", d.message("m")), d.end()],
        *(["x", d.catch("b", trigger), d.end()] for trigger in others),
    )


def pay(**keywords):
    return d.job("pay", repeat="never", amends=IRREVERSIBLE, **keywords)


PAIRS = {
    "join after a choice": (
        "'split' takes only one",
        branches(d.xor, d.parallel),
        branches(d.parallel, d.parallel),
    ),
    "join after a merge": ("'g' takes only one", three_ways(d.parallel), three_ways(d.inclusive)),
    "join in a loop": ("cannot run before it", looping(d.parallel), choice_in_a_branch()),
    "join of a step and its boundary": (
        "'a' takes only one",
        joined_with_boundary(interrupting=True),
        joined_with_boundary(interrupting=False),
    ),
    "repeat unstated": (
        "whether the topic 'x' may be repeated",
        having(d.job("x", repeat=None)),
        having(d.job("x", repeat="never")),
    ),
    "unsafe handler": (
        "not safe to repeat",
        having(d.job("a", undo=d.job("x", repeat="never"))),
        having(d.job("a", undo=d.job("x"))),
    ),
    "unsafe step in a handler": (
        "not safe to repeat",
        having(d.job("a", undo=d.sub("h", d.line(d.job("x", repeat="never"))))),
        having(d.job("a", undo=d.sub("h", d.line(d.job("x"))))),
    ),
    "no handler, never repeated": (
        "this one has none",
        having(booked(), d.job("x", repeat="never")),
        having(booked(), d.job("x", repeat="never", amends={"irreversible": "false"})),
    ),
    "no handler, amid handlers": (
        "this one has none",
        having(booked("a"), d.job("x"), booked("b")),
        having(d.job("read"), booked(), d.job("x"), undo(), d.job("tell", repeat="never")),
    ),
    "handler without a trigger": (
        "Nothing can trigger",
        having(d.user("a"), beside=[d.job("x", attributes={"isForCompensation": True})]),
        having(d.user("a", undo="x")),
    ),
    "throw after no return": (
        "after 'pay'",
        failing(d.job("ship"), booked(), pay()),
        failing(pay(), booked()),
    ),
    "throw after no return in a subprocess": (
        "after 'pay'",
        failing(d.sub("s", d.line(pay(), d.job("ship"))), booked()),
        failing(d.sub("s", d.line(d.job("ship"), pay())), booked()),
    ),
    "throw that covers the point": (
        "after 'pay'",
        having(booked(), pay(), undo("x", "book")),
        having(pay(), booked(), undo("x", "book"), d.sub("s", d.line(booked("b"), undo("y")))),
    ),
    "timer on a subprocess": (
        "what 'book' has done",
        interrupted(d.timer("P1D"), booked(), d.user("a")),
        interrupted(d.timer("P1D"), d.user("a"), booked()),
    ),
    "error out of a subprocess": (
        "what 'book' has done",
        interrupted(d.error(), booked(), booked("b2")),
        interrupted(
            d.error(),
            booked(),
            booked("b2"),
            more=[d.event_sub("h", d.error(), undo("u"), d.end("again", d.error("E")))],
        ),
    ),
    "timer on many instances": (
        "left standing",
        d.model(
            d.line(d.job("a", undo="b", loop=d.many(3))), [d.boundary("x", "a", d.timer("P1D"))]
        ),
        d.model(d.line(booked("a")), [d.boundary("x", "a", d.timer("P1D"))]),
    ),
    "receive task": (
        "no deadline",
        having(d.receive("x", "m")),
        having(d.receive("x", "m"), beside=[[d.boundary("t", "x", d.timer("P1D"))]]),
    ),
    "catch in a subprocess": (
        "no deadline",
        having(d.sub("s", d.line(d.catch("x", d.signal("go"))))),
        having(
            d.sub("s", d.line(d.catch("x", d.signal("go")))),
            beside=[d.event_sub("late", d.timer("P9D"), d.end())],
        ),
    ),
    "event gateway": ("no deadline", waiting(d.signal("s")), waiting(d.timer("P1D"))),
    "Python script": (
        "calculates a figure",
        having(d.script("x", "amount = (damage - 150) * rate")),
        having(d.script("x", "tries = tries + 1\nnote = 'a/b'")),
    ),
    "expression": (
        "calculates a figure",
        having(d.inline("x", "${net * 1.19}", "gross")),
        having(d.inline("x", "${'a/b'}/${n + 1}", "path")),
    ),
}


@pytest.mark.parametrize(("words", "faulty", "good"), PAIRS.values(), ids=PAIRS)
def test_a_check(words, faulty, good):
    (found,) = findings(faulty)
    assert (found.severity, found.element) == ("warning", "x")
    assert words in found.cause
    assert found.mend
    assert found.line > 1
    assert findings(good) == []


@pytest.mark.parametrize("name", ["claim", "order", "trip"])
def test_the_samples_have_no_findings(name):
    folder = files("amends.samples") / name
    own = (each for each in folder.iterdir() if each.name.endswith((".bpmn", ".form")))
    assert findings(*(File(each.name, each.read_bytes()) for each in own)) == []


def test_a_join_is_judged_behind_a_long_chain_of_choices():
    def chain(join):
        steps = [each for n in range(200) for each in (d.xor(f"g{n}"), d.otherwise)]
        exits = [[f"g{n}", d.when("${out}"), "x" if n == 77 else "gone"] for n in range(200)]
        return d.model([d.start(), *steps, join("x"), d.end("gone")], *exits)

    (found,) = findings(chain(d.parallel))
    assert "'g77' takes only one" in found.cause
    assert findings(chain(d.xor)) == []


def test_what_is_wrong_between_files():
    def starting(key, trigger):
        return d.model([d.start("s", trigger), d.end()], key=key)

    found = findings(
        starting("a", d.message("m")),
        starting("b", d.message("m")),
        starting("c", d.timer("${later}")),
        File("twin.bpmn", starting("a", None).content),
        having(d.call("call", "absent", calledElementBinding="deployment")),
    )
    assert [(each.file, each.element, each.severity) for each in found] == [
        ("b.bpmn", "s", "error"),
        ("c.bpmn", "s", "error"),
        ("twin.bpmn", "a", "error"),
        ("p.bpmn", "call", "error"),
    ]
    assert all(each.line and each.mend for each in found)
