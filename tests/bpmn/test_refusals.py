"""What cannot be run correctly is refused, by name."""

import pytest

from amends.engine.bpmn import ModelRefused, read_model
from amends.engine.bpmn.parsing import MAX_FILE_BYTES
from amends.engine.deployment.files import File
from tests.support import diagrams as d


def having(*elements):
    return d.model(d.line(*elements))


def beside(*paths, host=d.user):
    return d.model(d.line(host("a")), *paths)


def scope(name):
    return d.sub(name, d.line())


def extended(name, content="", **attributes):
    return having(d.user("a", extensions=d.tag(f"camunda:{name}", content, **attributes)))


def calling(**options):
    return having(d.call("a", "q", **options))


def passing(**how):
    return calling(extensions=d.tag("camunda:in", **how))


def declaring(*declarations):
    return d.file(*declarations, d.process("p", d.line()))


def twice(first, second, **host):
    return beside(d.boundary("b", "a", first), d.boundary("c", "a", second), **host)


def nested(depth):
    return d.sub(f"s{depth}", d.line(nested(depth - 1))) if depth else d.user("a")


def form(content="", **attributes):
    return extended("formData", d.tag("camunda:formField", content, id="f", **attributes))


UNNAMED = d.tag("messageEventDefinition", messageRef="m"), (d.tag("message", id="m"),)
MARKED = {"isForCompensation": True}

REFUSED = [
    ("not well-formed", File("f", b"<definitions")),
    ("not a BPMN", File("f", b"<html/>")),
    ("DOCTYPE", File("f", b"<!DOCTYPE a [<!ENTITY b 'c'>]><a/>")),
    ("larger than", File("f", b" " * (MAX_FILE_BYTES + 1))),
    ("no process", d.file()),
    ("not marked as executable", d.file(d.tag("process", id="p"))),
    ("used twice", having(d.user("a"), d.user("a"))),
    ("without #", having(d.user("a#b"))),
    ("nested more than", having(nested(101))),
    ("begins with a user task", having(d.ad_hoc("a", d.job("b")))),
    ("complex gateway", having(d.element("complexGateway", "a"))),
    ("startQuantity", having(d.user("a", attributes={"startQuantity": 2}))),
    ("no start event", d.model([d.user("a"), d.end()])),
    ("no start event", having(d.sub("a"))),
    ("several start events", d.model(d.line(), d.line())),
    ("must connect two", beside(["a", "nowhere"])),
    ("lead into", d.model([d.start("s"), d.user("a"), "s"])),
    ("lead out of", d.model([d.start(), d.end(), d.user("a")])),
    ("lead into", having(d.user("a", attributes=MARKED))),
    ("does not lead out", having(d.user("a", attributes={"default": "other"}))),
    ("needs a condition", d.model(d.line(d.xor("g")), ["g", d.end()])),
    ("No flow leads out", d.model([d.start(), d.xor("g")])),
    ("The condition", d.model([d.start(), d.when("${a +}"), d.end()])),
    ("awaits no event", having(d.first_of("g"), d.user("a"))),
    ("no other flow", d.model(d.line(d.first_of("g"), d.receive("r", "m")), [d.user("a"), "r"])),
    ("needs events", d.model([d.start(), d.first_of("g")])),
    ("cannot start a case", having(d.receive("a", attributes={"instantiate": True}))),
    ("catches the link", d.model([d.start(), d.throw("t", d.link("l"))])),
    ("Two events catch", beside(d.catch("b", d.link("l")), d.catch("c", d.link("l")))),
    ("trigger is needed", having(d.catch("a", None))),
    (
        "several triggers",
        having(d.element("intermediateCatchEvent", "a", d.timer("P1D"), d.signal("s"))),
    ),
    ("not allowed on the start of a subprocess", having(d.sub("a", d.start(None, d.signal("s"))))),
    ("exactly one start", beside(d.event_sub("e", d.signal("s"), d.user("x"), loop=d.many(2)))),
    ("always interrupts", beside(d.event_sub("e", d.error(), interrupting=False))),
    ("attached to an activity", beside(d.boundary("b", "nowhere", d.error()))),
    ("exactly one of a date", having(d.catch("a", d.timer()))),
    ("The timer", having(d.catch("a", d.timer("P1X")))),
    ("needs a condition", having(d.catch("a", d.condition("")))),
    ("names no message", having(d.catch("a", d.message(None)))),
    ("message has no name", having(d.catch("a", d.Xml(*UNNAMED)))),
    ("is plain text", d.model(d.start("s", d.message("${m}")))),
    ("signal's name", d.model(d.start("s", d.signal("${m}")))),
    ("Two start events", d.model(d.start("s", d.message("m")), d.start("t", d.message("m")))),
    ("Two start events", d.model(*[d.start(None, d.condition("${a}")) for _ in "st"])),
    ("same message", twice(d.message("m"), d.message("m"))),
    ("same signal", beside(d.event_sub("e", d.signal("s")), d.event_sub("f", d.signal("s")))),
    (
        "signal has no name",
        d.file(
            d.tag("signal", id="s"),
            d.process("p", d.line(d.throw("a", d.tag("signalEventDefinition", signalRef="s")))),
        ),
    ),
    ("signal has no id", declaring(d.tag("signal", name="s"))),
    ("Two signals", declaring(*[d.tag("signal", id=n, name="s") for n in "st"])),
    (
        "no scope",
        declaring(d.tag("signal", id="s", name="s", **{"camunda:scope": "processInstance"})),
    ),
    ("error with a code", d.model([d.start(), d.end("e", d.error())])),
    ("needs a code", having(d.throw("t", d.escalation()))),
    (
        "no escalation 'x'",
        having(d.throw("t", d.tag("escalationEventDefinition", escalationRef="x"))),
    ),
    ("No escalation can", beside(d.boundary("b", "a", d.escalation()), host=d.job)),
    ("same escalation", twice(d.escalation("E"), d.escalation("E"), host=scope)),
    ("same escalation", twice(d.escalation(), d.escalation("E"), host=scope)),
    ("only one undo handler", twice(d.compensation(), d.compensation())),
    ("inside a subprocess", beside(d.event_sub("e", d.compensation()))),
    ("no activity of its own scope", having(d.throw("t", d.compensation("nowhere")))),
    (
        "cannot have boundary",
        d.model(d.line(d.job("a", undo="h")), d.boundary("b", "h", d.error())),
    ),
    ("directly in a transaction", d.model([d.start(), d.end("e", d.cancel)])),
    ("attached to a transaction", beside(d.boundary("b", "a", d.cancel), host=scope)),
    ("condition or a maximum", having(d.user("a", loop=d.repeat()))),
    ("collection or a number", having(d.user("a", loop=d.many(None)))),
    ("overwrite", having(d.user("a", loop=d.many(2), outputs={"x": "1"}))),
    ("no input or output", d.model(d.start("s", inputs={"x": "1"}))),
    ("no input or output", beside(d.boundary("b", "a", d.error(), outputs={"x": "1"}))),
    ("no input or output", beside(d.event_sub("e", d.error(), inputs={"x": "1"}))),
    ("no output mappings", d.model([d.start(), d.end("e", outputs={"x": "1"})])),
    ("which process", having(d.call("a", None))),
    ("bound to a version tag", calling(calledElementBinding="versionTag")),
    ("does not say which", calling(calledElementBinding="version")),
    ("no source", passing(target="x")),
    ("The target", passing(source="x")),
    ("same key", passing(businessKey="${otherBusinessKey}")),
    ("ruby", having(d.script("a", "x = 1", "ruby"))),
    ("no script", having(d.script("a", ""))),
    ("no result", having(d.script("a", "1", resultVariable="x"))),
    ("type 'mail'", having(d.job("a", type="mail"))),
    ("mapping", having(d.element("businessRuleTask", "a", decisionRef="d", mapDecisionResult="x"))),
    ("is computed", having(d.job("a", delegateExpression="${beans.pick(kind)}"))),
    ("no authenticatedUserId", having(d.user("a", assignee="${authenticatedUserId}"))),
    ("start or end", extended("executionListener", event="take", expression="${1}")),
    ("complete or delete", extended("taskListener", event="claim")),
    ("connector", extended("connector")),
    ("zeebe:linkedResources", having(d.user("a", extensions="<zeebe:linkedResources/>"))),
    ("Did you mean 'string'", form(type="strng")),
    ("no values", form(type="enum")),
    (
        "constraint 'validator'",
        form(d.tag("camunda:validation", d.tag("camunda:constraint", name="validator"))),
    ),
    ("Did you mean 'amends.retry'", having(d.job("a", amends={"retyr": "PT1M"}))),
    ("Did you mean 'safe'", having(d.job("a", repeat="save"))),
    ("no effect here", d.model(d.line(), amends={"repeat": "safe"})),
    ("no calendar", d.model(d.line(), amends={"calendar": "office"})),
    ("no user task", having(d.user("a", amends={"notSameAs": "b"}))),
]


def findings(diagram, severity):
    try:
        found = read_model(diagram.name, diagram.content, calendars=()).findings
    except ModelRefused as refused:
        found = refused.findings
    return [finding for finding in found if finding.severity == severity]


@pytest.mark.parametrize(("words", "diagram"), REFUSED, ids=[words for words, _ in REFUSED])
def test_refused(words, diagram):
    assert words in " ".join(finding.message for finding in findings(diagram, "error"))


@pytest.mark.parametrize(
    ("words", "diagram"),
    [
        ("plain task", having(d.element("task", "a"))),
        ("never runs", beside(d.user("b"))),
        ("nothing undoes", beside(d.boundary("b", "a", d.compensation()))),
        ("sends nothing", having(d.throw("a", d.message(None)))),
        ("never looked at", d.model([d.start(), d.parallel("g"), d.when("${a}"), d.end()])),
        ("is not shown", having(d.user("a", formKey="embedded:app:a.html"))),
    ],
)
def test_accepted_with_a_warning(words, diagram):
    (warning,) = findings(diagram, "warning")
    assert (words in warning.message, findings(diagram, "error")) == (True, [])


def test_all_faults_are_reported_with_their_line_and_element():
    diagram = having(d.script("a", "x", "ruby"), d.catch("b", d.timer()))
    assert [(each.element, each.line) for each in findings(diagram, "error")] == [
        ("a", 3),
        ("b", 4),
    ]
