"""--processes"""

import os
import re
import signal
import socket
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.diagrams import job, line, model
from tests.support.waiting import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux shares the port.")
HANDLERS = """
import os, time
from amends.client import handler

with open("started", "a") as started:
    started.write(f"{os.getpid()}\\n")

@handler("slow", concurrency=1)
def slow(job):
    with open("working", "a") as working:
        working.write(f"{os.getpid()}\\n")
    while not os.path.exists("go"):
        time.sleep(0.01)
"""


@pytest.fixture(autouse=True)
def installation(folder, postgres_url, monkeypatch):
    Path("slow.py").write_text(HANDLERS)
    Path("amends.toml").write_text("public_metrics = true")
    for name in ("started", "working"):
        Path(name).touch()
    monkeypatch.setenv("AMENDS_DATABASE_URL", postgres_url)
    monkeypatch.setenv("AMENDS_SETTINGS", "amends.toml")


def pids(name):
    return [int(each) for each in Path(name).read_text().split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


def by_node(url, name, **labels):
    return {
        sample.labels.get("node_number"): sample.value
        for family in text_string_to_metric_families(httpx.get(f"{url}/metrics").text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    }


def test_nodes_share_a_port_are_replaced_and_all_drain(launch, deploy, amends):
    deploy(model(line(job("slow", repeat="never"))))
    server = launch("serve", "--processes", 2, "--port", 0, "--handlers", "slow")
    url, setup = server.url, server.wait_for(r"http://\S+/setup/\S+")
    assert "Address already in use" in amends("serve", "--port", urlsplit(url).port, exit_code=1)
    assert httpx.get(setup).status_code == 200
    first, second = pids("started")

    began = by_node(url, "process_start_time_seconds")
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: len(pids("started")) == 3)
    for key in "ab":
        amends("case", "start", "p", "--key", key)
    wait_until(lambda: set(pids("working")) == {second, pids("started")[2]})
    now = by_node(url, "process_start_time_seconds")
    assert sorted(now[node] > began[node] for node in "12") == [False, True]
    wait_until(lambda: min(by_node(url, "amends_commit_commands_count").values()) >= 1)
    assert by_node(url, "amends_database_up") == {None: 1}

    server.process.terminate()
    server.wait_for("(?s)Stopping.*Stopping")
    assert server.process.poll() is None
    Path("go").touch()
    assert server.process.wait(60) == 0
    assert Counter(case["state"] for case in amends("case", "list", "--json")) == {"completed": 2}
    assert len(re.findall("Amends is serving.*\nTopics: slow", server.log.read_text())) == 1
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(url).port))


def test_no_node_outlives_a_command_that_is_killed(launch, folder):
    Path("signal.py").write_text("raise SystemExit('A stray file stood in for a library.')")
    worker = launch("worker", "--processes", 2, "--handlers", "slow")
    worker.wait_for("Topics: slow")
    assert len(pids("started")) == 2
    worker.process.kill()
    wait_until(lambda: all(map(has_ended, pids("started"))))
    assert not list(folder.glob("amends-*"))


@pytest.mark.parametrize(
    ("module", "cause"), [("none", "'none' is neither installed nor in"), ("quits", "No API key")]
)
def test_a_node_that_cannot_start_ends_the_command(launch, module, cause):
    Path("quits.py").write_text("raise SystemExit('No API key')")
    worker = launch("worker", "--processes", 2, "--url", "http://127.0.0.1:1", "--handlers", module)
    assert worker.process.wait(60) == 1
    assert cause in worker.log.read_text()
    assert "Amends is working" not in worker.log.read_text()


@pytest.mark.parametrize("command", [("serve", "--port", 0), ("worker",)])
def test_sqlite_is_refused(amends, monkeypatch, command):
    monkeypatch.delenv("AMENDS_DATABASE_URL")
    assert "needs PostgreSQL" in amends(*command, "--processes", 2, exit_code=1)
    assert not Path("amends.db").exists()


def test_reload_is_refused(amends):
    assert "one process" in amends("serve", "--reload", "--processes", 2, exit_code=2)
