"""`amends serve` as a process of its own, for real clients to talk to."""

import os
import subprocess
import sys
from contextlib import contextmanager

from amends.engine.engine import Engine
from amends.migrations import prepare
from amends.models.cases import case_lists, history
from amends.models.db.database import Database
from amends.models.work import incidents
from tests.support.admin import create_token
from tests.support.ports import free_port
from tests.support.waiting import wait_until

AMENDS = (sys.executable, "-P", "-m", "amends.cli")


class Server:
    """`engine` is a second node on the same database, which does no work by itself."""

    def __init__(self, database_url, engine, log, options=()):
        self.engine, self.log, self.port = engine, log, free_port()
        self.token = create_token(engine, "tests", "admin")
        self.database_url, self.options = database_url, options

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self, environment=None):
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                [*AMENDS, "serve", "--port", str(self.port), *self.options],
                stdout=output,
                stderr=output,
                env=os.environ | {"AMENDS_DATABASE_URL": self.database_url} | (environment or {}),
            )
        wait_until(
            lambda: self.url in self.log.read_text() or self.process.poll() is not None, timeout=120
        )
        assert self.process.poll() is None, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def state(self, case_id):
        with self.engine.database.read() as connection:
            return case_lists.head(connection, case_id).state

    def happened(self, case_id, kind):
        """The elements of the history's entries of this kind, in order."""
        with self.engine.database.read() as connection:
            return [row.element for row in history.of_case(connection, case_id) if row.kind == kind]

    def incidents(self, case_id):
        with self.engine.database.read() as connection:
            return incidents.of_case(connection, case_id)


@contextmanager
def running_server(database_url, folder, *options):
    database = Database(database_url)
    prepare(database)
    with Engine(database) as engine:
        server = Server(database_url, engine, folder / "server.log", options)
        try:
            server.start()
            yield server
        finally:
            server.kill()
