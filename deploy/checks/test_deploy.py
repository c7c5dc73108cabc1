"""Checks the files in deploy/ with the real programs, which must be on the PATH."""

import json
import re
import ssl
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa

from amends.models.people.sign_in_attempts import sign_in_attempts
from tests.support.admin import create_user
from tests.support.ports import free_port
from tests.support.server import running_server
from tests.support.waiting import wait_until

DEPLOY = Path(__file__).parents[1]
PASSWORD = "a long and harmless phrase"


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_the_alert_rules():
    run("promtool", "check", "rules", DEPLOY / "alerts.yml")
    run("promtool", "test", "rules", DEPLOY / "checks" / "alerts_test.yml")


def test_the_unit(tmp_path):
    text = (DEPLOY / "amends.service").read_text()
    (unit := tmp_path / "amends.service").write_text(
        text.replace("/opt/amends/bin/amends", sys.executable)
    )
    assert "amends.service" not in run("systemd-analyze", "verify", unit).stderr


@pytest.fixture
def server(tmp_path, monkeypatch):
    (settings := tmp_path / "amends.toml").write_text("proxies = 1\npublic_metrics = true")
    monkeypatch.setenv("AMENDS_SETTINGS", str(settings))
    monkeypatch.setenv("AMENDS_LOG", "json")
    with running_server(f"sqlite:///{tmp_path / 'amends.db'}", tmp_path) as server:
        yield server


@pytest.fixture
def visitor(server, tmp_path):
    """It comes from 127.0.0.2, through nginx."""
    port, certificate = free_port(), tmp_path / "certificate.pem"
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=amends"),
        *("-addext", "subjectAltName=IP:127.0.0.1"),
        *("-keyout", tmp_path / "key.pem", "-out", certificate),
    )
    site = (
        (DEPLOY / "nginx.conf")
        .read_text()
        .replace(":8000", f":{server.port}")
        .replace("listen 443", f"listen 127.0.0.1:{port}")
        .replace("/etc/amends/tls", str(tmp_path))
    )
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {folders}\n{site} }}"
    )
    trust = ssl.create_default_context(cafile=certificate)
    transport = httpx.HTTPTransport(verify=trust, local_address="127.0.0.2")
    with (
        subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx,
        httpx.Client(base_url=f"https://127.0.0.1:{port}", transport=transport) as client,
    ):
        try:
            wait_until((tmp_path / "nginx.pid").exists)
            yield client
        finally:
            nginx.terminate()


def test_signing_in_through_nginx(server, visitor):
    def sign_in(password):
        token = re.search(r'name="csrf_token" value="(.+?)"', visitor.get("/sign-in").text)[1]
        form = {"csrf_token": token, "name": "lead", "password": password}
        headers = {"Referer": f"{visitor.base_url}/sign-in", "X-Forwarded-For": "203.0.113.9"}
        return visitor.post("/sign-in", data=form, headers=headers)

    create_user(server.engine, "lead", roles=["lead"], password=PASSWORD)
    sign_in("wrong")
    with server.engine.database.read() as connection:
        assert connection.scalars(sa.select(sign_in_attempts.c.address)).all() == ["127.0.0.2"]
    assert "Secure" in sign_in(PASSWORD).headers["Set-Cookie"]
    assert visitor.get("/cases").status_code == 200
    assert [visitor.get(path).status_code for path in ("/readyz", "/metrics")] == [200, 404]
    large = visitor.post(
        "/api/v1/cases",
        json={"process": "none", "variables": {"text": "x" * 3_000_000}},
        headers={"Authorization": f"Bearer {server.token}"},
    )
    assert "not deployed" in large.json()["detail"]


def test_the_metrics_and_the_log_of_a_real_server(server):
    text = httpx.get(f"{server.url}/metrics").text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    server.process.terminate()
    assert server.process.wait() == 0
    assert json.loads(server.log.read_text().splitlines()[-1])["message"].startswith("Stopping")
