import json
import math
import os
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from copy import copy
from itertools import count

import httpx
import pytest
import sqlalchemy as sa

from amends import migrations
from amends.client import Client
from amends.engine.commands import StartCase
from amends.engine.errors import Unavailable
from amends.engine.runtime import formats
from amends.engine.views import health
from amends.migrations import upgrades
from amends.models.cases.cases import cases
from amends.models.db import releases
from amends.models.db.commit_marks import commit_marks
from amends.models.db.database import Database
from amends.models.db.dialects import InUse
from tests.cluster.dumps import load
from tests.cluster.make_fixture import FOLDER
from tests.support import next_release
from tests.support.diagrams import line, model, user
from tests.support.ports import free_port
from tests.support.server import AMENDS, running_server
from tests.support.waiting import wait_until

TWO_TASKS = model(line(user("first"), user("second")))
FIRST_RELEASE = FOLDER / "schema-0001-format-1.jsonl"


def saved_formats(engine):
    with engine.database.read() as connection:
        saved = connection.scalars(sa.select(cases.c.workflow))
        return Counter(json.loads(bytes(each))["format"] for each in saved)


def test_the_write_itself_stops_a_node_that_was_left_running(open_node, database_url, caplog):
    engine = open_node(database_url)
    engine.deploy([TWO_TASKS])
    engine.execute(StartCase("p"))
    engine.writer._memory.looked_at = math.inf  # So that only the write can notice.
    with engine.database.write() as connection:
        releases.shut_out_older_than(connection, engine.database.dialect, "9999")

    for _ in range(2):
        with pytest.raises(Unavailable, match="Replace this node"):
            engine.execute(StartCase("p"))
    for transaction in (engine.database.write, engine.database.batch):
        with pytest.raises(releases.Outdated), transaction():
            pass
    assert saved_formats(engine).total() == 1
    assert health.why_not_ready(engine) == releases.WHY_OUTDATED
    assert caplog.messages.count(releases.WHY_OUTDATED) == 1


def test_a_file_that_a_node_has_open_is_not_upgraded(tmp_path):
    url = f"sqlite:///{tmp_path / 'amends.db'}"
    with closing(Database(url)) as node, closing(Database(url)) as database:
        load(FIRST_RELEASE.read_text(), node)
        with pytest.raises(InUse):
            upgrades.upgrade(database)
        node.close()
        told = []
        upgrades.upgrade(database, told.append)
        migrations.prepare(database)
    assert told[0] == f"Migration 1 of {len(releases.REVISIONS) - 1}: to schema 0002."


def test_the_first_release_cannot_mark_a_commit_even_where_its_tables_stay(postgres_url):
    with closing(Database(postgres_url, "public")) as database:
        load(FIRST_RELEASE.read_text(), database)
        upgrades.upgrade(database)
        with pytest.raises(sa.exc.IntegrityError), database.write() as connection:
            connection.exec_driver_sql(
                "INSERT INTO commit_marks (node, revision, at) VALUES ('old', 1, now())"
            )


class Load:
    """Each request of a case goes to the next node, and is sent only once."""

    def __init__(self):
        self.clients, self.finished, self.over = [], [], threading.Event()
        self._turns = count()

    def run(self):
        while not self.over.is_set():
            case = self._client().start_case("p")
            for _ in range(2):
                [step] = self._client().steps(case.id)
                self._client().complete_task(case.id, step.step)
            self.finished.append(self._client().case(case.id).state)

    def _client(self):
        clients = self.clients
        return clients[next(self._turns) % len(clients)]


def test_two_releases_work_side_by_side_and_no_request_fails(postgres_url, tmp_path):
    new_release = {"PYTHONPATH": next_release.install(tmp_path)}
    environment = os.environ | new_release | {"AMENDS_DATABASE_URL": postgres_url}

    def upgrade(*options):
        command = [*AMENDS, "db", "upgrade", *options]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    with ExitStack() as stack:

        def client_of(server):
            return stack.enter_context(Client(server.url, old.token, retry_seconds=0))

        def send_to(*clients):
            """Returns once some cases have gone through these alone."""
            load.clients, enough = clients, len(load.finished) + 12
            wait_until(lambda: check_callers() or len(load.finished) >= enough, timeout=60)

        def check_callers():
            for caller in callers:
                if caller.done():
                    caller.result()

        old = stack.enter_context(running_server(postgres_url, tmp_path))
        old.engine.deploy([TWO_TASKS])
        load, pool = Load(), stack.enter_context(ThreadPoolExecutor(3))
        load.clients = [to_old := client_of(old)]
        callers = [pool.submit(load.run) for _ in range(3)]
        stack.callback(load.over.set)
        send_to(to_old)

        assert "upgrade --finish" in upgrade().stdout
        send_to(to_old)
        migrations.prepare(old.engine.database)  # The old release can still start.
        new = copy(old)
        new.port, new.log = free_port(), tmp_path / "new.log"
        new.start(new_release)
        stack.callback(new.kill)
        send_to(to_old, to_new := client_of(new))
        assert "A node of an older release was at work" in upgrade("--finish").stderr
        send_to(to_new)
        assert set(saved_formats(old.engine)) == {formats.NEWEST}

        old.process.send_signal(signal.SIGSTOP)  # And as if that had been an hour ago.
        with old.engine.database.write() as connection:
            long_ago = commit_marks.c.at - sa.text("interval '1 hour'")
            is_old = commit_marks.c.release == releases.THIS
            connection.execute(commit_marks.update().where(is_old).values(at=long_ago))
        assert upgrade("--finish").returncode == 0
        old.process.send_signal(signal.SIGCONT)
        wait_until(lambda: next_release.FORMAT in saved_formats(old.engine))
        send_to(to_new)
        load.over.set()
        assert [caller.result() for caller in callers] == [None] * 3
        assert set(load.finished) == {"completed"}

        readiness = httpx.get(f"{old.url}/readyz")
        assert (readiness.status_code, readiness.text.strip()) == (503, releases.WHY_OUTDATED)
        with pytest.raises(migrations.UnfitDatabase, match="newer release"):
            migrations.prepare(old.engine.database)
