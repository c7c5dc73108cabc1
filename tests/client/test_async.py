"""Async handlers, in a node and in a remote worker."""

import asyncio
import sys
import threading
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from amends.client import BusinessError, handler
from amends.client.shapes import NewCase
from amends.engine.background import Background
from tests.engine.rows import open_incidents
from tests.support.diagrams import job, line, model
from tests.support.waiting import wait_until


@pytest.fixture(params=["node", "worker"])
def serve(request, server, work):
    """Deploys a process of one step for each handler, and gives the processes' keys."""
    with ExitStack() as nodes:

        def serve(*functions, amends=None, **options):
            handlers = {f"{request.param}_{each.__name__}": each for each in functions}
            for key in handlers:
                step = job("do", "never", topic=key, amends=amends or {})
                server.engine.deploy([model(line(step), key=key)])
            if request.param == "node":
                nodes.enter_context(Background(server.engine, handlers, **options))
            else:
                work(handlers, **options)
            return list(handlers)

        yield serve


def start(client, process, count=1, **variables):
    started = client.start_cases([NewCase(process, variables=variables)] * count)
    return [each.result.id for each in started]


def completes(server, cases):
    wait_until(lambda: all(server.state(case) == "completed" for case in cases))


def test_many_wait_at_once_on_one_thread_beside_plain_handlers(server, client, serve):
    everyone, threads = asyncio.Barrier(200), set()

    async def meet(job):
        threads.add(threading.get_ident())
        await everyone.wait()

    def plain(job):
        assert threading.get_ident() not in threads

    meeting, other = serve(meet, plain, threads=1)
    cases = start(client, meeting, 199)
    wait_until(lambda: everyone.n_waiting == 199)
    completes(server, start(client, other))
    completes(server, cases + start(client, meeting))
    assert len(threads) == 1


def test_concurrency_holds(server, client, serve):
    running, most = set(), []

    @handler("any", concurrency=2)
    async def limited(job):
        running.add(job.id)
        await asyncio.sleep(0)
        most.append(len(running))
        running.remove(job.id)

    [process] = serve(limited)
    completes(server, start(client, process, 10))
    assert max(most) <= 2


def test_one_that_is_past_its_time_out_is_cancelled(server, client, serve):
    cancelled = threading.Event()

    async def hang(job):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    [process] = serve(hang, amends={"timeout": "PT1S"})
    [case] = start(client, process)
    [incident] = wait_until(lambda: open_incidents(server.engine, case))
    assert (incident.kind, "time-out" in incident.cause) == ("outcome_unknown", True)
    assert cancelled.wait(30)


@dataclass
class Wish:
    how: str


def test_each_failure_is_an_incident_and_none_ends_the_loop(server, client, serve):
    async def leave():
        sys.exit()

    async def fail(wish: Wish):
        match wish.how:
            case "exit":
                await asyncio.create_task(leave())
            case "cancel":
                raise asyncio.CancelledError
            case "slow":
                raise TimeoutError("The bank is slow.")
            case "decline":
                raise BusinessError("DECLINED")

    [process] = serve(fail)
    for how, kind, cause in [
        ("exit", "outcome_unknown", "SystemExit"),
        ("cancel", "outcome_unknown", "CancelledError"),
        ("slow", "outcome_unknown", "The bank is slow."),
        ("decline", "uncaught_error", "DECLINED"),
        (5, "job_refused", "Nothing was done: the variables do not fit Wish. how: "),
    ]:
        [case] = start(client, process, how=how)
        [incident] = wait_until(lambda case=case: open_incidents(server.engine, case))
        assert (incident.kind, cause in incident.cause) == (kind, True)
    completes(server, start(client, process, how="well"))


def test_they_can_run_on_the_applications_loop(server, client, serve):
    async def application():
        loop = asyncio.get_running_loop()

        async def at_home(job):
            assert asyncio.get_running_loop() is loop

        [process] = serve(at_home, loop=loop)
        await asyncio.to_thread(completes, server, start(client, process))

    asyncio.run(application())
