import base64
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import pytest
import sqlalchemy as sa
import standardwebhooks

from amends.engine.background import Background
from amends.engine.commands import StartCase
from amends.engine.engine import Engine
from amends.engine.errors import Conflict, Invalid, NotFound
from amends.engine.feed.webhooks import WebhookSender
from amends.engine.operations.webhooks import discard, send_again
from amends.engine.settings import Settings, read_settings
from amends.engine.settings.receivers import Webhook
from amends.engine.testing.kit import Kit
from amends.engine.views.webhooks import Backlog, backlogs, dead_letters
from amends.models.cases.history import history
from amends.models.db.database import Database
from amends.models.feed import deliveries
from tests.support.diagrams import job, line, model, user
from tests.support.receivers import web_receiver
from tests.support.services import ScriptedService, running, trickle
from tests.support.waiting import wait_until
from tests.support.writes import write_transactions

PAYOUT = model(line(job("pay"), user("check")))
STARTS = ("amends.case.started",)

pytestmark = pytest.mark.usefixtures("secret")


@pytest.fixture
def open_kit(database_url, receiver):
    def open_with(**options):
        webhook = Webhook(receiver.url, "HOOK_SECRET", **{"types": STARTS, **options})
        settings = Settings(webhooks={"mail": webhook})
        return Kit(PAYOUT, database_url=database_url, settings=settings)

    return open_with


def deliver(engine):
    """As a node that has just been started, so nothing can rest on memory."""
    with closing(WebhookSender(engine, "mail")) as sender:
        while not sender.round():
            pass


def dead(kit):
    return dead_letters(kit.door, None, 1).rows


def test_a_mail_service_gets_each_payout_signed_and_nothing_from_before(open_kit, receiver, secret):
    options = {"types": ("amends.step.*",), "elements": ("pay",), "processes": ("p",)}
    with open_kit(variables=("mail", "amount"), **options) as kit:
        kit.deploy(model(line(job("pay")), key="other"))
        kit.start("p", "before")
        kit.complete("pay")
        deliver(kit.engine)
        kit.start("other")
        kit.complete("pay")
        kit.start("p", "K-ü", {"mail": "ada@example.org", "iban": "DE1"})
        kit.complete("pay", {"amount": Decimal("12.10")})
        deliver(kit.engine)
        deliver(kit.engine)
    [request] = receiver.requests
    event = standardwebhooks.Webhook(secret).verify(request.body, request.headers)
    assert request.headers["webhook-id"] == event["id"]
    assert request.headers["content-type"].startswith("application/cloudevents+json")
    assert event["data"]["business_key"] == "K-ü"
    assert b'"variables":{"amount":12.10,"mail":"ada@example.org"}' in request.body


def test_two_secrets_both_sign_while_one_replaces_the_other(
    open_kit, receiver, secret, monkeypatch
):
    new = "whsec_" + base64.b64encode(b"n" * 24).decode()
    monkeypatch.setenv("HOOK_SECRET", f"{new} {secret}")
    with open_kit() as kit:
        deliver(kit.engine)
        kit.start("p")
        deliver(kit.engine)
    [request] = receiver.requests
    for each in (secret, new):
        assert standardwebhooks.Webhook(each).verify(request.body, request.headers)


def test_retries_keep_their_waits_then_a_dead_letter_can_be_sent_again(open_kit, receiver):
    receiver.status = 500
    with open_kit(retry="PT1M,PT5M") as kit:
        deliver(kit.engine)
        kit.start("p", "K")
        for seconds, attempts in ((0, 1), (59, 1), (1, 2), (299, 2), (1, 3), (10**6, 3)):
            kit.clock.advance(timedelta(seconds=seconds))
            deliver(kit.engine)
            assert len(receiver.requests) == attempts
        [letter] = dead(kit)
        assert (letter.business_key, letter.attempts, letter.cause) == ("K", 3, "It answered 500.")
        receiver.status = 204
        assert send_again(kit.door, "mail", letter.number) == 1
        deliver(kit.engine)
        assert backlogs(kit.door) == [Backlog("mail", True, 0, 0)]
    assert [request.body for request in receiver.requests] == [receiver.requests[0].body] * 4


def test_gone_is_final_and_dead_letters_can_be_discarded(open_kit, receiver):
    receiver.status = 410
    with open_kit() as kit:
        deliver(kit.engine)
        kit.engine.execute_all([StartCase("p")] * 3)
        deliver(kit.engine)
        assert discard(kit.door, "mail", dead(kit)[0].number) == 1
        assert discard(kit.door, "mail") == 2
        with pytest.raises(NotFound):
            send_again(kit.door, "mail")
        with pytest.raises(Conflict):
            send_again(kit.door, "removed")


def test_retry_after_lengthens_a_wait(open_kit, receiver):
    receiver.status, receiver.headers = 429, {"retry-after": "600"}
    with open_kit() as kit:
        deliver(kit.engine)
        kit.start("p")
        for seconds, attempts in ((0, 1), (599, 1), (1, 2)):
            kit.clock.advance(timedelta(seconds=seconds))
            deliver(kit.engine)
            assert len(receiver.requests) == attempts


def test_a_redirect_is_not_followed(open_kit, receiver):
    receiver.status, receiver.headers = 307, {"location": f"{receiver.url}/elsewhere"}
    with open_kit(retry="R1/PT1S") as kit:
        deliver(kit.engine)
        kit.start("p")
        deliver(kit.engine)
        assert dead(kit)[0].cause == "It answered 307. Redirects are not followed."
    assert [request.path for request in receiver.requests] == ["/"]


def test_no_answer_is_a_failure(open_kit, receiver):
    receiver.answering.clear()
    with open_kit(retry="R1/PT1S", timeout="PT0.05S") as kit:
        deliver(kit.engine)
        kit.start("p")
        deliver(kit.engine)
        assert dead(kit)[0].cause == "No answer within 0.05 s."


@pytest.mark.parametrize(
    ("beginning", "causes"),
    [
        (b"HTTP/1.1 200 OK\r\nEndless: ", ["No answer within 0.5 s."]),
        (b"HTTP/1.1 200 OK\r\n\r\n", []),
    ],
    ids=["headers", "body"],
)
def test_a_dripping_receiver_is_cut_off_at_the_timeout(beginning, causes):
    with running(ScriptedService(trickle(beginning))) as dripping, ThreadPoolExecutor(1) as pool:
        webhook = Webhook(dripping.url, "HOOK_SECRET", STARTS, retry="R1/PT1S", timeout="PT0.5S")
        with Kit(PAYOUT, settings=Settings(webhooks={"mail": webhook})) as kit:
            deliver(kit.engine)
            kit.start("p")
            try:
                pool.submit(deliver, kit.engine).result(timeout=10)
            finally:
                dripping.closing.set()
            assert ([letter.cause for letter in dead(kit)], len(dripping.seen)) == (causes, 1)


def test_the_event_of_an_erased_case_is_not_sent(open_kit, receiver):
    receiver.status = 500
    with open_kit() as kit:
        deliver(kit.engine)
        kit.start("p")
        deliver(kit.engine)
        with kit.engine.database.write() as connection:
            connection.execute(sa.delete(history))
        kit.clock.advance(timedelta(hours=1))
        deliver(kit.engine)
        with kit.engine.reading() as reader:
            assert not deliveries.tally(reader.connection)
    assert len(receiver.requests) == 1


def test_another_node_takes_over_from_a_frozen_one_which_then_changes_nothing(open_kit, receiver):
    receiver.answering.clear()
    with open_kit(retry="R1/PT1S") as kit, ThreadPoolExecutor(1) as pool:
        deliver(kit.engine)
        kit.start("p")
        frozen = pool.submit(deliver, kit.engine)
        wait_until(lambda: receiver.requests)
        assert kit.engine.database.pool.pool.checkedout() == 1  # The writer's.
        deliver(kit.engine)
        assert len(receiver.requests) == 1
        kit.clock.advance(timedelta(minutes=2))
        waking, receiver.answering = receiver.answering, threading.Event()
        receiver.answering.set()
        deliver(kit.engine)
        receiver.status = 500
        waking.set()
        frozen.result()
        assert (len(receiver.requests), dead(kit)) == (2, [])


def test_an_idle_webhook_writes_nothing(open_kit):
    with open_kit() as kit, closing(WebhookSender(kit.engine, "mail")) as sender:
        kit.start("p")
        sender.round()
        with write_transactions(kit.engine) as writes:
            kit.clock.advance(timedelta(days=1))
            sender.round()
        assert not writes


def test_nodes_share_the_work_and_a_hanging_endpoint_holds_up_no_other(postgres_url, receiver):
    with web_receiver() as hanging:
        hanging.answering.clear()
        urls = {"hanging": hanging.url, "mail": receiver.url}
        settings = Settings(webhooks={n: Webhook(url, "HOOK_SECRET") for n, url in urls.items()})
        with (
            Kit(PAYOUT, database_url=postgres_url, settings=settings) as kit,
            Engine(Database(postgres_url), settings=settings, clock=kit.clock) as other,
            Background(kit.engine),
            Background(other),
        ):
            kit.engine.execute_all([StartCase("p")] * 150)
            kit.engine.wake()
            other.wake()
            wait_until(lambda: hanging.requests and len(receiver.requests) >= 300)
            assert len(hanging.requests) <= 8
            hanging.answering.set()
    ids = [request.json["id"] for request in receiver.requests]
    assert len(ids) == len(set(ids)) == 300


@pytest.mark.parametrize("value", ["", "whsec_c2hvcnQ=", "not base64!"])
def test_a_node_does_not_start_without_a_sound_secret(open_kit, monkeypatch, value):
    monkeypatch.setenv("HOOK_SECRET", value)
    with open_kit() as kit, pytest.raises(Invalid, match="HOOK_SECRET"):
        Background(kit.engine)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('types = ["step.completed"]', "No type of event matches"),
        ('retry = "often"', "often"),
        ('timeout = "PT0S"', "longer than zero"),
        ('secret = "x"', "unknown field"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, receiver, setting, cause):
    path = tmp_path / "amends.toml"
    path.write_text(f'[webhooks.mail]\nurl = "{receiver.url}"\nsecret_env = "S"\n{setting}')
    with pytest.raises(Invalid, match=cause):
        read_settings(path)
