import asyncio
from contextlib import contextmanager

import psycopg
import pytest
import sqlalchemy as sa
from flask import Flask
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

from amends import Amends, ApiError, AsyncAmends, Person
from amends.client import Client
from amends.client.shapes import NewCase
from amends.models.cases import follow_ups
from tests.support.diagrams import catch, end, first_of, line, message, receive, user
from tests.support.waiting import wait_until


def keys(amends, process):
    return sorted(case.business_key for case in amends.cases(process))


def settled(application):
    with application.connect() as connection:
        wait_until(lambda: not connection.scalar(sa.text("SELECT count(*) FROM amends.follow_ups")))


def refused(amends, name):
    listed = amends.request("GET", "/messages", dict)["items"]
    return [each for each in listed if each["name"] == name]


@contextmanager
def scoped(engine):
    session = orm.scoped_session(orm.sessionmaker(engine))
    yield session
    session.remove()


@pytest.mark.parametrize("kind", ["session", "scoped", "connection", "psycopg", "pooled"])
def test_a_start_takes_effect_only_with_the_commit(kind, url, application, amends, deploy, request):
    if kind == "pooled":
        url = request.getfixturevalue("pooled_url")
        amends = Amends(url).start()
        request.addfinalizer(amends.close)
    process = deploy(line(receive("wait")), to=amends)
    connect = {
        "session": lambda: orm.Session(application),
        "scoped": lambda: scoped(application),
        "connection": application.connect,
    }.get(kind, lambda: psycopg.connect(url, cursor_factory=psycopg.RawCursor))
    with connect() as transaction:
        amends.start_case(process, "taken back", within=transaction)
        transaction.rollback()
        started = amends.start_case(process, "kept", {"total": 0.1}, within=transaction)
        assert keys(amends, process) == []
        transaction.commit()
    assert amends.case(started.id).business_key == "kept"
    assert keys(amends, process) == ["kept"]
    assert str(amends.variables(started.id)["total"]) == "0.1"


@pytest.mark.parametrize("kind", ["session", "connection", "psycopg"])
def test_an_async_transaction(kind, url, application, amends, deploy):
    process = deploy(line(receive("wait")))

    async def main():
        driver = "asyncpg" if kind == "session" else "psycopg"
        engine = create_async_engine(url.replace("://", f"+{driver}://"), poolclass=sa.NullPool)
        if kind == "psycopg":
            opened = await psycopg.AsyncConnection.connect(url)
        else:
            opened = AsyncSession(engine) if kind == "session" else engine.connect()
        async with AsyncAmends(url, background=False) as twin, opened as transaction:
            await twin.start_case(process, "taken back", within=transaction)
            await transaction.rollback()
            await twin.start_case(process, "kept", within=transaction)
            await transaction.commit()
            with pytest.raises(TypeError, match="needs AsyncAmends"):
                amends.start_case(process, within=transaction)

    asyncio.run(main())
    settled(application)
    assert keys(amends, process) == ["kept"]


def test_on_sqlite(tmp_path, deploy):
    url = f"sqlite:///{tmp_path / 'both.db'}"
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with Amends(url) as amends:
        process = deploy(line(receive("wait")), to=amends)
        with engine.connect() as connection:
            amends.start_case(process, "taken back", within=connection)
        with engine.begin() as connection:
            amends.start_case(process, "kept", within=connection)
        assert wait_until(lambda: keys(amends, process)) == ["kept"]
    late = Amends(url, background=False)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE orders AS SELECT 1")
        connection.exec_driver_sql("DELETE FROM orders")
        case = late.start_case(process, "its first call", within=connection)
    assert late.case(case.id).state == "active"
    late.close()


def test_the_commit_wakes_the_nodes(url, application, amends, deploy):
    process = deploy(line(user("a")))
    with psycopg.connect(url, autocommit=True) as listener:
        listener.execute('LISTEN "amends.amends"')
        with application.begin() as connection:
            amends.start_case(process, within=connection)
        [heard] = listener.notifies(timeout=30, stop_after=1)
    assert heard.payload == '{"agenda":true}'


def test_what_one_transaction_sends_arrives_in_order(application, amends, deploy):
    process = deploy(
        line(first_of("race"), catch("a", message("first")), receive("b", "second")),
        ["race", catch("wrong", message("second")), user("never"), end()],
    )
    with application.begin() as connection:
        results = amends.start_cases([NewCase(process, "1"), NewCase("absent")], within=connection)
        for name in ("first", "second"):
            assert amends.send_message(name, "1", within=connection).outcome == "pending"
    assert results[1].problem.status == 404
    settled(application)
    wait_until(lambda: amends.case(results[0].result.id).state == "completed")


def test_a_case_is_found_straight_after_the_commit_even_with_no_node(postgres_url, deploy):
    with Amends(postgres_url, background=False) as amends, psycopg.connect(postgres_url) as own:
        process = deploy(line(receive("wait")), to=amends)
        amends.mount_flask(app := Flask(__name__), "/a", sign_in=lambda _: Person("lee", ["lead"]))
        for finds in (
            lambda case: amends.case(case).state == "active",
            lambda case: amends.variables(case) == {},
            lambda case: list(amends.steps(case)),
            lambda case: list(amends.history(case)),
            lambda case: app.test_client().get(f"/a/cases/{case}").status_code == 200,
            lambda case: amends.cancel(case, "Ordered twice.") or True,
        ):
            case = amends.start_case(process, within=own).id
            with pytest.raises(ApiError, match="no case") as missing:
                amends.case(case)
            assert missing.value.code == "not-found"
            own.commit()
            assert finds(case)

        own.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        assert amends.start_case(process, "on a new connection", within=own).is_new


def test_none_overtakes_what_another_node_is_running(postgres_url, open_node, deploy):
    node, engine = open_node(postgres_url), sa.create_engine(postgres_url, poolclass=sa.NullPool)
    with Amends(postgres_url, background=False) as amends:
        process = deploy(line(receive("wait")), to=amends)
        with engine.begin() as connection:
            for key in "12":
                amends.start_case(process, key, within=connection)
        with node.database.write() as other_node:
            follow_ups.lock_ready(other_node, 1, [])
            node.settle()
            assert keys(amends, process) == []
        node.settle()
        assert keys(amends, process) == ["1", "2"]


def test_a_long_transaction_holds_up_nothing_and_a_late_refusal_is_listed(
    application, amends, deploy
):
    process = deploy(line(user("check"), receive("wait")))
    [task] = (other := amends.start_case(process, "other")).waits_at
    with application.begin() as slow:
        promised = amends.start_case(process, "1", {"from": "slow"}, within=slow)
        amends.complete_task(other.id, task.step, {"by": "slow"}, within=slow)
        with application.begin() as quick:
            amends.start_case(process, "1", within=quick)
            amends.complete_task(other.id, task.step, {"by": "quick"}, within=quick)
        wait_until(lambda: amends.variables(other.id) == {"by": "quick"})
    settled(application)
    completion, start = refused(amends, process)
    assert (completion["kind"], completion["refusal"]) == ("task", "This task is no longer open.")
    assert (start["kind"], start["key"], start["state"]) == ("start", "1", "refused")
    assert amends.request("GET", "/overview", dict)["refused_promises"] == 2
    amends.mount_flask(app := Flask(__name__), "/a", sign_in=lambda _: Person("lee", ["lead"]))
    assert "2 requests of applications were refused" in app.test_client().get("/a/overview").text
    page = app.test_client().get("/a/messages").text
    assert ("A start of" in page, page.count("Send again")) == (True, 1)

    def send_again(listed):
        return amends.request("POST", f"/messages/{listed['id']}/redirect", dict, {"key": "2"})

    with pytest.raises(ApiError, match="cannot be sent again"):
        send_again(completion)
    assert send_again(start) == {"outcome": "started", "case_id": promised.id}
    assert amends.variables(promised.id) == {"from": "slow"}
    assert refused(amends, process) == [completion]
    amends.request("POST", f"/messages/{completion['id']}/dismiss", object)
    assert amends.request("GET", "/overview", dict)["refused_promises"] == 0
    with pytest.raises(ApiError, match="no longer listed"):
        amends.request("POST", f"/messages/{completion['id']}/dismiss", object)


def test_what_can_be_refused_at_once_is_and_the_transaction_goes_on(application, amends, deploy):
    process, retired = deploy(line(user("check"))), deploy(line(user("check")))
    amends.request("POST", f"/processes/{retired}/retire", object)
    case = amends.start_case(process, "taken", {"n": 1}, request_id="first")
    step = case.waits_at[0].step
    with application.begin() as own:
        for cause, call in {
            "not deployed": lambda: amends.start_case("absent", within=own),
            "in version 9": lambda: amends.start_case(process, version=9, within=own),
            "is retired": lambda: amends.start_case(retired, within=own),
            "running case": lambda: amends.start_case(process, "taken", within=own),
            "variable's name": lambda: amends.start_case(process, None, {"": 1}, within=own),
            "Nothing waits": lambda: amends.send_message("unheard", within=own),
            "no step": lambda: amends.complete_task(case.id, 99, within=own),
            "has changed": lambda: amends.complete_task(case.id, step, seen={"n": 2}, within=own),
        }.items():
            with pytest.raises(ApiError, match=cause):
                call()
        again = amends.start_case(process, request_id="first", within=own)
        assert (again.id, again.is_new) == (case.id, False)
        amends.start_case(process, "new", within=own)
    settled(application)
    assert (keys(amends, process), refused(amends, process)) == (["new", "taken"], [])


def test_what_is_no_transaction_is_refused(url, application, amends, deploy):
    process = deploy(line(user("a")))
    with (
        psycopg.connect(url, autocommit=True) as plain,
        application.execution_options(isolation_level="AUTOCOMMIT").connect() as wrapped,
    ):
        for connection in (plain, wrapped):
            with pytest.raises(ValueError, match="no transaction to join"):
                amends.start_case(process, within=connection)
    with pytest.raises(TypeError, match="not Engine"):
        amends.start_case(process, within=application)
    with Client("http://127.0.0.1:9", "token") as client, pytest.raises(TypeError, match="HTTP"):
        client.start_case(process, within=object())
    assert keys(amends, process) == []


def test_a_completion_is_held_to_its_form_at_once(application, amends, deploy):
    form = '<camunda:formData><camunda:formField id="n" label="N" type="long"/></camunda:formData>'
    case = amends.start_case(deploy(line(user("check", extensions=form))))
    task = case.id, case.waits_at[0].step
    with application.begin() as own:
        for within in (None, own):
            with pytest.raises(ApiError) as refusal:
                amends.complete_task(*task, {"n": "many"}, within=within)
            assert refusal.value.code == "form-refused"
        amends.complete_task(*task, {"n": 3}, within=own)
    wait_until(lambda: amends.variables(case.id) == {"n": 3})
