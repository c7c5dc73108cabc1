from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from amends.client import Client, Worker, lanes
from tests.support.server import running_server


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory):
    """Shared by a module's tests, so each uses a process and topics of its own."""
    with (
        postgres.shared_database() as url,
        running_server(url, tmp_path_factory.mktemp("node")) as server,
    ):
        yield server


@pytest.fixture
def client(server):
    with Client(server.url, server.token) as client:
        yield client


@pytest.fixture
def work(server, monkeypatch):
    """Starts a worker, which must have drained cleanly by the end of the test."""
    monkeypatch.setattr(lanes, "_POLL_SECONDS", 0.2)
    started = {}
    with ThreadPoolExecutor() as threads:

        def work(handlers, **options):
            new = Worker(server.url, handlers, server.token, **options)
            started[new] = threads.submit(new.run)

        yield work
        for each in started:
            each.stop()
        for ended in started.values():
            ended.result()


class LosingReplies(httpx.HTTPTransport):
    """Loses the first reply that holds each of these texts, after the server has acted."""

    def __init__(self, *texts, then=lambda: None):
        super().__init__()
        self.to_lose, self._then = list(texts), then

    def handle_request(self, request):
        response = super().handle_request(request)
        content = response.read().decode()
        if lost := next((text for text in self.to_lose if text in content), None):
            self.to_lose.remove(lost)
            self._then()
            raise httpx.ReadError("The connection broke.")
        return response


@pytest.fixture
def losing():
    return LosingReplies
