"""What only a real server shows."""

import http.client
import json
import os
import subprocess
import sys

import httpx
import pytest

from amends.engine.commands import ClaimJobs, CompleteJob, FailJob, Outcome, StartCase
from tests.support.api import MODELS
from tests.support.diagrams import job, line, model
from tests.support.server import running_server

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance,negative_data_rejection,unsupported_method,ignored_auth"
)


@pytest.fixture
def server(postgres_url, tmp_path):
    with running_server(postgres_url, tmp_path) as server:
        server.engine.deploy([model(path, key=key) for key, path in MODELS.items()])
        yield server


def held_poll(server, topic, worker):
    """Returns once the server has said that it holds the poll."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    body = json.dumps({"worker": worker, "topics": [topic], "wait_seconds": 600})
    headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
    connection.request("POST", "/api/v1/jobs/claim", body, headers)
    response = connection.getresponse()
    assert response.read(1) == b" "
    return connection, response


def test_no_job_is_claimed_for_a_worker_that_has_hung_up(server):
    server.engine.deploy([model(line(job("once", "never")))])
    for _ in range(5):
        gone, response = held_poll(server, "once", "gone")
        response.close()
        gone.close()
    alive, response = held_poll(server, "once", "alive")
    server.engine.execute(StartCase("p"))
    assert json.load(response)["jobs"][0]["attempt"] == 1
    alive.close()


def test_held_polls_return_at_shutdown(server):
    connection, response = held_poll(server, "none", "w")
    server.process.terminate()
    assert json.load(response) == {"jobs": []}
    assert server.process.wait(60) == 0
    connection.close()


def test_the_docs_page_needs_no_other_site(server, page):
    refused = []
    page.on("console", lambda message: message.type == "error" and refused.append(message.text))
    page.goto(f"{server.url}/api/v1/docs")
    page.get_by_placeholder("Filter by tag").fill("cases")
    page.get_by_text("Start a case.").click()
    page.get_by_text("business_key").first.wait_for()
    assert refused == []


def test_schemathesis_finds_no_fault(server, tmp_path):
    """AMENDS_FUZZ_EXAMPLES makes it search for longer."""
    engine, examples = server.engine, os.environ.get("AMENDS_FUZZ_EXAMPLES")
    cases = [engine.execute(StartCase(key, "k")).case_id for key in ("order", "refund", "review")]
    first, second = engine.execute(ClaimJobs(["reserve"], "w", 2))
    engine.execute(CompleteJob(first.id if first.process == "order" else second.id))
    (payment,) = engine.execute(ClaimJobs(["pay"], "w"))
    engine.execute(FailJob(payment.id, Outcome.UNKNOWN, "Lost"))
    headers = {"Authorization": f"Bearer {server.token}"}
    (task,) = httpx.get(f"{server.url}/api/v1/tasks", headers=headers).json()["items"]
    (incident,) = server.incidents(cases[0])
    # Real ids take it past the 404s. It must not revoke its own token, or hold a poll for long.
    (tmp_path / "schemathesis.toml").write_text(f"""
        [parameters]
        case_id = "{cases[0]}"
        job_id = "{payment.id}"
        key = "order"
        "path.name" = "someone"
        [[operations]]
        include-path = "/jobs/claim"
        parameters = {{ "body.wait_seconds" = 0.01 }}
        [[operations]]
        include-tag = "tasks"
        parameters = {{ case_id = "{task["case_id"]}", step = {task["step"]} }}
        [[operations]]
        include-tag = "erasure"
        parameters = {{ case_id = "{cases[1]}" }}
        [[operations]]
        include-tag = "incidents"
        parameters = {{ number = {incident.number} }}
    """)
    run = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run"),
            f"{server.url}/api/v1/openapi.json",
            *("--header", f"Authorization: Bearer {server.token}", "--checks", CHECKS),
            *("--seed", "1", "--max-examples", examples or "3", "--no-color"),
            *("--phases", "coverage,fuzzing" if examples else "fuzzing"),
            *("--suppress-health-check", "all", "--generation-database", "none"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr + server.log.read_text()
    assert httpx.get(f"{server.url}/api/v1/tasks", headers=headers).is_success
