"""An installation with a running server, the ways into it, and a stopwatch."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from amends.client import Client
from amends.engine.deployment.files import File
from tests.support.admin import create_user
from tests.support.postgres import Postgres
from tests.support.server import AMENDS, Server, running_server

DATABASES = SQLITE, POSTGRESQL = "SQLite", "PostgreSQL"
PAGE, API, REST, CLIENT, COMMAND = "page", "/api/v1", "/engine-rest", "client", "command"
RUNS = 3
LEAD, _PASSWORD = "lead", "a long enough password"


class Site:
    def __init__(self, server: Server, folder: Path, postgres: Postgres, exits: ExitStack) -> None:
        self.server, self.folder, self.postgres = server, folder, postgres
        self.is_sqlite = server.database_url.startswith("sqlite")
        self.size = ""
        """What the next figures are measured on."""
        self.figures: list[tuple[str, str, str, str]] = []
        self.client = exits.enter_context(Client(server.url, server.token, timeout=600))
        self._http = exits.enter_context(httpx.Client(base_url=server.url, timeout=600))
        self._bearer = {"Authorization": f"Bearer {server.token}"}
        self._csrf_token = ""

    def sign_in(self) -> None:
        create_user(
            self.server.engine, LEAD, roles=["admin"], groups=["clerks"], password=_PASSWORD
        )
        self._csrf_token = field(self.page("/sign-in"), "csrf_token")
        home = self.submit("/sign-in", {"name": LEAD, "password": _PASSWORD})
        self._csrf_token = field(home, "csrf_token")

    def page(self, path: str) -> str:
        return self._send("GET", path).text

    def submit(self, path: str, form: dict[str, Any], files: Any = None) -> str:
        """Gives the page that it leads to."""
        form = form | {"csrf_token": self._csrf_token}
        return self._send("POST", path, data=form, files=files, follow_redirects=True).text

    def api(self, path: str, body: Any = None, **more: Any) -> Any:
        """A POST if anything is sent, and otherwise a GET."""
        return self._call(API + path, body, more)

    def rest(self, path: str, body: Any = None, **more: Any) -> Any:
        return self._call(REST + path, body, more)

    def metrics(self) -> str:
        return self._send("GET", "/metrics", headers=self._bearer).text

    def download(self, path: str) -> bytes:
        return self._send("GET", path, headers=self._bearer).content

    def do_jobs(self, *topics: str, result: Any = None, **claim: Any) -> int:
        """Until there are none. Gives how many there were."""
        claim |= {"worker": "w", "topics": topics, "limit": 100}
        done, jobs = 0, self.api("/jobs/claim", claim)["jobs"]
        while jobs:
            answer = {"type": "complete", "variables": result or {}}
            answers = [answer | {"job_id": job["id"]} for job in jobs]
            jobs = self.api("/jobs/answers", {"answers": answers, "claim": claim})["jobs"]
            jobs = jobs or self.api("/jobs/claim", claim | {"wait_seconds": 0.05})["jobs"]
            done += len(answers)
        return done

    def amends(self, *arguments: object, cwd: Path | None = None) -> str:
        done = subprocess.run(
            [*AMENDS, *map(str, arguments)],
            env=os.environ | {"AMENDS_DATABASE_URL": self.server.database_url},
            cwd=cwd,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout

    def saved(self, file: File) -> Path:
        path = self.folder / file.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        return path

    @contextmanager
    def timing(self, feature: str, interface: str) -> Iterator[None]:
        """One run, of what cannot be done twice."""
        began = time.perf_counter()
        yield
        self.note_seconds(feature, interface, time.perf_counter() - began)

    def median(self, feature: str, interface: str, succeeds: Callable[[], object]) -> None:
        seconds = []
        for _ in range(RUNS):
            began = time.perf_counter()
            assert succeeds(), f"{feature} ({interface}) has not done its job."
            seconds.append(time.perf_counter() - began)
        self.note_seconds(feature, interface, statistics.median(seconds))

    def shows(self, feature: str, path: str, text: str) -> None:
        self.median(feature, PAGE, lambda: text in self.page(path))

    def note_seconds(self, feature: str, interface: str, seconds: float) -> None:
        self.figures.append((feature, interface, self.size, f"{1000 * seconds:,.0f}"))

    def _call(self, path: str, body: Any, more: dict[str, Any]) -> Any:
        method = "GET" if body is None and not more else "POST"
        response = self._send(method, path, json=body, headers=self._bearer, **more)
        return response.json() if response.content else None

    def _send(self, method: str, path: str, **more: Any) -> httpx.Response:
        response = self._http.request(method, path, **more)
        assert response.is_success, f"{path}: {response.status_code} {response.text[-3000:]}"
        return response


@contextmanager
def new_site(database: str, postgres: Postgres) -> Iterator[Site]:
    with ExitStack() as exits:
        folder = Path(exits.enter_context(TemporaryDirectory()))
        if database == SQLITE:
            url = f"sqlite:///{folder / 'amends.db'}"
        else:
            url = exits.enter_context(postgres.shared_database())
        site = Site(exits.enter_context(running_server(url, folder)), folder, postgres, exits)
        site.sign_in()
        yield site


def field(page: str, name: str) -> str:
    """The value of a hidden input."""
    found = re.search(f'name="{name}" value="(.+?)"', page)
    assert found, f"The page has no field {name}."
    return found[1]


def upload(*files: File) -> list[tuple[str, tuple[str, bytes]]]:
    return [("files", (file.name, file.content)) for file in files]


def changed(file: File, old: str, new: str) -> File:
    assert old.encode() in file.content
    return File(file.name, file.content.replace(old.encode(), new.encode()))
