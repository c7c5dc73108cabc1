"""Variables, signals and payloads behave as at home, or the upload says where they may not."""

import pytest

from amends.engine.findings import ModelRefused
from amends.engine.transactions import inspection
from tests.spiffarena.test_models import BUYER
from tests.support import diagrams as d
from tests.support import spiffarena as s


def test_a_thrown_signal_stays_in_its_case(started):
    stop = s.declared("signal", "stop")
    ways = [d.start(), d.parallel("both"), s.manual("decide"), d.end("thrown", stop)]
    kit = started(s.model(ways, ["both", d.catch("hear", stop), s.manual("after")]))
    kit.start("p")
    kit.complete("decide")
    assert sorted(each.element for each in kit.steps()) == ["after", "decide", "hear"]


def test_a_call_hands_back_its_deletions_and_changes_and_no_stale_copy(started):
    inner = s.model(d.line(d.script("drop", "del card; n = 2"), s.manual("wait")), key="r")
    ways = [d.start(), d.parallel("both"), d.call("call", "q"), s.manual("last")]
    caller = s.model(ways, ["both", s.manual("other", postScript="x = 2")])
    middle = s.model(d.line(d.call("deeper", "r")), key="q")
    kit = started(caller, middle, inner, card="4111", n=1, x=1)
    kit.complete("other")
    kit.complete("wait")
    assert kit.variables == {"n": 2, "x": 2}


def test_instances_that_collect_an_output_keep_their_variables_apart(started):
    steps = d.script("a", "net = price * 2; del rate"), s.manual("b"), d.script("c", "out = net")
    each = d.sub("each", d.line(*steps), loop=d.many("prices", "price", collect=("out", "outs")))
    kit = started(s.model(d.line(each)), prices=[1, 2], rate=0, net=0)
    kit.complete("b")
    kit.complete("b")
    assert kit.variables == {"prices": [1, 2], "rate": 0, "net": 0, "outs": [2, 4]}


def test_a_payload_without_a_variable_is_dropped(started):
    waits = d.catch("m", s.declared("message", "go")), d.catch("s", s.declared("signal", "now"))
    thrown = d.end("thrown", s.declared("error", "stop", payloadExpression="{'approved': 3}"))
    part = d.sub("part", [d.start(), thrown])
    kit = started(
        s.model(d.line(*waits, part), [d.boundary("any", "part", d.error()), d.end()]), approved=0
    )
    kit.message("go", None, {"approved": 1})
    kit.signal("now", {"approved": 2})
    assert (kit.ended, kit.variables) == (True, {"approved": 0})


def test_a_send_task_without_a_payload_is_refused(amends_kit):
    with pytest.raises(ModelRefused, match="no message with a payload"):
        amends_kit.deploy(s.model(d.line(d.element("sendTask", "tell"))))


def test_people_and_correlations_survive_a_reload(started):
    kit = started(BUYER, customer="a", order=1)
    kit.deploy(s.model(d.line(s.manual("ask"), d.call("call", "p")), key="outer"))
    case_id = kit.start("outer", None, {"customer": "b", "order": 2})
    kit.complete("ask", by="ann")
    (step,) = (each for each in kit.steps() if each.case_id == case_id and each.element == "hear")
    with kit.engine.reading() as reader:  # It loads the case from its row.
        case = inspection.token_at(reader, case_id, step.step).case
    assert case.correlations == {"customer": "b", "order": "2"}
    assert (case.people.latest, case.people.doers) == ("ann", {"outer/ask": "ann"})


def forked(left, right, before="pass", after="pass"):
    first = [d.start(), d.script("before", before), d.parallel("split"), d.script("left", left)]
    rest = [d.parallel("join"), d.script("after", after), d.end()]
    return [s.model([*first, *rest], ["split", d.script("right", right), "join"])]


def scripts(first, second):
    return [s.model(d.line(d.script("first", first), d.script("second", second)))]


def calling(code):
    ways = [d.start(), d.parallel("split"), d.call("left", "q")]
    caller = s.model(ways, ["split", s.manual("right", instructionsForEndUser="{{ x }}")])
    return [caller, s.model(d.line(d.script("a", code)), key="q")]


REMINDER = [
    d.boundary("late", "ask", d.timer("'PT1H'"), interrupting=False),
    d.script("n", "x = 1"),
]
BESIDE = [d.event_sub("aside", d.timer("'PT1H'"), d.script("n", "x = 1"), interrupting=False)]
SUM = d.element("scriptTask", "sum", d.tag("script", "x += n"), loop=d.many("all", "n"))
THANKS = s.stated(instructionsForEndUser="Thanks")
DATED = s.model(d.line(d.script("a", "due = datetime.now()")), key="q")


@pytest.mark.parametrize(
    ("files", "element", "cause"),
    [
        (forked("x = 1", "y = x"), "split", "So x can come out differently: see 'left', 'right'"),
        (forked("x = 1", "x = 2"), "split", "So x can"),
        (forked("x['a'] = 1", "x.update(b=2)"), "split", "So x can"),
        (forked("x = 1", "y = 2", before="x = 0"), "split", "So x can come out differently"),
        (forked("del x", "if a:\n  x = 1\ny = x"), "split", "So x can"),
        (calling("x = 1"), "split", "see 'left', 'right'"),
        (calling("x = 1")[:1], "split", "not known for 'left'"),
        ([s.model(d.line(s.manual("ask", postScript="y = x")), REMINDER)], "late", "So x can"),
        ([s.model(d.line(s.manual("ask", postScript="y = x")), BESIDE)], "aside", "So x can"),
        ([s.model(d.line(SUM))], "sum", "So x can"),
        (scripts("a = datetime.now(); b = a + timedelta(1)", "c = b.year"), "first", "in b, which"),
        (scripts("a = {'on': datetime.now()}", "b = str(a['on'])"), "first", "used in 'second'"),
        (scripts("a = set(b)", "c = 1 in a"), "first", "a set in a"),
        ([s.model(d.line(d.call("c", "q"), d.script("b", "y = due.year"))), DATED], "c", "in due"),
        ([s.model([d.start(), d.end("e", s.declared("signal", "s"))])], "e", "its own case"),
        ([s.model([d.start(), d.end("e", extensions=THANKS)])], "e", "instructions are not shown"),
        ([s.model([d.start(), s.manual("a"), d.when("x"), d.end()])], "a", "ignores the condition"),
    ],
)
def test_what_may_differ_is_named_at_upload(amends_kit, files, element, cause):
    (warning,) = amends_kit.deploy(*files).warnings
    assert warning.element == element
    assert cause in warning.cause


@pytest.mark.parametrize(
    "files",
    [
        forked("x = n", "y = n", before="n = 1", after="x = x + y"),
        forked("x = [i for i in n]", "y = {i: 1 for i in n}"),
        calling("y = 1"),
        scripts("a = datetime.now(); b = a.strftime('%Y')", "c = b + '!'"),
        scripts("a = datetime.now()", "b = datetime.fromisoformat(a).year"),
        scripts("a = datetime.now(); a = a.isoformat()", "b = a[:4]"),
    ],
)
def test_what_cannot_differ_has_no_finding(amends_kit, files):
    assert amends_kit.deploy(*files).warnings == []
