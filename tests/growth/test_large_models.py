from amends.engine.bpmn import nodes
from amends.engine.commands import StartCase
from amends.engine.deployment.files import File
from amends.engine.testing import Kit
from amends.webapp import create_app
from tests.support import diagrams as d
from tests.support.admin import create_user
from tests.support.office import Office
from tests.support.visitor import Visitor, tree_of


def test_a_file_is_read_once_for_all_its_processes(monkeypatch):
    def file(letter):
        lines = (d.process(f"p{n}{letter}", d.line(d.user(f"ask{n}"))) for n in range(5))
        return File(f"{letter}.bpmn", d.file(*lines).content)

    with Kit(file("a"), file("b")) as kit:
        parse, read = nodes.parse, []
        monkeypatch.setattr(nodes, "parse", lambda *file: read.append(file) or parse(*file))
        kit.engine.execute_all([StartCase(f"p{n}{letter}") for n in range(5) for letter in "ab"])
        assert kit.open() == [f"ask{n}" for n in range(5) for _ in "ab"]
    assert len(read) == 2


def test_the_plan_of_a_migration_lists_many_choices_once():
    old, new = (d.model(d.line(*(d.user(f"{name}{n}") for n in range(60)))) for name in "ab")
    with Kit(old) as kit:
        kit.start("p")
        kit.deploy(new)
        create_user(kit.engine, "lead", roles=["lead"])
        lead = Visitor(Office(kit.engine, kit.clock, create_app(kit.engine)), "lead")
        page = tree_of(lead.get("/processes/versions/1/migrate"))
        [suggestions] = page.xpath("//datalist[@id = //input[@name = 'step.a59']/@list]")
        assert suggestions.xpath("option/@value") == [f"b{n}" for n in range(60)]
        assert len(page.xpath("//main//option")) == 60
        assert "Cases that fit version 2: 1 of 1" in lead.send(
            "/processes/versions/1/migrate", {"step.a0": "b0 "}
        )
        assert page.xpath("//input[@name = 'step.a0']/@placeholder") == ["No counterpart"]

        kit.deploy(d.model(d.line(*(d.user(f"a{n}") for n in range(61)))))
        page = tree_of(lead.get("/processes/versions/1/migrate"))
        assert page.xpath("//input[@name = 'step.a0']/@placeholder") == ["a0"]
