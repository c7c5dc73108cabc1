"""What `within=` adds to the caller's transaction, and how soon it takes effect."""

import argparse
import statistics
import threading
import time
import timeit
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from amends import Amends
from benchmarks.contenders import MODELS
from tests.support.postgres import temporary_postgres

_ORDER = sa.text("INSERT INTO public.orders DEFAULT VALUES")


def measure(url: str, rounds: int) -> None:
    application, applied = sa.create_engine(url), threading.Event()
    with application.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE public.orders (number serial PRIMARY KEY)")
    spent: defaultdict[str, list[float]] = defaultdict(list)
    in_call: defaultdict[str, list[float]] = defaultdict(list)
    waited: defaultdict[str, list[float]] = defaultdict(list)

    def transaction(name: str, call: Callable[..., object] | None, *arguments: Any) -> Any:
        applied.clear()
        began = time.perf_counter()
        with Session(application) as session, session.begin():
            session.execute(_ORDER)
            called = time.perf_counter()
            result = call and call(*arguments, within=session)
            in_call[name].append(time.perf_counter() - called)
        spent[name].append((committed := time.perf_counter()) - began)
        if call:
            applied.wait()
            waited[name].append(time.perf_counter() - committed)
        time.sleep(0.01)  # So that the next one does not share the CPU with this one's node.
        return result

    def note(commit: Any) -> None:
        if commit.batch.cases or any(commit.batch.rows.values()):
            applied.set()

    with Amends(url) as amends:
        amends.deploy(MODELS / "human.bpmn")
        amends._node().engine.writer.watchers += (note,)
        large = {"letter": "Long. " * 17_000}
        for n in range(rounds):
            transaction("none", None)
            case = transaction("a start", amends.start_case, "human", str(n), {"amount": 800})
            transaction("a start with 100 KB", amends.start_case, "human", f"large {n}", large)
            transaction("a message", amends.send_message, "early", str(n), {"amount": 800})
            [task] = amends.steps(case.id)
            transaction("a completion", amends.complete_task, case.id, task.step, {"ok": True})
    application.dispose()
    alone = 1000 * statistics.median(spent["none"])
    print(f"The transaction by itself: {alone:.2f} ms")
    for name, waits in waited.items():
        added, effect = 1000 * statistics.median(spent[name]) - alone, statistics.median(waits)
        print(
            f"{name:20} adds {added:5.2f} ms, {1000 * statistics.median(in_call[name]):5.2f} of "
            f"them in the call, and takes effect after {1000 * effect:5.1f} ms"
        )


def measure_back_to_back(url: str, rounds: int) -> None:
    """The calls alone, in one transaction that is rolled back, with warm caches and no node."""
    application = sa.create_engine(url)
    with Amends(url, background=False) as amends, Session(application) as session:
        case = amends.start_case("human")
        calls: dict[str, tuple[Any, ...]] = {
            "a start": (amends.start_case, "human", "new"),
            "a message": (amends.send_message, "early", "new"),
            "a completion": (amends.complete_task, case.id, case.waits_at[0].step),
        }
        for name, (call, *arguments) in calls.items():
            once = partial(call, *arguments, {"amount": 800}, within=session)
            seconds = statistics.median(timeit.repeat(once, number=1, repeat=rounds))
            print(f"{name:20} takes {1000 * seconds:5.2f} ms back to back")
    application.dispose()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    rounds = parser.parse_args().rounds
    with temporary_postgres(fsync=True) as server, server.shared_database() as url:
        measure(url, rounds)
        measure_back_to_back(url, rounds)


if __name__ == "__main__":
    main()
