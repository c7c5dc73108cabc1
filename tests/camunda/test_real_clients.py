"""Camunda's own clients, unmodified, against a running server on PostgreSQL."""

import json
import os
import subprocess
import warnings
from pathlib import Path

import httpx
import pytest

from amends.engine.deployment.files import File
from tests.support.server import running_server

with warnings.catch_warnings(action="ignore"):  # It uses pydantic's old validators.
    from camunda.client.engine_client import EngineClient
    from camunda.external_task.external_task_worker import ExternalTaskWorker

TOPICS = ["a", "b", "c", "d", "undo_c", "undo_b", "undo_a"]


@pytest.fixture
def server(postgres_url, shared, tmp_path):
    with running_server(postgres_url, tmp_path) as server:
        server.engine.deploy([File("saga.bpmn", (shared / "workloads/saga.bpmn").read_bytes())])
        yield server


def start_saga(server):
    config = {"auth_bearer": {"access_token": server.token}}
    client = EngineClient(f"{server.url}/engine-rest", config)
    return client.start_process("saga", {"amount": 800}, business_key="4711")["id"]


def check_saga(server, case):
    assert server.state(case) == "completed"
    completed = [each for each in server.happened(case, "step_completed") if each in TOPICS]
    assert completed == ["a", "b", "c", "undo_c", "undo_b", "undo_a"]
    assert server.happened(case, "attempt_failed") == ["b"]
    assert server.happened(case, "step_failed") == ["d"]


def test_the_python_client(server):
    base, case, seen = f"{server.url}/engine-rest", start_saga(server), {}
    config = {"auth_basic": {"username": "python", "password": server.token}}

    def act(task):
        topic = task.get_topic_name()
        seen[topic] = task.get_variables()
        if topic == "a":
            return task.complete({"order": {"n": [1]}, "price": 0.1, "nothing": None})
        if topic == "b":  # It fails once, and the second attempt is the last.
            failed = task.failure("Busy", "at 3", max_retries=1, retry_timeout=0)
            return failed if failed.retries else task.complete()
        if topic == "c":  # This client has no call for it, so its users send the request.
            url, auth = f"{base}/external-task/{task.get_task_id()}", ("", server.token)
            before = httpx.get(url, auth=auth).json()["lockExpirationTime"]
            body = {"workerId": task.get_worker_id(), "newDuration": 600_000}
            assert httpx.post(f"{url}/extendLock", json=body, auth=auth).status_code == 204
            assert httpx.get(url, auth=auth).json()["lockExpirationTime"] > before
        return task.bpmn_error("REFUSED", "No") if topic == "d" else task.complete()

    worker = ExternalTaskWorker("python", base, config)
    for _ in range(len(TOPICS) + 1):
        worker.fetch_and_execute(TOPICS, act)
    check_saga(server, case)
    assert seen["undo_a"] == {"amount": 800, "order": {"n": [1]}, "price": 0.1, "nothing": None}


def test_the_javascript_client(server, node):
    case = start_saga(server)
    worker = subprocess.run(
        [node, Path(__file__).with_name("saga_worker.mjs"), f"{server.url}/engine-rest"],
        env=os.environ | {"AMENDS_TOKEN": server.token},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert worker.returncode == 0, worker.stderr
    check_saga(server, case)
    assert json.loads(worker.stdout) == [86_400_000, {"n": [1]}, 2**40, 0.1]
    assert server.engine.variables(case)["extendedBy"] >= 550_000
