"""Files as modelers really save them."""

import re
from datetime import UTC, datetime

import pytest
from lxml import etree

from amends.engine.bpmn.drawing import draw
from amends.engine.bpmn.layout import MOST_ARRANGED
from amends.engine.bpmn.nodes import Document
from amends.engine.bpmn.parsing import parse
from amends.engine.bpmn.scopes import is_flow_node
from amends.engine.deployment.checking import check
from amends.engine.deployment.files import File
from amends.engine.settings import Settings
from amends.engine.testing.kit import Kit
from tests.support import diagrams as d

FAULTY = d.model(d.line(d.job("prüfen", repeat=None), d.receive("wait", "Größe"))).content.decode()


def checked(content, **options):
    return check([File("m.bpmn", content)], Settings(), datetime.now(UTC), **options)


def undrawn(content):
    document = Document("", content)
    steps = [each for process in document.root.children("process") for each in process.nodes]
    wanted = [each for each in steps if is_flow_node(each) or each.kind == "sequenceFlow"]
    drawn = set(parse("", draw(document).xml.encode()).xpath("//@bpmnElement"))
    return [each.id for each in wanted if each.xml.get("id") not in drawn]


def test_every_export_is_drawn_and_gets_a_verdict(shared):
    paths = sorted((shared / "miwg").rglob("*.bpmn"))
    assert len(paths) > 100
    for path in paths:
        result = checked(path.read_bytes())
        assert result.sources, path
        assert all(each.line and each.cause for each in result.findings), path
        assert all(each.mend for each in result.findings if each.severity == "error"), path
        assert len(undrawn(path.read_bytes())) <= 1, path  # One tool leaves a flow unconnected.


def test_the_first_model_of_every_tool_runs_to_its_end(shared):
    paths = sorted((shared / "miwg").rglob("A.1.0*.bpmn"))
    assert len({path.parent for path in paths}) == 12
    for path in paths:
        with Kit() as kit:
            file = File(path.name, path.read_bytes())
            (deployed,) = kit.engine.deploy([file], mark_executable=True).processes
            kit.start(deployed.key)
            while tasks := kit.open():  # One tool knows no plain task, and draws user tasks.
                kit.complete(tasks[0])
            assert kit.state == "completed", path


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>{FAULTY}'.encode(encoding)


@pytest.mark.parametrize(
    "content",
    [
        FAULTY.encode("utf-8-sig"),
        FAULTY.replace("\n", "\r\n").encode(),
        declared("UTF-16"),
        declared("ISO-8859-1"),
        declared("windows-1252"),
        re.sub(r"<(/?)(\w+[ >])", r"<\1b:\2", FAULTY).replace("xmlns=", "xmlns:b=").encode(),
        FAULTY.replace("xmlns=", 'xmlns:own="http://My Model/First Draft" xmlns=').encode(),
        FAULTY.replace("</process>", '<place xmlns="urn:tool" x="1"/></process>').encode(),
        FAULTY.replace("</process>", '</process><process id="c" isExecutable="true"/>').encode(),
        FAULTY.replace("<serviceTask ", '<serviceTask startQuantity="0" ').encode(),
        FAULTY.replace("</process>", '</process><signal id="unused"/>').encode(),
    ],
    ids=range(11),
)
def test_a_habit_of_some_tool_changes_nothing(content):
    clean = checked(FAULTY.encode()).findings
    assert [each.element for each in clean] == ["prüfen", "wait"]
    assert checked(content).findings == clean
    assert undrawn(content) == []


@pytest.mark.parametrize(
    "text",
    [
        FAULTY[:-20],
        FAULTY.replace("</process>", "<unbound:x/></process>"),
        FAULTY.replace("Größe", "a & b"),
        FAULTY + "<more/>",
        "",
        "plain text",
    ],
    ids=range(6),
)
def test_broken_xml_is_never_guessed_at(text):
    (found,) = checked(text.encode()).findings
    assert "not well-formed" in found.cause


def test_an_unmarked_file_shows_its_other_findings_too():
    content = FAULTY.replace('isExecutable="true"', "").encode()
    result = checked(content)
    assert [each.element for each in result.findings] == ["p", "prüfen", "wait"]
    assert result.is_unmarked
    assert checked(content, mark_executable=True).findings == result.findings[1:]


def test_marking_leaves_the_partners_of_a_marked_process_alone():
    partner = d.element("process", "partner", '<task id="theirs"/>')
    content = d.file(d.process("ours", d.line()), partner).content
    assert list(checked(content, mark_executable=True).sources) == ["ours"]


@pytest.mark.parametrize("steps", [3, MOST_ARRANGED + 1])
def test_a_layout_gives_each_step_a_place_of_its_own(steps):
    jobs = [d.job(f"j{n}", undo=f"u{n}") for n in range(steps)]
    content = d.model(d.line(d.sub("s", d.line(d.user("inner"))), *jobs)).content
    assert undrawn(content) == []
    shapes = etree.fromstring(draw(Document("", content)).xml).findall(".//{*}Bounds")
    assert len({(each.get("x"), each.get("y")) for each in shapes}) == len(shapes)


def test_pools_are_drawn_on_the_plane_of_their_collaboration(shared):
    path = shared / "miwg/tools/visual-paradigm-11.1/C.1.0-roundtrip.bpmn"
    document = Document("", path.read_bytes())
    assert draw(document).planes == [document.root.child("collaboration").id]
