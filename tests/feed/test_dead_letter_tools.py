import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from amends.cli.main import main
from amends.engine.feed.webhooks import WebhookSender
from amends.engine.settings import read_settings
from amends.engine.testing.kit import Kit
from amends.webapp import create_app
from tests.support.admin import create_user
from tests.support.diagrams import line, model, user
from tests.support.visitor import Visitor, tree_of


@pytest.fixture
def sender(tmp_path, monkeypatch, receiver, secret):
    """With three dead letters, and a receiver that works again."""
    url, path = f"sqlite:///{tmp_path}/amends.db", tmp_path / "amends.toml"
    path.write_text(
        f'[webhooks.mail]\nurl = "{receiver.url}"\nsecret_env = "HOOK_SECRET"\n'
        'types = ["amends.task.*"]'
    )
    monkeypatch.setenv("AMENDS_DATABASE_URL", url)
    monkeypatch.setenv("AMENDS_SETTINGS", str(path))
    with (
        Kit(model(line(user("ask"))), database_url=url, settings=read_settings(path)) as kit,
        closing(WebhookSender(kit.engine, "mail")) as sender,
    ):
        for key in ("<b>A</b>", "B", "C"):
            kit.start("p", key)
        receiver.status = 410
        sender.round()
        receiver.status, receiver.requests = 200, []
        kit.clock.set(kit.clock.now().replace(year=2999))  # The command goes by the real time.
        yield sender


def keys_sent(sender, receiver):
    sender.round()
    return [request.json["data"]["business_key"] for request in receiver.requests]


def test_the_page_lists_sends_again_and_discards(sender, receiver):
    create_user(sender.engine, "lead", roles=["lead"], groups=[])
    lead = Visitor(SimpleNamespace(engine=sender.engine, app=create_app(sender.engine)), "lead")

    def press(label):
        [action, *_] = tree_of(lead.get("/webhooks")).xpath(f"//form[.//button='{label}']/@action")
        return lead.send(action)

    assert "<b>A</b>" in lead.read("/webhooks")
    assert "1 event was discarded." in press("Discard")
    assert "2 not delivered" in lead.read("/webhooks")
    assert "No event has been given up on." in press("Send all again")
    assert sorted(keys_sent(sender, receiver)) == ["B", "C"]


def test_sending_again_from_a_second_tab_says_that_someone_was_first(sender):
    create_user(sender.engine, "lead", roles=["lead"], groups=[])
    lead = Visitor(SimpleNamespace(engine=sender.engine, app=create_app(sender.engine)), "lead")
    options = {"headers": {"Referer": "http://localhost/webhooks"}, "follow_redirects": True}
    for tab in ("first", "second"):
        page = lead.post("/webhooks/mail/send-again", {"form_id": tab}, **options)
    assert page.status_code == 200
    assert "Someone may have been first." in page.text


def test_the_command_lists_sends_again_and_discards(sender, receiver):
    def run(*arguments):
        return CliRunner().invoke(main, ["webhook", *arguments])

    letters = json.loads(run("dead", "--json").stdout)
    assert run("dead", "mail").stdout.count("It answered 410.") == len(letters) == 3
    assert run("discard", "mail").exit_code == 2
    assert run("send-again", "mail", str(letters[1]["number"])).exit_code == 0
    assert run("discard", "mail", "--all").stdout == "Discarded: 2\n"
    assert run("list").stdout.split()[-2:] == ["1", "0"]
    assert keys_sent(sender, receiver) == ["B"]
