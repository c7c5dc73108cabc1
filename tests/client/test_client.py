import asyncio
import secrets
import subprocess
import sys
from decimal import Decimal
from inspect import iscoroutine

import pytest

from amends import Amends, AsyncAmends
from amends.client import ApiError, AsyncClient, Client, Unreachable
from amends.client.shapes import NewCase
from tests.support.decisions import APPLICATION, LOAN
from tests.support.diagrams import catch, inline, line, model, receive, signal, user
from tests.support.ports import free_port
from tests.support.waiting import wait_until


class Awaited:
    """Makes the calls of an async client look like plain ones."""

    def __init__(self, client, runner):
        self._client, self._run = client, runner.run

    def __getattr__(self, name):
        async def call(*arguments, **options):
            result = getattr(self._client, name)(*arguments, **options)
            return await result if iscoroutine(result) else iter([each async for each in result])

        return lambda *arguments, **options: self._run(call(*arguments, **options))


@pytest.fixture(params=[Client, AsyncClient, Amends, AsyncAmends])
def any_client(request, server):
    kind = request.param
    is_remote = kind in (Client, AsyncClient)
    made = (
        kind(server.url, server.token) if is_remote else kind(server.database_url, background=False)
    )
    with asyncio.Runner() as runner:
        client = Awaited(made, runner) if kind in (AsyncClient, AsyncAmends) else made
        yield client
        client.close()


def test_a_case_from_start_to_undo(any_client, tmp_path):
    client, key = any_client, f"tour{secrets.token_hex(4)}"
    steps = (
        receive("wait", "go"),
        user("check"),
        inline("sum", "${absent}"),
        catch("c", signal("s")),
    )
    (path := tmp_path / "tour.bpmn").write_bytes(model(line(*steps), key=key).content)
    assert [(each.key, each.number) for each in client.deploy(path).processes] == [(key, 1)]
    case = client.start_case(key, "4711", {"price": 0.1}).id
    client.suspend(case, "Wait")
    assert [each.id for each in client.cases(key, states=["suspended"])] == [case]
    client.resume(case, "Go on")
    assert client.send_message("go", "4711").case_id == case

    [task] = client.tasks()
    client.claim_task(case, task.step)
    client.release_task(case, task.step)
    client.complete_task(case, task.step, {"ok": True})
    client.set_variables(case, {"ok": False}, "A slip")
    assert client.variables(case) == {"price": Decimal("0.1"), "ok": False}

    [incident] = client.incidents(case_id=case)
    client.resolve(incident, "skip", "Not needed")
    client.send_signal("s")
    wait_until(lambda: client.case(case).state == "completed")
    with pytest.raises(ApiError) as refused:
        client.cancel(case, "Too late")
    assert refused.value.status == 409
    assert client.undo_preview(case).is_possible
    client.undo(case, "Changed their mind")
    assert next(client.history(case)).kind == "case_compensated"
    assert wait_until(lambda: client.events().events)[0]["specversion"] == "1.0"


def test_many_cases_in_batches_and_pages(server, client):
    server.engine.deploy([model(line(receive("wait")), key="many")])
    results = client.start_cases(NewCase("many", str(n % 300)) for n in range(301))
    assert [each.problem.status for each in results if each.problem] == [409]
    assert {case.id for case in client.cases("many")} == {each.result.id for each in results[:300]}


def test_a_write_whose_reply_is_lost_takes_effect_once(server, losing):
    server.engine.deploy([model(line(receive("wait")), key="once")])
    transport = losing("waits_at")
    with Client(server.url, lambda: server.token, transport=transport) as client:
        case = client.start_case("once")
        assert ([each.id for each in client.cases("once")], transport.to_lose) == ([case.id], [])


def test_bad_input_is_named(client):
    with pytest.raises(ValueError, match="'x' holds nan"):
        client.start_case("any", variables={"x": float("nan")})
    with pytest.raises(ApiError) as refused:
        client.case("../users")
    assert refused.value.status == 404


def test_no_server():
    with (
        Client(f"http://127.0.0.1:{free_port()}", "token", retry_seconds=0) as client,
        pytest.raises(Unreachable) as failed,
    ):
        client.send_signal("s")
    assert not failed.value.may_have_arrived


def test_handlers_are_quick_to_import():
    code = "import sys, amends.client; print({'httpx', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "set()\n"


def test_a_decision(client):
    assert [each.key for each in client.deploy(LOAN[1]).decisions] == [
        "risk",
        "instalment",
        "offer",
    ]
    assert client.decide("instalment", APPLICATION).result == Decimal("304.22")
    with pytest.raises(ApiError, match="there is no variable 'creditScore'"):
        client.decide("risk", {"hasDefaulted": False}, version=1)
