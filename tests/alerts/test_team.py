import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from apprise.plugins.slack import NotifySlack

from amends.engine.actors import Actor
from amends.engine.alerts.messages import quoted
from amends.engine.alerts.team import TeamAlerts
from amends.engine.background import Background
from amends.engine.commands import PauseTopic, ResumeTopic, StartCase
from amends.engine.commands.promises import DismissMessage, PromisedStart
from amends.engine.errors import Invalid
from amends.engine.settings import Settings
from amends.engine.settings.receivers import Alert
from amends.engine.testing.kit import Kit
from amends.models.feed import alerts
from tests.support.diagrams import file, inline, job, line, process, user
from tests.support.receivers import web_receiver
from tests.support.waiting import wait_until
from tests.support.writes import write_transactions

MODELS = file(
    process("broken", line(inline("sum", "${missing}", name="Add up")), name="Sums"),
    process("work", line(job("pay"))),
    process("ask", line(user("approve", name="Approve", dueDate="PT10H"))),
)
URL = "https://amends.example.org"


@pytest.fixture
def open_kit(database_url, mailbox):
    def open_with(**options):
        settings = Settings(alerts={"ops": Alert("ALERT_URL", **options)}, public_url=URL)
        kit = Kit(MODELS, database_url=database_url, settings=settings)
        after(kit, 0)
        return kit

    return open_with


def after(kit, *minutes):
    """Each round is on a node that has just been started, so nothing can rest on memory."""
    for wait in minutes:
        kit.advance(timedelta(minutes=wait))
        TeamAlerts(kit.engine, "ops").round()


def subjects(mailbox):
    return [mail["subject"].removeprefix("Amends: ") for mail in mailbox.mails]


def test_an_outage_is_one_message_and_then_one_for_each_quarter_hour(open_kit, mailbox):
    with open_kit() as kit:
        kit.start("broken", "first")
        after(kit, 0, 0.5)
        kit.engine.execute_all([StartCase("broken")] * 299)
        after(kit, 0.5)
        assert subjects(mailbox) == ["300 incidents"]
        assert mailbox.mails[0].text.strip() == (
            "300 incidents (model fault) at “Add up” in “Sums”, among them case “first”.\n"
            f"{URL}/incidents"
        )
        case_id = kit.start("broken")
        after(kit, 0, 14)
        assert len(mailbox.mails) == 1
        after(kit, 1, 60)
        assert subjects(mailbox) == ["300 incidents", "1 incident"]
        assert f"{URL}/cases/{case_id}" in mailbox.mails[1].text


def test_a_message_that_fails_is_kept(open_kit, mailbox):
    with open_kit() as kit:
        mailbox.refusing = True
        kit.start("broken")
        after(kit, 0, 1, 1)
        kit.start("broken")
        mailbox.refusing = False
        after(kit, 1, 60)
    assert subjects(mailbox) == ["2 incidents"]


def test_what_is_settled_meanwhile_or_not_asked_for_is_left_out(open_kit, mailbox):
    with open_kit(about=("incidents", "deadlines"), processes=("broken", "work")) as kit:
        for key in ("broken", "work", "ask"):
            kit.start(key)
        after(kit, 0)
        kit.resolve("sum", "skip")
        after(kit, 1, 500, 1)
    assert not mailbox.mails


def test_late_refusals_are_told_unless_dismissed_or_of_another_process(open_kit, mailbox):
    with open_kit(processes=("ask", "absent")) as kit:
        kit.start("ask", "taken")
        kit.start("work", "taken")
        by, now = Actor("shop"), kit.clock.now()
        for name in ("absent", "ask", "ask", "work"):
            kit.execute(PromisedStart(name, "taken", {}, by, now, "0" * 26, None, None))
        kit.execute(DismissMessage(1))
        after(kit, 0, 1, 60)
    assert subjects(mailbox) == ["2 requests of applications were refused"]
    assert mailbox.mails[0].text.strip().endswith(f"refused: “ask”.\n{URL}/messages")


def test_deadlines_at_risk_are_told_once(open_kit, mailbox):
    with open_kit() as kit:
        kit.engine.execute_all([StartCase("ask")] * 3)
        after(kit, 479, 1)
        kit.complete("approve")
        after(kit, 1, 60, 600)
    assert subjects(mailbox) == ["2 deadlines at risk"]
    assert "“Approve”" in mailbox.mails[0].text


def test_a_topic_that_nobody_serves_is_told_once_each_time_unless_paused(open_kit, mailbox):
    with open_kit() as kit:
        kit.start("work")
        after(kit, 9, 0.5)
        assert not mailbox.mails
        after(kit, 1, 1, 60, 60)
        assert subjects(mailbox) == ["1 job not taken"]
        kit.execute(PauseTopic("pay", "The bank is closed", None))
        kit.start("work")
        after(kit, 60, 60)
        assert len(mailbox.mails) == 1
        kit.execute(ResumeTopic("pay"))
        after(kit, 0, 1)
        assert subjects(mailbox) == ["1 job not taken", "2 jobs not taken"]


def test_several_nodes_send_one_message(open_kit, mailbox):
    with open_kit(gather="PT0S") as kit, ThreadPoolExecutor(4) as pool:
        nodes = [TeamAlerts(kit.engine, "ops") for _ in range(4)]
        kit.engine.execute_all([StartCase("broken")] * 20)
        list(pool.map(TeamAlerts.round, nodes))
        after(kit, 60)
    assert subjects(mailbox) == ["20 incidents"]


def test_a_node_that_dies_while_sending_loses_nothing(open_kit, mailbox):
    class Dying(TeamAlerts):
        def tell(self, recipient):
            raise SystemExit

    with open_kit(gather="PT0S") as kit:
        kit.start("broken")
        with pytest.raises(SystemExit):
            Dying(kit.engine, "ops").round()
        after(kit, 4)
        assert not mailbox.mails
        after(kit, 1)
        with kit.engine.reading() as reader:
            assert not reader.connection.execute(alerts.notices.select()).all()
    assert subjects(mailbox) == ["1 incident"]


def test_an_idle_alert_writes_nothing_even_while_a_topic_stays_stalled(open_kit):
    with open_kit() as kit:
        kit.start("work")
        after(kit, 10, 1)
        node = TeamAlerts(kit.engine, "ops")
        kit.advance("PT1H")
        with write_transactions(kit.engine) as writes:
            node.round()
        assert not writes


def test_a_running_node_sends_to_slack_and_mentions_nobody(open_kit, monkeypatch):
    with web_receiver() as slack, open_kit(gather="PT0S") as kit:
        monkeypatch.setattr(NotifySlack, "webhook_url", slack.url)
        monkeypatch.setenv("ALERT_URL", "slack://T1/B2/c3")
        with Background(kit.engine):
            kit.start("broken", "<!channel> @here *bold*")
            kit.engine.wake()
            [request] = wait_until(lambda: slack.requests)
    assert request.json["mrkdwn"] is False
    text = request.json["attachments"][0]["text"]
    assert "!channel" in text
    assert not set("<@") & set(text)


def test_quoted_text_is_one_short_line_without_mentions_or_links():
    text = quoted("a\r\nBcc: x\u202e <at>Ada</at> [pay](https://example.org)" + "x" * 999)
    assert text.isprintable()
    assert len(text) < 110
    assert not any(mark in text for mark in ("<", "[", "://"))


@pytest.mark.parametrize("url", ["", "nonsense://secret"])
def test_a_node_does_not_start_without_a_sound_url(open_kit, monkeypatch, url):
    with open_kit() as kit:
        monkeypatch.setenv("ALERT_URL", url)
        with pytest.raises(Invalid, match="ALERT_URL") as refusal:
            Background(kit.engine)
    assert "secret" not in str(refusal.value)


def test_apprise_is_not_imported_before_it_is_needed():
    code = "import sys, amends.engine.alerts.team; sys.exit('apprise' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
