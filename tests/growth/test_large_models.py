from amends.engine.bpmn import nodes
from amends.engine.commands import StartCase
from amends.engine.testing import Kit
from amends.webapp import accounts, create_app
from tests.support import diagrams as d
from tests.support.office import Office
from tests.support.visitor import Visitor, tree_of


def test_a_file_is_read_once_for_all_its_processes(monkeypatch):
    keys = [f"p{n}" for n in range(5)]
    with Kit(d.file(*(d.process(key, d.line(d.user(f"ask_{key}"))) for key in keys))) as kit:
        parse, read = nodes.parse, []
        monkeypatch.setattr(nodes, "parse", lambda *file: read.append(file) or parse(*file))
        kit.engine.execute_all([StartCase(key) for key in keys])
        assert kit.open() == [f"ask_{key}" for key in keys]
    assert len(read) == 1


def test_the_plan_of_a_migration_lists_many_choices_once():
    old, new = (d.model(d.line(*(d.user(f"{name}{n}") for n in range(60)))) for name in "ab")
    with Kit(old) as kit:
        kit.start("p")
        kit.deploy(new)
        accounts.create_user(kit.engine.database, "lead", roles=["lead"])
        lead = Visitor(Office(kit.engine, kit.clock, create_app(kit.engine)), "lead")
        page = tree_of(lead.get("/processes/versions/1/migrate"))
        [suggestions] = page.xpath("//datalist[@id = //input[@name = 'step.a59']/@list]")
        assert suggestions.xpath("option/@value") == [f"b{n}" for n in range(60)]
        assert len(page.xpath("//main//option")) == 60
        assert "Cases that fit: 1 of 1" in lead.send(
            "/processes/versions/1/migrate", {"step.a0": "b0"}
        )
