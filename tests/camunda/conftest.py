from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pytest

from amends.client.values import decode, encode
from amends.engine.clock import VirtualClock
from amends.engine.engine import Engine
from amends.migrations import prepare
from amends.models.db.database import Database
from amends.webapp import create_app
from tests.support.admin import create_token


@dataclass
class Rest:
    """Calls /engine-rest with one token, and checks each status."""

    engine: Engine
    app: Any
    token: str

    def with_token(self, role, **limits):
        token = create_token(self.engine, f"{role}{limits}", role, **limits)
        return Rest(self.engine, self.app, token)

    def call(self, method, path, body=None, status=200, **query):
        with self.app.test_client().open(
            f"/engine-rest{path}",
            method=method,
            data=None if body is None else encode(body),
            query_string=query,
            auth=("anyone", self.token),
        ) as response:
            assert response.status_code == status, response.text
            if status == 204:
                return None
            assert response.content_type == "application/json"
            return decode(response.data)

    def get(self, path, status=200, **query):
        return self.call("GET", path, None, status, **query)

    def post(self, path, status=200, **body):
        return self.call("POST", path, body, status)

    def deploy(self, *files):
        self.engine.deploy(files)

    def start(self, key="p", **body):
        return self.post(f"/process-definition/key/{key}/start", **body)["id"]

    def fetch(self, topic, status=200, worker="w", **options):
        topics = [{"topicName": topic, "lockDuration": 60_000, **options}]
        return self.post(
            "/external-task/fetchAndLock", status, workerId=worker, maxTasks=9, topics=topics
        )

    def answer(self, task, action, status=204, **body):
        return self.post(
            f"/external-task/{task['id']}/{action}", status, **{"workerId": "w"} | body
        )

    def wait(self, duration):
        self.engine.clock.advance(duration)
        self.engine.settle()


@pytest.fixture
def rest(database_url):
    database = Database(database_url)
    prepare(database)
    with Engine(database, clock=VirtualClock(datetime(2027, 3, 1, 9, tzinfo=UTC))) as engine:
        yield Rest(engine, create_app(engine), create_token(engine, "tests", "admin"))
