"""Everything that needs a real RabbitMQ is in this file, so that it shares one."""

import json
import os
import secrets
import select
import socket
import socketserver
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import timedelta
from decimal import Decimal
from queue import SimpleQueue

import msgspec
import pika
import pytest

from amends.client.values import decode
from amends.engine.commands import StartCase
from amends.engine.engine import Engine
from amends.engine.errors import Invalid, Unavailable
from amends.engine.operations import broker_letters
from amends.engine.settings import Settings
from amends.engine.telemetry.metrics import Metrics
from amends.engine.views import health
from amends.engine.views.broker_letters import dead_letters, letter_body
from amends.models.db.database import Database
from tests.chaos import broker as chaos
from tests.chaos.customers import Plan
from tests.support.diagrams import boundary, end, error, line, model, receive, timer, user
from tests.support.programs import NO_RABBITMQ, find_rabbitmq
from tests.support.rabbitmq import PASSWORD_ENV, temporary_rabbitmq
from tests.support.services import Node, http, running
from tests.support.waiting import wait_until

DONE = {"outcome": "done", "response": {"id": "B-1"}}
MAPPED = {"inputs": {"amount": "${total}"}, "outputs": {"booking": "${response.id}"}}


@pytest.fixture(scope="module")
def rabbitmq():
    if find_rabbitmq() is None:
        pytest.skip(NO_RABBITMQ)
    with temporary_rabbitmq() as broker, pytest.MonkeyPatch.context() as patch:
        patch.setenv(PASSWORD_ENV, broker.password)
        yield broker


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


class Bank:
    """Plays the service, with queues that no other test has."""

    def __init__(self, rabbitmq, stack):
        self._stack, self.name = stack, secrets.token_hex(4)
        self.peer = {"url": rabbitmq.url, "password_env": PASSWORD_ENV}
        self.channel = stack.enter_context(rabbitmq.channel())
        self._confirms = SimpleQueue()
        self.channel.confirm_delivery(self._confirms.put)
        self.replies, self.dead = f"{self.name}.replies", f"{self.name}.dead"

    def declare(self, **arguments):
        dead = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": self.dead}
        self.channel.queue_declare(self.name, durable=True, arguments=dead | arguments)
        return self

    def settings(self, **more):
        service = self.peer | {"routing_key": self.name, "queue_prefix": self.name} | more
        return {"services": {"bank": service}}

    def node(self, *files, settings=None, is_ready=True, **keywords):
        node = Node(*files, settings=settings or self.settings(), **keywords)
        self._stack.enter_context(node)
        wait_until(lambda: not (is_ready and health.why_not_ready(node.engine)))
        return node

    def get(self, *, auto_ack=True):
        def got():
            method, properties, body = self.channel.basic_get(self.name, auto_ack)
            return method and (properties, body, method)

        return wait_until(got)

    def send(self, queue, body, **properties):
        content = body if isinstance(body, bytes) else json.dumps(body)
        self.channel.basic_publish("", queue, content, pika.BasicProperties(**properties))
        self._confirms.get(timeout=30)

    def reply(self, command, body=DONE):
        self.send(command.reply_to, body, correlation_id=command.correlation_id)

    def depth(self, queue=None):
        return self.channel.queue_declare(queue or self.name, passive=True).method.message_count


@pytest.fixture
def bank(rabbitmq, stack):
    return Bank(rabbitmq, stack)


class Relay(socketserver.ThreadingTCPServer):
    """Between a node and the broker, on loopback. It can drop what the broker says."""

    def __init__(self, port):
        relay = self

        class Line(socketserver.BaseRequestHandler):
            def handle(self):
                relay.lines.append(near := self.request)
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
                    while not relay.is_down:
                        source = select.select([near, far], [], [])[0][0]
                        if not (data := source.recv(1 << 16)):
                            return
                        if not (source is far and relay.is_deaf):
                            (far if source is near else near).sendall(data)

        super().__init__(("127.0.0.1", 0), Line)
        self.lines, self.is_deaf, self.is_down = [], False, False
        self.url = f"amqp://amends@127.0.0.1:{self.server_address[1]}"

    def cut(self):
        for each in self.lines:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.is_deaf = False


@pytest.fixture
def relay(rabbitmq, stack):
    relay = stack.enter_context(running(Relay(rabbitmq.port)))
    stack.callback(relay.cut)
    return relay


def pay(repeat="never", **keywords):
    return model(line(http("pay", repeat=repeat, **keywords)))


def letters(node, count):
    wait_until(lambda: len(dead_letters(node.door, 1).rows) == count)
    return dead_letters(node.door, 1).rows


def test_a_command_its_reply_and_its_undo(bank, database_url):
    undo = http("refund", "DELETE /payouts/${booking}", "safe")
    step = http("pay", "POST /claims/${claim}/payout", undo=undo, **MAPPED)
    node = bank.declare().node(model(line(step)), database_url=database_url)
    case = node.start("p", variables={"total": Decimal("1234567890123456789.10"), "claim": "a/b"})
    command, body, _ = bank.get()
    assert decode(body) == {"amount": Decimal("1234567890123456789.10")}
    assert (command.delivery_mode, command.reply_to) == (2, bank.replies)
    assert command.headers["Amends-Request"] == "POST /claims/a%2Fb/payout"
    assert command.headers["traceparent"].startswith("00-")
    assert command.message_id == command.headers["Idempotency-Key"]
    assert command.correlation_id.startswith(f"{command.message_id}.1:")
    # Once it is confirmed, it waits for a day with no heartbeat.
    wait_until(lambda: node.steps()[0].wake_at == node.clock.now() + timedelta(days=1))
    for reply in (DONE, DONE | {"response": {"id": "B-2"}}, {"outcome": "not-done"}):
        bank.reply(command, reply)
    node.reaches("completed")
    assert (node.first_case, node.variables["booking"]) == (case, "B-1")

    node.cancel("undo")
    undoing, _, _ = bank.get()
    assert undoing.headers["Amends-Undoes-Key"] == command.message_id
    assert undoing.headers["Amends-Request"] == "DELETE /payouts/B-1"
    bank.reply(undoing, b'\xef\xbb\xbf{"outcome": "done"}\r\n')
    node.reaches("compensated")
    assert (node.completed()["pay"], letters(node, 0)) == (1, [])


@pytest.mark.parametrize(
    "refusal", [{"outcome": "error", "code": "FULL"}, {"outcome": "not-done", "status": 409}]
)
def test_not_done_is_sent_again_under_its_key_and_an_error_takes_its_path(bank, refusal):
    step = http("pay", amends={"errorOn": "409=FULL"})
    paths = line(step), [boundary("no", "pay", error("FULL")), user("call"), end()]
    node = bank.declare().node(model(*paths), settings=bank.settings(queue_type="quorum"))
    node.start("p")
    first, _, _ = bank.get()
    bank.reply(first, {"outcome": "not-done", "status": 429, "message": "Busy"})
    assert node.failure()["cause"] == "Busy"
    node.skip_to(node.clock.now() + timedelta(minutes=1))
    second, _, _ = bank.get()
    assert (second.message_id, second.correlation_id != first.correlation_id) == (
        first.message_id,
        True,
    )
    bank.reply(second, refusal)
    wait_until(lambda: node.open() == ["call"])


@pytest.mark.parametrize(
    ("trouble", "outcome", "cause"),
    [
        ("no queue", "not-done", "has no queue for it"),
        ("full", "not-done", "A queue has refused it"),
        ("full behind an exchange", "unknown", "A queue has refused it"),
        ("exchange deleted", "not-done", "NOT_FOUND"),
    ],
)
def test_what_the_broker_does_not_take(bank, trouble, outcome, cause):
    more = {"exchange": bank.name} if "exchange" in trouble else {}
    if trouble != "no queue":
        bank.declare(**{"x-max-length": 0, "x-overflow": "reject-publish"})
    if more:
        bank.channel.exchange_declare(bank.name)
        bank.channel.queue_bind(bank.name, bank.name)
    node = bank.node(pay(), settings=bank.settings(**more))
    if trouble == "exchange deleted":
        bank.channel.exchange_delete(bank.name)
    node.start("p")
    failure = node.failure()
    assert (failure["outcome"], cause in failure["cause"]) == (outcome, True)


@pytest.mark.parametrize("how", ["cut", "silence"])
def test_after_a_lost_confirm_a_never_command_is_not_published_again(bank, relay, how):
    settings = bank.settings(url=relay.url, timeout="PT0.2S" if how == "silence" else "PT60S")
    node = bank.declare().node(pay(), settings=settings)
    relay.is_deaf = True
    node.start("p")
    command, _, _ = bank.get()
    if how == "cut":
        relay.cut()
    assert node.incident()["kind"] == "outcome_unknown"
    relay.cut()
    node.skip_to(node.clock.now() + timedelta(hours=1))
    bank.reply(command)
    node.reaches("completed")
    assert bank.depth() == 0


def test_an_outage_shows_and_uses_up_no_attempt(bank, relay):
    node = bank.declare().node(pay(), settings=bank.settings(url=relay.url))
    metrics = Metrics(node.engine)
    relay.is_down = True
    relay.cut()
    wait_until(lambda: "services.bank.commands" in (health.why_not_ready(node.engine) or ""))
    assert b'amends_broker_up{connection="services.bank.commands"} 0.0' in metrics.as_text()
    assert health.why_not_alive(node.engine) is None
    node.start("p")
    relay.is_down = False
    bank.reply(bank.get()[0])
    node.reaches("completed")
    assert node.entries("attempt_failed") == []
    assert b'connections_total{connection="services.bank.commands"} 2.0' in metrics.as_text()


def test_a_reply_that_was_not_committed_goes_to_the_next_node(bank, database_url, monkeypatch):
    tried = threading.Event()

    def unavailable(_command):
        tried.set()
        raise Unavailable

    with Node(pay(), settings=bank.declare().settings(), database_url=database_url) as first:
        first.start("p")
        command, _, _ = bank.get()
        monkeypatch.setattr(first.engine, "submit", unavailable)
        bank.reply(command)
        assert tried.wait(30)
    node = bank.node(database_url=database_url)
    wait_until(lambda: [case.state for case in node.cases()] == ["completed"])


def test_a_success_that_comes_after_the_case_has_moved_on_is_undone(bank):
    step = http("pay", undo=http("refund", "POST /refunds", "safe"))
    node = bank.declare().node(model(line(step), [boundary("late", "pay", timer("PT1M")), end()]))
    node.start("p")
    command, _, _ = bank.get()
    wait_until(lambda: node.steps()[0].wake_at == node.clock.now() + timedelta(days=1))
    node.skip_to(node.clock.now() + timedelta(minutes=2))
    bank.reply(command)
    assert bank.get()[0].headers["Amends-Undoes-Key"] == command.message_id


def test_forged_and_unreadable_replies_are_dead_letters(bank, database_url):
    settings = bank.settings(max_response_bytes=200)
    node = bank.declare().node(pay(), settings=settings, database_url=database_url)
    case, _ = node.start("p"), node.start("p")
    (command, _, _), (other, _, _) = sorted(
        (bank.get(), bank.get()), key=lambda got: case not in got[0].message_id
    )
    attempt, others_signature = (
        command.correlation_id.split(":")[0],
        other.correlation_id.split(":")[1],
    )
    for forged in (None, attempt, f"{attempt}:{others_signature}", b"\xff\0", "\0:ü"):
        bank.send(bank.replies, DONE, correlation_id=forged)
    assert {each.case_id for each in letters(node, 5)} == {None}
    assert (node.state, node.incidents()) == ("active", [])
    assert broker_letters.send_again(node.door) == broker_letters.SentAgain(0, 5)
    assert broker_letters.discard(node.door) == 5

    for body in (b"\xff\0<html>", b"\xff\0<html>", b"[" * 150, DONE | {"response": "x" * 200}):
        bank.reply(command, body)
    *_, large = kept = letters(node, 3)
    assert ({each.case_id for each in kept}, "larger than 200" in large.cause) == ({case}, True)
    assert "cannot be read" in node.incident()["cause"]
    assert letter_body(node.door, kept[0].number).content == b"\xff\0<html>"
    node.engine.settings = msgspec.convert(bank.settings(), Settings)
    assert broker_letters.send_again(node.door, large.number).taken == 1
    assert node.state == "completed"


@pytest.mark.parametrize(
    ("repeat", "kind"), [("never", "outcome_unknown"), ("safe", "job_refused")]
)
def test_a_dead_lettered_command_is_an_incident_whose_retry_sends_it_again(bank, repeat, kind):
    node = bank.declare().node(pay(repeat))
    node.start("p")
    first, _, method = bank.get(auto_ack=False)
    bank.channel.basic_reject(method.delivery_tag, requeue=False)
    assert "dead-lettered the command (rejected)" in node.incident()["cause"]
    assert node.incident()["kind"] == kind
    node.resolve("pay", "retry")
    node.engine.wake()
    second, _, _ = bank.get()
    assert second.message_id == first.message_id
    bank.reply(second)
    node.reaches("completed")


@pytest.mark.parametrize("queue_type", ["classic", "quorum"])
def test_an_inbox_feeds_two_nodes_once_each_and_in_order(bank, relay, postgres_url, queue_type):
    steps = [receive(f"wait{n}", "next", outputs={f"got{n}": "${n}"}) for n in range(40)]
    inbox = bank.peer | {"url": relay.url, "queue": bank.name, "queue_type": queue_type}
    settings = {"inboxes": {"orders": inbox}}
    node = bank.node(model(line(*steps)), settings=settings, database_url=postgres_url)
    bank.node(settings=settings, database_url=postgres_url)
    bodies = [{"start": "p", "key": "K"}]
    bodies += [{"message": "next", "key": "K", "variables": {"n": n}} for n in range(40)]
    for number, body in enumerate(bodies):
        if number == 20:
            relay.is_deaf = True  # So the next few are delivered, and come again after the cut.
        for _ in range(2):
            bank.send(bank.name, body, message_id=str(number))
        if number == 30:
            relay.cut()
    wait_until(lambda: [case.state for case in node.cases()] == ["completed"])
    assert [node.variables[f"got{n}"] for n in range(40)] == list(range(40))
    assert letters(node, 0) == []


def test_what_an_inbox_cannot_take_holds_up_nothing_and_can_be_sent_again(bank):
    inbox = bank.peer | {"queue": bank.name, "processes": ["p", "later"]}
    files = model(line(user("a"))), model(line(user("b")), key="secret")
    node = bank.node(files[0], settings={"inboxes": {"orders": inbox}})
    node.deploy(files[1])
    sent = [
        ({"start": "later"}, "1", "is not deployed"),
        ({"start": "secret"}, "2", "secret"),
        ({"start": "p"}, None, "no message_id"),
        ({"start": "p", "message": "m"}, "3", "either"),
        ({"start": "p", "varaibles": {}}, "4", "varaibles"),
        (b"", "5", "cannot be read"),
    ]
    for body, message_id, _ in (*sent, ({"start": "p"}, "6", "")):
        bank.send(bank.name, body, message_id=message_id)
    wait_until(lambda: node.open() == ["a"])
    for letter, (_, _, cause) in zip(letters(node, 6), sent, strict=True):
        assert cause in letter.cause
    node.deploy(model(line(user("c")), key="later"))
    assert broker_letters.send_again(node.door) == broker_letters.SentAgain(1, 5)
    assert node.open() == ["a", "c"]


def test_the_feed_goes_to_an_exchange_also_after_an_outage(bank, relay):
    webhook = bank.peer | {"url": relay.url, "exchange": bank.name}
    node = bank.node(model(line(user("a"))), settings={"webhooks": {"bus": webhook}})
    bank.declare().channel.queue_bind(bank.name, bank.name, "amends.case.*")
    relay.is_down = True
    relay.cut()
    wait_until(lambda: health.why_not_ready(node.engine))
    case = node.start("p")
    node.complete("a")
    relay.is_down = False
    for kind in ("amends.case.started", "amends.case.completed"):
        properties, body, _ = bank.get()
        event = json.loads(body)
        assert (event["type"], event["subject"]) == (kind, case)
        assert (properties.message_id, properties.delivery_mode) == (event["id"], 2)


def test_amqps_checks_the_certificate_and_no_password_is_logged(
    rabbitmq, bank, monkeypatch, caplog
):
    secure = bank.declare().settings(url=f"amqps://amends@127.0.0.1:{rabbitmq.tls_port}")
    node = bank.node(settings=secure, is_ready=False)
    wait_until(lambda: "CERTIFICATE_VERIFY_FAILED" in caplog.text)
    assert health.why_not_ready(node.engine)
    monkeypatch.setenv("SSL_CERT_FILE", str(rabbitmq.authority.file))
    node = bank.node(pay(), settings=secure)
    node.start("p")
    bank.reply(bank.get()[0])
    node.reaches("completed")

    monkeypatch.setenv(PASSWORD_ENV, "wr0ng")
    node = bank.node(settings=bank.settings(readiness=False))
    wait_until(lambda: "ACCESS_REFUSED" in caplog.text)
    assert "wr0ng" not in caplog.text
    assert health.why_not_ready(node.engine) is None
    monkeypatch.delenv(PASSWORD_ENV)
    with pytest.raises(Invalid, match=PASSWORD_ENV):
        bank.node()


@pytest.mark.parametrize(
    ("table", "stated", "cause"),
    [
        ("services", {"url": "amqp://a:s3cret@127.0.0.1"}, "without a password"),
        ("services", {"url": "amqp://a:s3cret/x"}, "url must be"),
        ("services", {"url": "amqp://a@127.0.0.1:s3cret"}, "url must be"),
        ("services", {"password_env": None}, "needs password_env"),
        ("services", {"token_env": "T"}, "token_env goes only with an http"),
        ("services", {"url": "http://127.0.0.1"}, "password_env goes only with an amqp"),
        ("webhooks", {}, "needs exchange"),
        ("inboxes", {"url": "http://127.0.0.1", "queue": "q"}, "url must be"),
    ],
)
def test_wrong_settings(table, stated, cause):
    peer = {"url": "amqp://a@127.0.0.1", "password_env": "P"} | stated
    with pytest.raises(msgspec.ValidationError, match=cause) as refusal:
        msgspec.convert({table: {"it": peer}}, Settings)
    assert "s3cret" not in str(refusal.value)


def test_one_command_starts_the_trip_sample(rabbitmq, tmp_path):
    options = "--broker", rabbitmq.url, "--data", tmp_path, "--port", "0"
    log = tmp_path / "log"
    with log.open("w") as output:
        sample = subprocess.Popen(
            [sys.executable, "-m", "amends.samples.trip_rabbitmq", *options],
            env=os.environ | {"TRIP_BROKER_PASSWORD": rabbitmq.password},
            cwd=tmp_path,
            stdout=output,
            stderr=output,
        )
    try:
        wait_until(lambda: "Amends is serving" in log.read_text(), timeout=120)
        wait_until(lambda: log.read_text().count("takes commands") == 2)
        with Engine(Database(f"sqlite:///{tmp_path / 'amends.db'}")) as engine:
            trip = StartCase(chaos.PROCESS, "T-1", Plan("T-1", "trip", "failed").variables())
            case = engine.execute(trip).case_id
            wait_until(chaos.Staff(engine).work, timeout=60)
            variables = engine.variables(case)
        assert (variables["refunded"], variables["hotelProblem"]) == (3 * 195, "Grand is full.")
    finally:
        sample.terminate()
        assert sample.wait(60) == 0, log.read_text()


def test_no_booking_is_made_twice_and_failed_trips_are_undone_though_the_broker_is_killed(
    rabbitmq, postgres_url, tmp_path
):
    with rabbitmq.channel() as channel:  # The sample's test has used the same queues.
        for name in chaos.CONSUMERS:
            for queue in (name, f"amends.{name}.replies"):
                channel.queue_delete(queue)
    findings, figures = chaos.run(rabbitmq, postgres_url, tmp_path, **chaos.SHORT)
    assert findings == []
    assert figures["RabbitMQ killed"] == 1

    # The checker can fail: trip-0 is booked twice, trip-2 is not undone, and trip-30 is lost.
    for statement in (
        "INSERT INTO bookings (trip, item) VALUES ('trip-0', 'Inn')",
        "INSERT INTO deliveries VALUES ('twice', 'twice.2:signature')",
    ):
        chaos.in_books(tmp_path, "hotel", statement)
    chaos.in_books(tmp_path, "airline", "UPDATE bookings SET refund = NULL WHERE trip = 'trip-2'")
    with Engine(Database(postgres_url)) as engine:
        findings = list(chaos.check(engine, tmp_path, chaos.plans_for(31), Counter()))
    about = {finding.split()[0] for finding in findings}
    assert about >= {"trip-0", "trip-2", "trip-30", "twice:"}
    assert ("trip-30 is lost." in findings, "trip-1" in about) == (True, False)
