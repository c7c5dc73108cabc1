"""A database that is a copy, or has gone back in time, does not pay again."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from amends.cli.main import main
from amends.engine.background import Background
from amends.engine.commands import (
    ClaimJobs,
    CompleteJob,
    CompleteTask,
    SendMessage,
    SendSignal,
    StartCase,
    UndoCase,
)
from amends.engine.errors import NeedsConfirmation
from amends.engine.operations import holds, incidents
from amends.engine.runtime import attempts
from amends.engine.telemetry.metrics import Metrics
from amends.engine.views import holds as held
from amends.engine.writing import transaction
from amends.models.cases.holds import hold_all
from tests.cluster.payments import PAYMENT, Bank, start, wait_for_completion
from tests.engine.rows import open_incidents, open_steps
from tests.support import diagrams
from tests.support.admin import door
from tests.support.diagrams import end, job, line, message, model, signal, throw, timer, user
from tests.support.waiting import wait_until

TOPICS = ["pay", "bonus", "mail", "refund"]
MODELS = [
    model(line(job("pay", "never"), job("mail"), job("bonus", "never"))),
    model(line(user("approve"), job("pay", "never")), key="later"),
    model(line(job("mail", undo=job("refund", "never"))), key="ended"),
]


def work(node):
    """Does every job that is on offer, and gives their topics by case."""
    done = {}
    while jobs := node.execute(ClaimJobs(TOPICS, "bank", 100)):
        for each in jobs:
            done.setdefault(each.case_id, []).append(each.topic)
            node.execute(CompleteJob(each.id))
    return done


def stops(node, case):
    return [(row.element, row.kind) for row in open_incidents(node, case)]


def resolve(node, case, action):
    [row] = open_incidents(node, case)
    incidents.resolve(door(node), case, row.number, incidents.Resolution(action, "Checked."))


def cause_of(node):
    held.find(door(node), 1)
    return (restore := held.last_restore(door(node))) and restore.cause


def copy_file(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


@pytest.fixture
def copy_of(request, tmp_path):
    def copy(node):
        url = node.database.url
        if url.get_backend_name() == "sqlite":
            copy_file(url.database, tmp_path / "copy.db")
            return f"sqlite:///{tmp_path / 'copy.db'}"
        server = request.getfixturevalue("postgres")
        request.addfinalizer(lambda: server.execute("DROP DATABASE copy WITH (FORCE)"))
        server.execute("CREATE DATABASE copy")
        server.restore(server.dump(url.database), "copy")
        return server.url("copy")

    return copy


def test_a_copy_holds_each_never_job_of_the_cases_that_it_knew(open_node, database_url, copy_of):
    original = open_node(database_url)
    original.deploy(MODELS)
    ended = original.execute(StartCase("ended")).case_id
    work(original)
    paid, unpaid, later = start(original), start(original), original.execute(StartCase("later"))
    node = open_node(copy_of(original))
    assert (len(work(original)), cause_of(original)) == (2, None)

    new = start(node)
    node.execute(CompleteTask(later.case_id, later.waits_at[0].step))
    node.execute(UndoCase(ended))
    assert (work(node), cause_of(node)) == ({new: ["pay", "mail", "bonus"]}, "copy")
    assert [stops(node, case) for case in (paid, later.case_id, ended)] == [
        [("pay", "held")],
        [("pay", "held")],
        [("refund", "held")],
    ]
    assert b"\namends_cases_on_hold 4.0\n" in Metrics(node).as_text()

    with pytest.raises(NeedsConfirmation):
        incidents.set_retries(door(node), paid, open_steps(node, paid)[0].step, 3)
    resolve(node, paid, "done")
    resolve(node, unpaid, "retry")
    assert work(node) == {paid: ["mail"], unpaid: ["pay", "mail"]}
    assert stops(node, paid) == stops(node, unpaid) == [("bonus", "held")]
    resolve(node, paid, "done")
    assert holds.release(door(node), [unpaid, new], "Checked.")[0] is None
    assert work(node) == {unpaid: ["bonus"]}
    assert {each.case_id for each in held.find(door(node), 1).rows} == {later.case_id, ended}


def paying_on(trigger):
    return model([diagrams.start("on", trigger), job("pay", "never"), end()], key="payout")


def held_once_copied(original, open_copy, go_on=lambda node: None):
    """The original pays in a case that it starts after the backup. The copy must not."""
    node = open_copy()
    for each in (original, node):
        go_on(each)
        each.settle()
    assert (list(work(original).values()), work(node)) == ([["pay"]], {})
    [case] = held.find(door(node), 1).rows
    assert stops(node, case.case_id) == [("pay", "held")]
    return node


@pytest.mark.parametrize("event", [message, signal])
def test_a_case_that_a_held_case_starts_is_held(open_node, database_url, copy_of, event):
    original = open_node(database_url)
    original.deploy(
        [model(line(user("approve"), throw("go", event("go")))), paying_on(event("go"))]
    )
    case = original.execute(StartCase("p"))
    approve = CompleteTask(case.case_id, case.waits_at[0].step)
    node = held_once_copied(
        original, lambda: open_node(copy_of(original)), lambda each: each.execute(approve)
    )
    node.execute(SendSignal("go") if event is signal else SendMessage("go"))
    node.settle()
    assert list(work(node).values()) == [["pay"]]


@pytest.mark.parametrize("cause", ["timer", "signal", "message"])
def test_a_case_whose_start_was_due_before_the_restore_is_held(
    open_node, database_url, copy_of, cause
):
    original = open_node(database_url)
    if cause == "timer":
        original.deploy([paying_on(timer(date=datetime.now(UTC).isoformat()))])
    else:
        event = signal("go") if cause == "signal" else message("go")
        original.deploy([model(line(throw("go", event))), paying_on(event)])
        original.execute(StartCase("p"))
    held_once_copied(original, lambda: open_node(copy_of(original)))


def test_an_overdue_start_is_not_held_once_all_is_released(open_node, database_url, copy_of):
    original = open_node(database_url)
    original.deploy([paying_on(timer(date=datetime.now(UTC).isoformat()))])
    node = open_node(copy_of(original))
    holds.release_all(door(node), "Moved.")
    node.settle()
    assert list(work(node).values()) == [["pay"]]


def test_the_doctor_tells_and_one_command_releases_all(open_node, database_url, copy_of):
    original = open_node(database_url)
    original.deploy(MODELS)
    cases, url = [start(original) for _ in range(3)], copy_of(original)

    def amends(*arguments):
        return CliRunner(env={"AMENDS_DATABASE_URL": url}).invoke(main, arguments)

    said = amends("doctor")
    assert (said.exit_code, "restored from a backup" in said.output) == (1, True)
    node = open_node(url)
    node.settle()
    assert [stops(node, case) for case in cases] == [[("pay", "held")]] * 3
    assert all(case in amends("hold", "list", "--json").output for case in cases)
    assert "released: 3" in amends("hold", "release", "--all", "--reason", "Moved").output
    assert work(node) == {case: ["pay", "mail", "bonus"] for case in cases}
    assert amends("doctor").exit_code == 0


def test_a_file_is_held_once_an_old_copy_is_put_over_it_but_not_when_it_is_renamed(
    open_node, tmp_path
):
    path, backup, moved = (tmp_path / name for name in ("amends.db", "backup.db", "moved.db"))
    with open_node(f"sqlite:///{path}") as node:
        node.deploy([PAYMENT])
        case = start(node)
    path.rename(moved)
    shutil.copyfile(moved, backup)
    with open_node(f"sqlite:///{moved}") as node:
        assert work(node) == {case: ["pay"]}
    shutil.copyfile(backup, moved)
    node = open_node(f"sqlite:///{moved}")
    assert (work(node), cause_of(node)) == ({}, "lost_commits")


def paid_on(node):
    node.deploy([PAYMENT])
    return start(node)


def test_a_point_in_time_recovery_is_held_even_with_a_synchronous_standby(own_postgres, open_node):
    with own_postgres.standby():
        case = paid_on(open_node(own_postgres.url("postgres")))
        with own_postgres.recovered() as recovered:
            node = open_node(recovered.url("postgres"))
            assert (work(node), cause_of(node)) == ({}, "recovery")
            assert stops(node, case) == [("pay", "held")]


@pytest.mark.parametrize("is_synchronous", [True, False])
def test_only_a_standby_that_was_not_synchronous_is_held(own_postgres, open_node, is_synchronous):
    primary = own_postgres
    with primary.standby() as standby:
        if not is_synchronous:
            primary.configure(synchronous_standby_names="")
        primary.execute("CREATE ROLE plain LOGIN PASSWORD 'plain'")
        primary.execute("CREATE DATABASE own OWNER plain")
        url = f"postgresql://plain:plain@127.0.0.1:{primary.port},127.0.0.1:{standby.port}/own"
        case = paid_on(open_node(url))
        sent = primary.execute("SELECT pg_current_wal_lsn()")
        wait_until(lambda: standby.execute(f"SELECT pg_last_wal_receive_lsn() >= '{sent}'"))
        primary.crash()
        standby.promote()
        node = open_node(url)
        expected = ({case: ["pay"]}, None) if is_synchronous else ({}, "failover")
        assert (work(node), cause_of(node)) == expected


def test_a_running_node_notices_that_its_last_commit_is_gone(open_node, postgres_url, monkeypatch):
    """The rows go back inside the same tables, so nothing else can tell."""
    monkeypatch.setattr(transaction, "_TRUSTED_SECONDS", 3600)
    node, bank = open_node(postgres_url), Bank()
    case, tables = paid_on(node), ("cases", "steps", "history", "commit_marks")

    def for_each_table(statement):
        with node.database.write() as connection:
            for table in tables:
                connection.exec_driver_sql(statement.format(table))

    for_each_table("CREATE TABLE old_{0} AS SELECT * FROM {0}")
    assert work(node) == {case: ["pay"]}
    for_each_table("DELETE FROM {0}; INSERT INTO {0} SELECT * FROM old_{0}")
    assert (work(node), cause_of(node)) == ({}, "lost_commits")
    with Background(node, bank.handlers):
        wait_for_completion(node, new := start(node))
    assert (bank.paid, open_steps(node, case)[0].attempt) == ([new], 0)


def test_a_server_that_forbids_a_question_still_runs_cases(own_postgres, open_node):
    own_postgres.execute("CREATE ROLE plain LOGIN PASSWORD 'plain'")
    own_postgres.execute("CREATE SCHEMA amends AUTHORIZATION plain")
    own_postgres.execute("REVOKE ALL ON FUNCTION pg_control_system, pg_walfile_name FROM PUBLIC")
    node = open_node(f"postgresql://plain:plain@127.0.0.1:{own_postgres.port}/postgres")
    case = paid_on(node)
    assert work(node) == {case: ["pay"]}


def test_releasing_all_misses_no_job_that_another_node_is_holding_just_then(
    postgres, postgres_url, open_node, monkeypatch
):
    first = open_node(postgres_url)
    first.deploy(MODELS)
    case = first.execute(StartCase("p")).case_id
    with first.database.write() as connection:
        hold_all(connection, "copy", first.clock.now())
    node, other = open_node(postgres_url), open_node(postgres_url)
    hold, releases = attempts.hold, []
    waits = "SELECT count(*) FROM pg_locks WHERE NOT granted"

    def hold_during_a_release(*arguments):
        releases.append(pool.submit(holds.release_all, door(other), "A planned move."))
        wait_until(lambda: releases[0].done() or postgres.execute(waits))
        hold(*arguments)

    monkeypatch.setattr(attempts, "hold", hold_during_a_release)
    with ThreadPoolExecutor(1) as pool:
        node.settle()
    assert [each.result() for each in releases] == [1]
    assert stops(node, case) == []
