"""python -m benchmarks.neighbours [NAME]...

Each runs on a new `amends serve` node with default settings, on PostgreSQL.
"""

import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from amends.client import Client, Handler, Job, Worker
from amends.engine.commands import StartCase
from tests.support import diagrams as d
from tests.support.postgres import temporary_postgres
from tests.support.server import Server, running_server
from tests.support.waiting import wait_until

_HANDLERS = "--handlers", "benchmarks.neighbours.handlers"
_QUICK = d.model(d.line(d.job("work", topic="${topic}")), key="neighbour")
_INCIDENTS = "SELECT count(*) FROM incidents"


def ask(server: Server, query: str) -> Any:
    with server.engine.database.read() as connection:
        return connection.exec_driver_sql(query).scalar()


def seconds_until(condition: Callable[[], object]) -> float:
    began = time.perf_counter()
    wait_until(condition, timeout=300)
    return time.perf_counter() - began


def megabytes(server: Server, field: str) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


@contextmanager
def neighbours(client: Client) -> Iterator[list[float]]:
    """Starts one small case after another, and notes the milliseconds that each start takes."""
    taken, is_over = list[float](), threading.Event()

    def run() -> None:
        while not is_over.wait(0.005):
            began = time.perf_counter()
            client.start_case("neighbour", variables={"topic": "quick"})
            taken.append(1000 * (time.perf_counter() - began))

    (thread := threading.Thread(target=run)).start()
    try:
        yield taken
    finally:
        is_over.set()
        thread.join()


def spread(taken: list[float]) -> str:
    p99 = statistics.quantiles(taken, n=100, method="inclusive")[98]
    return f"other starts: median {statistics.median(taken):.0f} ms, p99 {p99:.0f} ms"


@contextmanager
def remote_worker(server: Server, handlers: dict[str, Handler]) -> Iterator[None]:
    worker = Worker(server.url, handlers, server.token)
    (thread := threading.Thread(target=worker.run)).start()
    try:
        yield
    finally:
        worker.stop()
        thread.join()


def nothing(_job: Job) -> None:
    pass


def crowd(server: Server, client: Client) -> Iterator[str]:
    server.engine.deploy([d.model(d.line(d.job("slow", loop=d.many(10_000))))])
    client.start_case("p")
    wait_until(lambda: ask(server, "SELECT count(*) FROM steps") > 9000, timeout=120)
    for topic in ("quick", "slow"):
        waits = []
        for _ in range(5):
            case = client.start_case("neighbour", variables={"topic": topic}).id
            query = f"SELECT count(*) FROM steps WHERE case_id = '{case}' AND worker IS NULL"
            waits.append(seconds_until(lambda query=query: not ask(server, query)))  # type: ignore[misc]
        yield f"beside 10,000 `slow` jobs, a `{topic}` job starts within {max(waits):.2f} s"


def _broadcast(server: Server, client: Client, listeners: int, kilobytes: int) -> Iterator[str]:
    hear = d.catch("hear", d.signal("go"), outputs={"copy": "${text}"})
    server.engine.deploy([d.model(d.line(hear, d.user("after")))])
    for _ in range(listeners // 1000):
        server.engine.execute_all([StartCase("p")] * 1000)
    before = megabytes(server, "VmRSS")
    with neighbours(client) as taken:
        client.send_signal("go", {"text": "x" * 1000 * kilobytes})
        seconds = seconds_until(
            lambda: not ask(server, "SELECT EXISTS (SELECT FROM subscriptions)")
        )
    yield (
        f"{kilobytes} KB to {listeners:,} listeners: {seconds:.1f} s, "
        f"{megabytes(server, 'VmHWM') - before:.0f} MB more, {spread(taken)}"
    )


def large_signal(server: Server, client: Client) -> Iterator[str]:
    yield from _broadcast(server, client, 1000, 200)


def wide_signal(server: Server, client: Client) -> Iterator[str]:
    yield from _broadcast(server, client, 100_000, 0)


def _runaway(server: Server, client: Client, begin: Callable[[], object]) -> str:
    with neighbours(client) as taken:
        began = time.perf_counter()
        begin()
        wait_until(lambda: ask(server, _INCIDENTS))
        seconds = time.perf_counter() - began
        time.sleep(3)  # Further incidents would show by now.
    cases = ask(server, "SELECT count(*) FROM cases WHERE process_key = 'p'")
    return f"{seconds:.1f} s, cases {cases:,}, incidents {ask(server, _INCIDENTS)}, {spread(taken)}"


def recursion(server: Server, client: Client) -> Iterator[str]:
    twice = [d.start(), d.parallel("split"), d.call("a", "p")], ["split", d.call("b", "p")]
    server.engine.deploy([d.model(*twice)])
    yield f"it calls itself twice: {_runaway(server, client, lambda: client.start_case('p'))}"


def _echo(server: Server, client: Client, times: int) -> Iterator[str]:
    throws = [d.throw(f"again{n}", d.signal("go")) for n in range(times)]
    server.engine.deploy([d.model([d.start("hear", d.signal("go")), *throws, d.end()])])
    stopped = _runaway(server, client, lambda: client.send_signal("go"))
    yield f"each case throws its own start signal {times} times: {stopped}"


def growing_chain(server: Server, client: Client) -> Iterator[str]:
    yield from _echo(server, client, 2)


def long_chain(server: Server, client: Client) -> Iterator[str]:
    yield from _echo(server, client, 1)


def replays(server: Server, client: Client) -> Iterator[str]:
    server.engine.deploy([d.model(d.line(d.job("each", loop=d.many("${items}", "item"))))])
    stored = "SELECT coalesce(sum(length(result)), 0) FROM replays"
    with remote_worker(server, {"each": nothing}):
        for count in (100, 1000):
            before, items = ask(server, stored), [f"{n:075}" for n in range(count)]
            case = client.start_case("p", variables={"items": items}).id
            seconds_until(lambda case=case: server.state(case) == "completed")  # type: ignore[misc]
            yield f"{count:,} items store {(ask(server, stored) - before) / 1e6:.2f} MB of replays"


def undo_in_a_row(server: Server, client: Client) -> Iterator[str]:
    book = d.job("quick", undo="unbook", loop=d.many(2000))
    server.engine.deploy([d.model(d.line(book))])
    case = client.start_case("p").id
    seconds_until(lambda: server.state(case) == "completed")
    with remote_worker(server, {"unbook": nothing}):
        client.undo(case, "Benchmark")
        seconds = seconds_until(lambda: server.state(case) == "compensated")
    yield f"2,000 undo jobs in a row over HTTP: {seconds / 2:.1f} ms each"


ALL = crowd, large_signal, wide_signal, recursion, growing_chain, long_chain, replays, undo_in_a_row


def main() -> None:
    with temporary_postgres(fsync=True) as postgres:
        for measure in (each for each in ALL if each.__name__ in sys.argv or len(sys.argv) == 1):
            with (
                postgres.database() as url,
                tempfile.TemporaryDirectory() as folder,
                running_server(url, Path(folder), *_HANDLERS) as server,
                Client(server.url, server.token, timeout=120) as client,
            ):
                server.engine.deploy([_QUICK])
                for line in measure(server, client):
                    print(f"{measure.__name__}: {line}", flush=True)


main()
