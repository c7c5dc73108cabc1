import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from amends.engine.engine import Engine
from amends.engine.operations import signing_in
from amends.engine.testing import Kit
from amends.models.db.database import Database
from tests.support.diagrams import job, line, model, receive

MODEL = model(
    line(
        job("book", undo="unbook"),
        job("pay", repeat="never", amends={"irreversible": "true"}),
        receive("wait", "report"),
    )
)
WHY = "--reason", "Checked by phone."


@pytest.fixture
def kit(database_url, monkeypatch, deploy):
    monkeypatch.setenv("AMENDS_DATABASE_URL", database_url)
    deploy(MODEL)
    with Kit(database_url=database_url) as kit:
        yield kit


@pytest.mark.parametrize(
    ("arguments", "needless"),
    [
        ("--help", "sqlalchemy"),
        ("check p.bpmn", "sqlalchemy bpmn_io"),
        ("case start p", "alembic flask httpx psycopg"),
        ("user list", "alembic flask httpx psycopg"),
        ("serve --help", "alembic authlib joserfc bpmn_io psycopg"),
    ],
)
def test_a_command_loads_no_library_that_it_does_not_need(deploy, arguments, needless):
    deploy(MODEL)
    command = [sys.executable, "-X", "importtime", "-m", "amends.cli", *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"\| +(\w+)", result.stderr))
    assert loaded & {"click", *needless.split()} == {"click"}


def test_deploy_makes_a_version_only_of_a_change(amends, deploy):
    assert "There is no database" in amends("case", "list", exit_code=1)
    assert "p: version 1 is deployed" in deploy(MODEL)
    assert "p: version 1 is unchanged" in deploy(MODEL)
    Path("p.bpmn").write_bytes(MODEL.content + b"\n")
    Path("broken.bpmn").write_text("<definitions>")
    assert "broken.bpmn" in amends("deploy", "p.bpmn", "broken.bpmn", exit_code=1)
    (deployed,) = amends("deploy", "p.bpmn", "--json")["processes"]
    assert (deployed["number"], deployed["is_new"]) == (2, True)


def test_variables_arrive_exactly(amends, kit):
    start = "case", "start", "p", "--key", "0815", "--id", "once", "--json"
    given = "zip=01067", "amount:=0.10", "note=a=b", "--variables", "-"
    started = amends(*start, *given, stdin='\ufeff{"tags": ["ä"]}'.encode())
    assert amends(*start) == {"case_id": started["case_id"], "is_new": False}
    amends("case", "set", started["case_id"], "ok:=true", *WHY)
    case = amends("case", "export", "0815")
    expected = {"zip": "01067", "amount": Decimal("0.10"), "note": "a=b", "tags": ["ä"], "ok": True}
    assert case["variables"] == expected
    assert case["history"][-1]["details"]["reason"] == WHY[1]
    assert "not JSON" in amends("case", "set", "0815", "ok:=yes", *WHY, exit_code=1)


def test_users_text_is_neither_markup_nor_an_escape(amends, kit):
    note = "\x1b[2J\x9b\u202e"
    amends("case", "start", "p", "--key", "[/bold] :smile:", f"note={note}")
    assert "[/bold] :smile:" in amends("case", "list")
    assert r"\u001b[2J\u009b\u202e" in amends("case", "show", "[/bold] :smile:")
    assert amends("case", "export", "[/bold] :smile:")["variables"] == {"note": note}


def test_a_key_that_two_cases_have_names_neither(amends, kit):
    first = kit.start("p", "k")
    assert "is suspended" in amends("case", "suspend", "k", *WHY)
    assert "is active" in amends("case", "resume", "k", *WHY)
    assert "is cancelled" in amends("case", "cancel", "k", *WHY)
    second = kit.start("p", "k")
    refusal = amends("case", "cancel", "k", *WHY, exit_code=1)
    assert first in refusal
    assert second in refusal
    assert [case["id"] for case in amends("case", "list", "--state", "active", "--json")] == [
        second
    ]
    assert "more than 1" in amends("case", "list", "--limit", 1)


def test_cancel_with_undo(amends, kit):
    kit.start("p", "k")
    kit.complete("book")
    kit.complete("pay")
    assert "unbook" in amends("case", "cancel", "k", "--undo", "--preview")
    assert amends("case", "cancel", "k", "--preview", "--json")["points_of_no_return"] == ["pay"]
    assert "add --override" in amends("case", "cancel", "k", "--undo", *WHY, exit_code=1)
    assert kit.open() == ["wait"]
    amends("case", "cancel", "k", "--undo", "--override", *WHY)
    assert kit.open() == ["unbook"]


def test_incidents(amends, kit):
    for key in "abc":
        kit.start("p", key)
        kit.complete("book")
        kit.fail("pay", "unknown")
    (group,) = amends("incident", "list", "--json")
    assert group["count"] == len(amends("incident", "list", "--like", group["id"], "--json")) == 3
    assert "may or may not have happened" in amends("incident", "show", "a")

    retry = "incident", "resolve", "a", "--action", "retry", *WHY
    assert "0 resolved, 3 refused" in amends(*retry, "--group", exit_code=1)
    assert "Add --count 3" in amends(*retry, "--group", "--confirm", "--count", "2", exit_code=1)
    amends(*retry, "--confirm")
    done = amends(
        "incident", "resolve", "b", "--group", "--action", "done", "ref=7", *WHY, "--json"
    )
    assert len(done["resolved"]) == 2
    assert kit.open() == ["pay", "wait", "wait"]
    assert amends("case", "export", "c")["variables"] == {"ref": "7"}
    assert amends("message", "send", "report", "--key", "c", "--json")["outcome"] == "delivered"


def test_topics(amends, kit):
    kit.start("p")
    amends("topic", "pause", "book", *WHY)
    (topic,) = amends("topic", "list", "--json")
    assert (topic["topic"], topic["waiting"], topic["reason"]) == ("book", 1, WHY[1])
    heading, row = amends("topic", "list").splitlines()
    assert row[heading.index("Why") :] == WHY[1]
    kit.use({"book": lambda job: None})
    assert kit.open() == ["book"]
    amends("topic", "resume", "book")
    kit.advance("PT1S")
    assert kit.open() == ["pay"]
    assert "is not paused" in amends("topic", "resume", "book", exit_code=1)


def test_accounts(amends):
    add = "user", "add", "clerk", "--role", "staff", "--group", "clerks"
    assert "12 to" in amends(*add, stdin="short\n", exit_code=1)
    amends(*add, stdin="the first password\n")
    amends("user", "password", "clerk", stdin=" the second password\r\n")
    with Engine(Database("sqlite:///amends.db")) as engine:
        assert signing_in.with_password(engine, "clerk", " the second password", "")
    amends("user", "change", "clerk", "--role", "lead", "--disable")
    assert amends("user", "list", "--json") == [
        {
            "name": "clerk",
            "roles": ["lead"],
            "groups": ["clerks"],
            "disabled": True,
            "has_password": True,
        }
    ]
