"""Erasure as people and programs ask for it."""

import json
from types import SimpleNamespace

from click.testing import CliRunner

from amends.cli.main import main
from amends.engine.commands import CancelCase
from amends.engine.retention.periods import Retention
from amends.engine.settings import Settings
from amends.engine.testing import Kit
from amends.webapp import accounts, create_app
from tests.operations.busy import NAME
from tests.support.api import open_site
from tests.support.diagrams import job, line, model
from tests.support.visitor import Visitor, text_of


def test_the_api_erases_a_case_and_the_stored_answers_with_its_data(database_url):
    with open_site(database_url) as site:
        admin = site.caller("admin")
        case_id, why = admin.start("refund", "K-1", customer=NAME), {"reason": "Request 12."}
        claim = {"worker": "w", "topics": ["reserve"]}
        (claimed,) = admin.post("/jobs/claim", claim, key="claim-1")["jobs"]
        admin.post(f"/jobs/{claimed['id']}/complete", {})
        path = f"/cases/{case_id}/erase"
        assert "has ended" in admin.post(path, why, status=409)["detail"]
        site.engine.execute(CancelCase(case_id))
        site.caller("admin", processes=["order"]).post(path, why, status=404)
        assert NAME in repr(site.rows()["replays"])
        for _ in range(2):
            admin.post(path, why, key="erase-1", status=204)
        assert NAME not in repr(site.rows())
        assert "was erased on 2030-03-04" in admin.get(f"/cases/{case_id}", status=404)["detail"]


def test_the_pages_say_until_when_and_let_an_admin_erase():
    settings = Settings(retention=Retention({"p": "P1Y"}))
    with Kit(model(line(job("book", undo="unbook"))), settings=settings) as kit:
        for role in ("admin", "lead"):
            accounts.create_user(kit.engine.database, role, roles=[role])
        office = SimpleNamespace(engine=kit.engine, app=create_app(kit.engine))
        admin, lead = Visitor(office, "admin"), Visitor(office, "lead")
        page = f"/cases/{kit.start('p')}"
        assert "undone until" not in lead.read(page)
        kit.complete("book")
        for path in (page, f"{page}/undo"):
            assert "can be undone until Jan 7, 2031" in lead.read(path)
        assert ("Erase" in admin.read(page), "Erase" in lead.read(page)) == (True, False)
        assert "Give a reason" in admin.send(f"{page}/erase")
        assert admin.post(f"{page}/erase", {"reason": "Request 12."}).status_code == 303
        assert "by admin: Request 12." in text_of(lead.get(page))


def test_the_command_asks_first_and_lists_what_was_erased(kit, database_url):
    def run(*arguments, answer=None):
        runner = CliRunner(env={"AMENDS_DATABASE_URL": database_url})
        return runner.invoke(main, ["case", *arguments], answer, catch_exceptions=False)

    kit.deploy(model(line()))
    case_id = kit.start("p", "K-1")
    assert run("erase", "K-1", "--reason", "Request 12.", answer="n\n").exit_code == 1
    assert json.loads(run("erasures", "--json").stdout) == []
    assert run("erase", "K-1", "--reason", "Request 12.", "--yes").exit_code == 0
    (record,) = json.loads(run("erasures", "--json").stdout)
    assert (record["case_id"], record["reason"]) == (case_id, "Request 12.")
