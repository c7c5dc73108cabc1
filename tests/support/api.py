"""An app with a few small models, and callers of its API."""

import itertools
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from flask import Flask

from amends.client.values import decode, encode
from amends.engine.clock import VirtualClock
from amends.engine.engine import Engine
from amends.migrations import prepare
from amends.models.cases import whole_database
from amends.models.db.database import Database
from amends.webapp import create_app
from tests.support.admin import create_token
from tests.support.diagrams import job, line, model, receive, user

MODELS = {
    "order": line(job("reserve"), job("pay", "never"), receive("wait", "shipped")),
    "refund": line(job("reserve"), receive("wait", "returned")),
    "review": line(user("check", candidateGroups="clerks")),
}
_numbers = itertools.count()


@dataclass
class Caller:
    app: Flask
    secret: str

    def send(self, method, path, body=None, *, key=None, **options):
        headers = {"Authorization": f"Bearer {self.secret}"}
        if key is not None:
            headers["Idempotency-Key"] = key
        if body is not None:
            content = body if isinstance(body, bytes) else encode(body)
            options |= {"data": content, "content_type": "application/json"}
        client = self.app.test_client()
        return client.open(f"/api/v1{path}", method=method, headers=headers, **options)

    def call(self, method, path, body=None, *, status=None, **options):
        """The answer's JSON, with exact numbers. Without a `status`, it must be a success."""
        with self.send(method, path, body, **options) as response:
            assert response.status_code in ([status] if status else [200, 201, 204]), response.text
            return decode(response.data) if response.data else None

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def start(self, process, key=None, **variables):
        body = {"process": process, "business_key": key, "variables": variables}
        return self.post("/cases", body)["id"]

    def claim(self, *topics, **more):
        return self.post("/jobs/claim", {"worker": "w", "topics": topics, **more})["jobs"]


@dataclass
class Site:
    engine: Engine
    clock: VirtualClock
    app: Flask

    def caller(self, role, name=None, **limits):
        name = name or f"{role}-{next(_numbers)}"
        return Caller(self.app, create_token(self.engine, name, role, **limits))

    def rows(self):
        with self.engine.reading() as reader:
            return whole_database.all_rows(reader.connection)


@contextmanager
def open_site(database_url):
    database, clock = Database(database_url), VirtualClock(datetime(2030, 3, 4, 9, tzinfo=UTC))
    prepare(database)
    with Engine(database, clock=clock) as engine:
        engine.deploy([model(path, key=key) for key, path in MODELS.items()])
        app = create_app(engine)
        app.testing = True
        yield Site(engine, clock, app)
        app.extensions["amends.polls"].close()
