import signal
import socket
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from amends.engine.commands import SendMessage, StartCase
from amends.engine.engine import Engine
from amends.models.cases import whole_database
from amends.models.db.database import Database
from tests.support.diagrams import boundary, end, job, line, model, receive, timer
from tests.support.ports import free_port
from tests.support.waiting import wait_until

HANDLERS = """
import os, time
from amends.client import handler

@handler("note")
def note(job):
    with open("calls", "a") as calls:
        calls.write(f"{job.business_key}:{job.element}\\n")
    while job.element == "slow" and not os.path.exists("go"):
        time.sleep(0.01)
"""
KEYS = [f"k{number}" for number in range(20)]


def noted(element):
    return job(element, repeat="never", topic="note")


def calls():
    return Counter(Path("calls").read_text().split())


@pytest.fixture(autouse=True)
def handlers(folder):
    Path("notes.py").write_text(HANDLERS)
    Path("calls").touch()


@pytest.fixture
def engine(postgres_url, monkeypatch, amends):
    """Beside the server, and with no background work."""
    monkeypatch.setenv("AMENDS_DATABASE_URL", postgres_url)
    amends("db", "upgrade")
    with Engine(Database(postgres_url)) as engine:
        yield engine


def open_steps(engine):
    with engine.reading() as reader:
        return Counter(row.element for row in whole_database.open_steps(reader.connection))


def test_after_sigkill_every_case_goes_on_and_overdue_timers_fire_once(
    engine, deploy, launch, amends
):
    deploy(
        model(
            line(noted("order"), receive("hold", "go"), receive("wait", "report"), noted("pay")),
            [boundary("late", "wait", timer("PT3S"), interrupting=False), noted("chase"), end()],
        )
    )
    command = "serve", "--port", free_port(), "--handlers", "notes"
    server = launch(*command)
    url = server.url
    engine.execute_all([StartCase("p", key) for key in KEYS])
    wait_until(lambda: open_steps(engine) == {"hold": 20})

    engine.execute_all([SendMessage("go", key) for key in KEYS])
    server.process.kill()
    server.process.wait()
    due = datetime.now(UTC) + timedelta(seconds=3)
    with pytest.raises(OSError, match="refused"):  # No child lives on and holds the port.
        urlopen(f"{url}/healthz")
    wait_until(lambda: datetime.now(UTC) > due)
    assert open_steps(engine) == {"wait": 20}

    assert launch(*command).url == url
    wait_until(lambda: calls().total() == 40 and open_steps(engine) == {"wait": 20})
    engine.execute_all([SendMessage("report", key) for key in KEYS])
    wait_until(lambda: not open_steps(engine))
    assert calls() == {f"{key}:{step}": 1 for key in KEYS for step in ("order", "chase", "pay")}
    assert [case["state"] for case in amends("case", "list", "--json")] == ["completed"] * 20


def test_each_case_finishes_on_its_own_version(engine, deploy, launch, amends):
    worker = launch("worker", "--handlers", "notes")
    for key in ("old", "new"):
        deploy(model(line(receive("wait", "report"), noted(f"pay_{key}"))))
        amends("case", "start", "p", "--key", key)
    worker.wait_for("Topics: note")
    for key in ("old", "new"):
        amends("message", "send", "report", "--key", key)
    wait_until(lambda: not open_steps(engine))
    assert calls() == {"old:pay_old": 1, "new:pay_new": 1}
    cases = amends("case", "list", "--state", "completed", "--json")
    assert {case["business_key"]: case["version"] for case in cases} == {"old": 1, "new": 2}
    worker.process.terminate()
    assert worker.process.wait(60) == 0


def test_sigterm_lets_a_running_job_and_request_finish(deploy, launch, amends):
    deploy(model(line(noted("slow"), noted("next"))))
    amends("case", "start", "p", "--key", "k")
    server = launch("serve", "--port", 0, "--handlers", "notes")
    address = urlsplit(server.url)
    with urlopen(server.wait_for(r"http://\S+/setup/\S+")) as page:
        assert b"password" in page.read()
    assert "Address already in use" in amends("serve", "--port", address.port, exit_code=1)
    wait_until(calls)

    with closing(socket.create_connection((address.hostname, address.port), 60)) as client:
        client.sendall(
            b"POST /sign-in HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            b"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 6\r\n\r\n"
        )
        assert client.recv(100).startswith(b"HTTP/1.1 100")
        server.process.send_signal(signal.SIGTERM)
        server.wait_for("Stopping")
        client.sendall(b"name=a")
        assert client.recv(100).startswith(b"HTTP/1.1 400")  # It has no CSRF token.
    assert server.process.poll() is None
    Path("go").touch()
    assert server.process.wait(60) == 0
    assert amends("case", "list", "--json")[0]["at"] == ["next"]
    assert calls() == {"k:slow": 1}


@pytest.mark.parametrize(
    ("module", "source", "cause"),
    [
        ("absent", None, "'absent' is neither installed nor in"),
        ("notes.py", None, "takes a module's name"),
        ("bare", "x = 1", "has no handlers"),
        ("greedy", HANDLERS.replace("(job)", "(job, bank)"), "parameter 'bank' must be"),
        ("needy", "import no_such_library", "No module named 'no_such_library'"),
    ],
    ids=["missing", "a file", "no handlers", "signature", "missing library"],
)
def test_a_wrong_handlers_module(amends, module, source, cause):
    if source:
        Path(f"{module}.py").write_text(source)
    assert cause in amends("serve", "--handlers", module, exit_code=1)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://u:s3cret@127.0.0.1:{port}/db", "Connection refused"),
        ("postgresql://u@127.0.0.1:{port}/db?password=s3cret", "Connection refused"),
        ("postgresql://u:p@s3cret@127.0.0.1:{port}/db", "Percent-encode"),
        ("postgresql://u:s3cret/db", "must be postgresql://"),
        ("mysql://u:s3cret@127.0.0.1:{port}/db", "must be postgresql://"),
        ("host=127.0.0.1 password=s3cret", "must be postgresql://"),
        ("sqlite:///no/such/folder.db", "unable to open"),
        ("sqlite:///notes.py", "not a database"),
    ],
)
def test_a_wrong_database_is_named_without_its_password(amends, monkeypatch, url, cause):
    monkeypatch.setenv("AMENDS_DATABASE_URL", url.format(port=free_port()))
    output = amends("serve", "--port", 0, exit_code=1)
    assert cause in output
    assert "s3cret" not in output


def test_reload_picks_up_models_and_handlers_and_outlives_broken_ones(launch, amends):
    def run_case(key):
        amends("case", "start", "p", "--key", key)
        return wait_until(lambda: [call for call in calls() if call.startswith(key)])

    Path("p.bpmn").write_bytes(model(line(noted("first"))).content)
    server = launch("serve", "--reload", "--port", 0, "--handlers", "notes")
    url = server.url
    assert run_case("a") == ["a:first"]

    Path("p.bpmn").write_text("<half")
    server.wait_for("Nothing can be deployed")
    Path("p.bpmn").write_bytes(model(line(noted("second"))).content)
    server.wait_for("version 2 is deployed")
    assert run_case("b") == ["b:second"]

    Path("notes.py").write_text("def broken(")
    server.wait_for("starts again when")
    Path("notes.py").write_text(HANDLERS.replace("}:{", "}={"))
    assert run_case("c") == ["c=second"]
    server.wait_for(f"(?s)SyntaxError.*{url}")
    server.process.terminate()
    assert server.process.wait(60) == 0
