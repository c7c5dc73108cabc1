"""What idle long polls cost other requests, and how soon a new job reaches a waiting worker."""

import argparse
import http.client
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import psycopg

from tests.support.diagrams import job, line, model
from tests.support.postgres import temporary_postgres
from tests.support.server import running_server

_SESSIONS = """
    SELECT count(*), count(*) FILTER (WHERE state <> 'idle') FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend'
    AND pid <> pg_backend_pid()
"""


class Caller(http.client.HTTPConnection):
    def __init__(self, server: Any) -> None:
        super().__init__("127.0.0.1", server.port)
        self.headers = {
            "Authorization": f"Bearer {server.token}",
            "Content-Type": "application/json",
        }

    def ask(self, path: str, body: object = None) -> None:
        content = None if body is None else json.dumps(body).encode()
        self.request("POST" if content else "GET", f"/api/v1{path}", content, self.headers)

    def call(self, path: str, body: object = None) -> Any:
        self.ask(path, body)
        response = self.getresponse()
        assert response.status < 300, response.read()
        return json.load(response)

    def hold(self, topic: str) -> http.client.HTTPResponse:
        self.ask("/jobs/claim", {"worker": "bench", "topics": [topic], "wait_seconds": 600})
        response = self.getresponse()
        assert response.read(1) == b" ", "The server did not hold the poll."
        return response


@contextmanager
def idle_polls(server: Any, count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for n in range(count):
            caller = stack.enter_context(closing(Caller(server)))
            stack.enter_context(caller.hold(f"idle-{n % 20}"))
        yield


def median_ms(request: Callable[[], object], times: int) -> float:
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        request()
        seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds)


def delivery_ms(server: Any, jobs: int) -> list[float]:
    """From sending the request that starts a case until the waiting worker has read its job."""
    found = []
    with closing(Caller(server)) as starter, closing(Caller(server)) as worker:
        for _ in range(jobs):
            poll = worker.hold("awaited_job")
            time.sleep(0.02)  # So that it is a waiting worker, not one that has only just asked.
            began = time.perf_counter()
            starter.ask("/cases", {"process": "awaited"})
            (claimed,) = json.load(poll)["jobs"]
            found.append(1000 * (time.perf_counter() - began))
            starter.getresponse().read()
            worker.call(f"/jobs/{claimed['id']}/complete", {"variables": {}})
    return found


def sessions(url: str) -> tuple[int, int]:
    """The database's connections: all of them, and those in a query or transaction."""
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(_SESSIONS).fetchall()[0]


def measure(polls: int, rounds: int) -> dict[str, float]:
    """Two servers, of which one holds the polls, take turns: the machine's drift hits both."""
    with ExitStack() as stack:
        postgres = stack.enter_context(temporary_postgres(fsync=True))
        urls = [stack.enter_context(postgres.database()) for _ in range(2)]
        requests, servers = [], []
        for url in urls:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            servers.append(server := stack.enter_context(running_server(url, folder)))
            keys = "awaited", "other"
            server.engine.deploy([model(line(job(f"{key}_job")), key=key) for key in keys])
            caller = stack.enter_context(closing(Caller(server)))
            case = caller.call("/cases", {"process": "other"})["id"]
            caller.close()  # It would sit idle for longer than the server keeps it.
            requests.append(
                {
                    "read": lambda caller=caller, case=case: caller.call(f"/cases/{case}"),
                    "write": lambda caller=caller: caller.call("/cases", {"process": "other"}),
                }
            )
        stack.enter_context(idle_polls(servers[1], polls))
        figures: dict[str, float] = {"polls": polls}
        for kind in ("read", "write"):
            turns = [[median_ms(each[kind], 20) for each in requests] for _ in range(rounds)]
            without, held = map(statistics.median, zip(*turns, strict=True))
            figures |= {
                f"{kind}_ms": without,
                f"{kind}_ms_with_polls": held,
                f"{kind}_slower_percent": 100 * (held / without - 1),
            }
        figures["connections"], figures["busy_connections"] = sessions(urls[0])
        figures["connections_with_polls"], figures["busy_connections_with_polls"] = sessions(
            urls[1]
        )
        delays = delivery_ms(servers[1], 10 * rounds)
        figures["delivery_ms_median"] = statistics.median(delays)
        figures["delivery_ms_p95"] = statistics.quantiles(delays, n=20)[-1]
        return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polls", type=int, default=200)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    measured = measure(options.polls, 6 if options.quick else 30)
    print(json.dumps({name: round(value, 1) for name, value in measured.items()}, indent=2))
