"""Writes of the application and of Amends that commit together, also when a process is killed."""

import asyncio
import secrets
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine

from amends import Amends, AsyncAmends, BusinessError, Unreachable, handler
from amends.client import Worker
from amends.engine.background import Background
from amends.engine.clock import VirtualClock
from amends.engine.commands import ClaimJobs, Wanted
from amends.engine.testing import Kit
from amends.models.db import releases
from tests.support.diagrams import boundary, end, error, job, line, model, user
from tests.support.waiting import wait_until

NOTE = sa.text("INSERT INTO notes VALUES (:text)")


@pytest.fixture(scope="module")
def die():
    command = [sys.executable, "-P", Path(__file__).with_name("dying.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as parent:

        def die(*arguments):
            print(*arguments, file=parent.stdin, flush=True)
            assert int(parent.stdout.readline()) == -signal.SIGKILL

        yield die


def booking(begin, then=lambda job: None):
    @handler("book", transaction=begin)
    def book(transaction, job):
        transaction.execute(NOTE, {"text": job.business_key})
        return then(job) or {"booked_by": job.attempt}

    return {"book": book}


def ended(amends, process):
    cases = list(amends.cases(process))
    return all(case.state == "completed" for case in cases) and cases


def pass_time(node, clock, done):
    """Until leases have run out, and the waits between attempts are over."""

    def look():
        clock.advance(timedelta(seconds=5))
        node.wake()
        return done()

    return wait_until(look)


@pytest.fixture(scope="module")
def amends(url, application):
    """With no background work, so that each test says who does what."""
    with Amends(url, background=False) as amends:
        yield amends


def test_an_order_and_its_case_exist_together_or_not_at_all(
    url, amends, deploy, notes, open_node, die
):
    process = deploy(line(user("check")))
    for when in ("before", "after"):
        die(url, process, "start", when)
    open_node(url).settle()
    assert [case.business_key for case in amends.cases(process)] == notes() == ["after"]


@pytest.mark.parametrize(("when", "attempt"), [("before", 2), ("after", 1)])
def test_a_killed_handler_writes_once(
    when, attempt, url, application, amends, deploy, notes, open_node, die
):
    process, clock = deploy(line(job("book", "never"))), VirtualClock(running=True)
    die(url, process, "handle", when)
    assert notes() == [when] * (when == "after")
    clock.advance(timedelta(minutes=1))
    with Background(node := open_node(url, clock), booking(application.begin)):
        [case] = pass_time(node, clock, lambda: ended(amends, process))
    assert (notes(), amends.variables(case.id)) == ([when], {"booked_by": attempt})
    assert "incident_opened" not in {entry.kind for entry in amends.history(case.id)}


def test_of_two_attempts_at_once_one_commits(url, application, amends, deploy, notes, open_node):
    process = deploy(line(job("book", "never", amends={"timeout": "PT1M"})))
    clock, go_on, attempts = VirtualClock(running=True), threading.Event(), []

    def hang(job):
        attempts.append(job.attempt)
        assert go_on.wait(60)

    def second_waits():
        with application.connect() as connection:
            return connection.scalar(sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    amends.start_case(process, "1")
    with Background(node := open_node(url, clock), booking(application.begin, hang)):
        wait_until(lambda: attempts)
        pass_time(node, clock, second_waits)
        go_on.set()
        [case] = wait_until(lambda: ended(amends, process))
    assert (notes(), attempts, list(amends.incidents(process))) == (["1"], [1], [])
    assert list(amends.steps(case.id)) == []


def test_an_attempt_of_a_plain_worker_stays_in_doubt(url, amends, deploy, open_node):
    process, clock = deploy(line(job("mixed", "never"))), VirtualClock()
    node = open_node(url, clock)
    amends.start_case(process)
    for is_atomic, incidents in ((True, []), (False, ["outcome_unknown"])):
        clock.advance(timedelta(hours=1))
        assert node.execute(ClaimJobs([Wanted("mixed", is_atomic=is_atomic)], "worker"))
        clock.advance(timedelta(hours=1))
        node.settle()
        assert [each.kind for each in amends.incidents(process)] == incidents


def refuse(job):
    raise BusinessError("NO")


@pytest.mark.parametrize(
    ("begin", "then", "cause"),
    [
        ("begin", lambda job: 1 / 0, "ZeroDivisionError"),
        ("begin", lambda job: {"x": object()}, "not JSON"),
        ("connect", lambda job: None, "would never commit"),
        ("begin", refuse, None),
    ],
)
def test_whatever_is_no_success_is_rolled_back(
    begin, then, cause, url, application, amends, deploy, notes
):
    once = job("book", "never", amends={"retry": "R1/PT0S"})
    process = deploy(line(once), [boundary("no", "book", error("NO")), end()])
    with Amends(url, handlers=booking(getattr(application, begin), then)) as node:
        node.start_case(process, "1")
        if cause:
            [incident] = wait_until(lambda: list(amends.incidents(process)))
            assert (incident.kind, cause in incident.cause) == ("attempts_exhausted", True)
        else:
            wait_until(lambda: ended(amends, process))
    assert notes() == []


@dataclass
class Note:
    text: str


def test_an_async_handler_with_typed_input(url, amends, deploy, notes):
    process = deploy(line(job("note", "never")))
    engine = create_async_engine(url.replace("://", "+asyncpg://"))

    @handler("note", transaction=async_sessionmaker(engine).begin)
    async def note(session, note: Note) -> Note:
        await session.execute(NOTE, {"text": note.text})
        return Note("noted")

    async def main():
        async with AsyncAmends(url, handlers={"note": note}) as twin:
            await twin.start_case(process, None, {"text": "async"})
            await asyncio.to_thread(wait_until, lambda: ended(amends, process))
        await engine.dispose()

    asyncio.run(main())
    assert (notes(), amends.variables(next(amends.cases(process)).id)) == (
        ["async"],
        {"text": "noted"},
    )


def test_the_kit_gives_the_transaction_and_a_remote_worker_refuses(application, notes):
    handlers = booking(orm.sessionmaker(application).begin)
    with Kit() as kit:
        kit.deploy(model(line(job("book"))))
        kit.use(handlers)
        kit.start("p", "1")
    assert notes() == ["1"]
    with pytest.raises(ValueError, match="must run in a node"):
        Worker("http://127.0.0.1:9", handlers, "token")
    lacking = handler("a", transaction=application.begin)(lambda job: None)
    with pytest.raises(ValueError, match="first parameter"):
        Amends("sqlite:///x.db", handlers={"a": lacking})


def test_the_grants_that_the_guide_names_are_enough(url, application, amends, deploy, notes):
    process, role = deploy(line(job("book", "never"))), f"shop_{secrets.token_hex(4)}"
    with application.begin() as connection:
        connection.exec_driver_sql(
            f"CREATE ROLE {role} LOGIN PASSWORD 'shop'; GRANT INSERT ON notes TO {role};"
            f"GRANT USAGE ON SCHEMA amends TO {role};"
            f"GRANT USAGE ON amends.follow_ups_id_seq TO {role};"
            f"GRANT SELECT ON amends.oldest_release TO {role};"
            f"GRANT INSERT ON amends.follow_ups, amends.requests TO {role}"
        )
    own = sa.create_engine(
        application.url.set(username=role, password="shop"), poolclass=sa.NullPool
    )
    with Amends(url, handlers=booking(own.begin)) as node:
        with own.begin() as connection:
            node.start_case(process, "1", within=connection)
        wait_until(lambda: ended(amends, process))
    assert notes() == ["1"]


def test_no_open_transaction_holds_up_an_upgrade_and_then_nothing_is_written(
    url, application, amends, deploy, notes, open_node
):
    process, node = deploy(line(job("book", "never"))), open_node(url)
    case = amends.start_case(deploy(line(user("a"))))
    is_running, go_on, has_ended = (threading.Event() for _ in range(3))

    @contextmanager
    def begin():
        with ExitStack() as at_the_end:
            at_the_end.callback(has_ended.set)
            yield at_the_end.enter_context(application.begin())

    def hang(job):
        is_running.set()
        assert go_on.wait(60)

    def shut_out_older_than(revision):
        with node.database.write_to_any_schema() as upgrade:
            upgrade.exec_driver_sql("SET LOCAL lock_timeout = '20s'")
            releases.shut_out_older_than(upgrade, node.database.dialect, revision)
            upgrade.exec_driver_sql("LOCK TABLE cases, case_keys, processes, subscriptions")

    amends.start_case(process, "1")
    calls = [
        (amends.start_case, case_process := amends.case(case.id).process, "late"),
        (amends.send_message, "any", "late"),
        (amends.complete_task, case.id, case.waits_at[0].step),
    ]
    with Background(node, booking(begin, hang)), application.begin() as own:
        for call, *arguments in calls:
            call(*arguments, within=own)
        assert is_running.wait(60)
        shut_out_older_than("9999")
        go_on.set()
        for call, *arguments in calls:
            with pytest.raises(Unreachable, match="Replace this node"):
                call(*arguments, within=own)
        assert has_ended.wait(60)
        assert notes() == []
        shut_out_older_than(releases.THIS)
    node.settle()
    assert [each.state for each in amends.cases(case_process)] == ["active", "completed"]
    amends.cancel(next(amends.cases(process)).id, "The next test's handler must not get it.")
