"""Builds the image with buildah, and takes a claim through it. Run by `make check-container`."""

import os
import re
import signal
import subprocess
from decimal import Decimal
from pathlib import Path

import httpx
import pytest

from amends.client import Client
from tests.support.ports import free_port
from tests.support.postgres import temporary_postgres
from tests.support.receivers import web_receiver
from tests.support.waiting import wait_until

CHECKOUT = Path(__file__).parents[2]
CLAIM = "/opt/amends/lib/python3.11/site-packages/amends/samples/claim"


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=CHECKOUT)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


@pytest.fixture(scope="module")
def inside():
    """Gives the start of a command that runs in a container of the image."""
    base = ["--build-arg", f"BASE={os.environ['BASE']}"] if "BASE" in os.environ else []
    output_of("buildah", "build", *base, "--file", "deploy/Containerfile", "--tag", "amends", ".")
    container = output_of("buildah", "from", "--pull-never", "amends")

    def inside(**environment):
        variables = (f"--env={name}={value}" for name, value in environment.items())
        return "buildah", "run", "--network=host", *variables, container, "--"

    yield inside
    output_of("buildah", "rm", container)


def test_it_has_the_extras_and_no_root(inside):
    code = "import os, apprise, pika; from amends import Amends; print(os.getuid())"
    assert output_of(*inside(), "python", "-c", code) == "10001"


def test_the_claims_scenarios_pass(inside):
    assert "6 passed, 0 failed" in output_of(*inside(), "amends", "test", CLAIM)


def test_two_processes_pay_a_claim_and_send_its_trace(inside, tmp_path):
    port, log = free_port(), tmp_path / "log"
    url = f"http://127.0.0.1:{port}"
    with temporary_postgres() as postgres, web_receiver() as collector, log.open("w") as output:
        settings = {"AMENDS_DATABASE_URL": postgres.url("postgres")}
        amends = *inside(**settings, OTEL_EXPORTER_OTLP_ENDPOINT=collector.url), "amends"
        output_of(*amends, "deploy", f"{CLAIM}/claim.bpmn")
        token = output_of(*amends, "token", "create", "check", "--role", "admin")
        options = f"--port={port}", "--processes=2", "--handlers=amends.samples.claim.services"
        with subprocess.Popen([*amends, "serve", *options], stdout=output, stderr=output) as server:
            try:
                wait_until(lambda: url in log.read_text() or server.poll(), timeout=120)
                assert server.poll() is None, log.read_text()
                page = httpx.get(f"{url}/sign-in", headers={"Accept-Language": "de"}).text
                assert "Passwort" in page
                assets = re.findall(r'"(/static/vendor/.+?)"', page)
                assert {httpx.get(url + each).status_code for each in assets} == {200}
                with Client(url, token) as client:
                    pay_a_claim(client)
                wait_until(lambda: collector.requests, timeout=60)
            finally:
                server.send_signal(signal.SIGTERM)


def pay_a_claim(client):
    form = {"policyNumber": "P-1", "payee": "Ada Example", "estimate": 900}
    case_id = client.start_case("claim", "C-1", form).id
    client.send_message("report", "C-1", {"assessedDamage": 1000})
    [task] = wait_until(lambda: list(client.tasks()))
    client.complete_task(case_id, task.step, {"decision": "approve"})
    wait_until(lambda: client.case(case_id).state == "completed")
    paid = client.variables(case_id)
    assert (paid["amount"], paid["paymentReference"][:3]) == (Decimal(750), "PAY")
