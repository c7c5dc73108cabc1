"""Erasure as people and programs ask for it."""

import json
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from amends.cli.main import main
from amends.engine.commands import CancelCase, StartCase
from amends.engine.errors import Conflict
from amends.engine.operations import steering
from amends.engine.settings import Settings
from amends.engine.settings.retention import Retention
from amends.engine.testing import Kit
from amends.models.cases import whole_database
from amends.webapp import create_app
from tests.operations.busy import NAME
from tests.support.admin import create_user, door
from tests.support.api import open_site
from tests.support.diagrams import job, line, message, model, throw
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
            create_user(kit.engine, role, roles=[role])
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


def test_a_repeated_claim_still_gets_the_jobs_of_the_other_cases(database_url):
    with open_site(database_url) as site:
        admin, claim = site.caller("admin"), {"worker": "w", "topics": ["reserve"], "limit": 2}
        case_id = admin.start("refund", "K-1", customer=NAME)
        admin.start("refund", "K-2", follows=case_id)
        jobs = admin.post("/jobs/claim", claim, key="claim-1")["jobs"]
        erased, other = sorted(jobs, key=lambda each: each["business_key"])
        admin.post(f"/jobs/{erased['id']}/complete", {})
        site.engine.execute(CancelCase(case_id))
        steering.erase(door(site.engine, "admin"), case_id, "Asked.")
        assert admin.post("/jobs/claim", claim, key="claim-1")["jobs"] == [other]
        assert NAME not in repr(site.rows())


def test_a_message_that_the_case_threw_holds_it_until_it_expires_and_then_goes_with_it(kit):
    def stored():
        with kit.engine.database.read() as connection:
            return repr(whole_database.all_rows(connection)["messages"])

    kit.deploy(model(line(throw("tell", message("news"), inputs={"who": "${customer}"}))))
    kit.deploy(model(line(), key="other"))
    kit.start("other", "K-1")  # So the message is not known by its key.
    case_id = kit.engine.execute(StartCase("p", "K-1", {"customer": NAME})).case_id
    with pytest.raises(Conflict, match="still to send"):
        steering.erase(door(kit.engine, "admin"), case_id, "Asked.")
    kit.engine.settle()
    with pytest.raises(Conflict, match="waits for a case"):
        steering.erase(door(kit.engine, "admin"), case_id, "Asked.")
    kit.advance("P7D")
    assert NAME in stored()
    steering.erase(door(kit.engine, "admin"), case_id, "Asked.")
    assert NAME not in stored()


def test_a_page_that_was_left_open_autosaves_nothing_for_an_erased_case():
    with Kit(model(line())) as kit:
        create_user(kit.engine, "clerk", roles=["staff"])
        clerk = Visitor(SimpleNamespace(engine=kit.engine, app=create_app(kit.engine)), "clerk")
        steering.erase(door(kit.engine, "admin"), case_id := kit.start("p"), "Asked.")
        assert clerk.post(f"/autosave?page=/tasks/{case_id}/3", {"who": NAME}).status_code == 204
        with kit.engine.database.read() as connection:
            assert whole_database.row_counts(connection)["drafts"] == 0
