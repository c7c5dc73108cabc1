import asyncio
import inspect
import subprocess
import sys
import textwrap
from decimal import Decimal

import pytest

from amends import Amends, ApiError, AsyncAmends, Unreachable
from amends.client import AsyncClient, Client
from amends.client.calls import Calls
from amends.client.shapes import NewCase
from amends.migrations import UnfitDatabase
from tests.support.diagrams import job, line, receive, user
from tests.support.ports import free_port
from tests.support.receivers import web_receiver
from tests.support.waiting import wait_until


def run(code, *arguments):
    command = [sys.executable, "-P", "-c", textwrap.dedent(code), *arguments]
    return subprocess.check_output(command, text=True, timeout=120).split()


def test_the_four_have_the_same_calls():
    for name in (name for name in vars(Calls) if not name.startswith("_")):
        methods = [getattr(kind, name) for kind in (Client, Amends, AsyncClient, AsyncAmends)]
        assert len({str(inspect.signature(each)) for each in methods}) == 1
        is_async = [
            each.__code__.co_flags & inspect.CO_COROUTINE or inspect.isasyncgenfunction(each)
            for each in methods
        ]
        assert list(map(bool, is_async)) == [False, False, True, True]


def test_the_import_loads_nothing_heavy():
    code = """
        import sys
        from amends import Amends, Job, handler
        print(*{"flask", "httpx", "sqlalchemy"} & set(sys.modules))
    """
    assert run(code) == []


def test_handlers_run_in_the_background(database_url, deploy):
    handlers = {"bill": lambda job: {"billed": job.variables["total"]}}
    with Amends(database_url, handlers=handlers, name="shop") as amends:
        case = amends.start_case(deploy(line(job("bill")), to=amends), "1", {"total": 0.1}).id
        wait_until(lambda: amends.case(case).state == "completed")
        assert amends.variables(case)["billed"] == Decimal("0.1")
        assert list(amends.history(case))[-1].actor == "shop"
    with pytest.raises(RuntimeError, match="closed"):
        amends.case(case)


def test_the_async_twin_runs_handlers_on_the_callers_loop(url, deploy):
    key, loops = deploy(line(job("note"), user("check"))), []

    async def note(job):
        loops.append(asyncio.get_running_loop())

    async def main():
        async with AsyncAmends(url, handlers={"note": note}) as amends:
            await amends.start_cases(NewCase(key, str(n)) for n in range(3))
            await asyncio.to_thread(wait_until, lambda: len(loops) == 3)
            assert set(loops) == {asyncio.get_running_loop()}
            return [case.business_key async for case in amends.cases(key)]

    assert sorted(asyncio.run(main())) == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("call", "status", "cause"),
    [
        (lambda a: a.start_case("nowhere"), 404, "'nowhere' is not deployed"),
        (lambda a: a.start_case("any", 4711), 422, "business_key: Expected `str | null`"),
        (lambda a: a.case("../users"), 404, "nothing at"),
        (lambda a: list(a.cases(states=["odd"])), 422, "state"),
        (lambda a: a.deploy(), 422, "one or more files"),
    ],
)
def test_bad_input_is_refused_as_over_http(amends, call, status, cause):
    with pytest.raises(ApiError, match=cause) as refused:
        call(amends)
    assert refused.value.status == status


def test_bad_options_are_refused_at_once():
    with pytest.raises(ValueError, match="background=True"):
        Amends("sqlite:///x.db", handlers={"a": print}, background=False)
    with pytest.raises(TypeError, match="list of modules"):
        Amends("sqlite:///x.db", handlers="billing")
    with pytest.raises(ValueError, match="@handler"):
        Amends("sqlite:///x.db", handlers=["json"])


def test_a_database_that_is_away_is_asked_again_at_the_next_call():
    amends = Amends(f"postgresql://amends@127.0.0.1:{free_port()}/none", background=False)
    for _ in range(2):
        with pytest.raises(Unreachable) as failed:
            amends.start_case("any")
        assert not failed.value.may_have_arrived


def test_it_survives_a_fork(url, amends, deploy):
    code = """
        import os, sys, threading
        from amends import Amends

        url, key = sys.argv[1:]
        amends = Amends(url).start()
        amends.start_case(key, "before")
        for name in ("first", "second"):
            if (child := os.fork()) == 0:
                amends.start_case(key, name)
                print(any("scheduler" in each.name for each in threading.enumerate()), flush=True)
                sys.exit()
            print(os.waitpid(child, 0)[1], flush=True)
        amends.start_case(key, "after")
    """
    key = deploy(line(receive("wait")))
    assert run(code, url, key) == ["False", "0"] * 2
    assert [case.business_key for case in amends.cases(key)] == [
        "after",
        "second",
        "first",
        "before",
    ]


def test_a_role_that_would_meet_the_tables_of_amends_hears_the_cure(postgres):
    with postgres.database() as url, pytest.raises(UnfitDatabase, match="ALTER ROLE amends SET"):
        Amends(url).start()


def test_traces_go_where_the_environment_says(url, deploy, monkeypatch):
    process = deploy(line(user("a")))
    with web_receiver() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        with Amends(url, background=False) as amends:
            case = amends.start_case(process)
        assert case.id.encode() in collector.requests[0].body
