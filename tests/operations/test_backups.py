"""The commands of docs/guides/data.md, with the real tools."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
from click.testing import CliRunner

from amends.cli.main import main
from amends.engine.feed.cursors import read_events
from amends.engine.operations import doctor, holds, signing_in
from amends.engine.testing import Kit
from amends.migrations import UnfitDatabase, prepare
from amends.models.cases import whole_database
from amends.models.db.database import Database
from tests.operations.busy import busy_model, start_busy
from tests.support.diagrams import job, line, model
from tests.support.programs import NO_SQLITE, find_postgres, find_sqlite


def rows_of(kit):
    with kit.engine.database.read() as connection:
        rows = whole_database.all_rows(connection)
    return {name: each for name, each in rows.items() if name != "installation"}


def fill(kit):
    kit.deploy(busy_model())
    start_busy(kit)
    kit.message("news", "nobody")
    signing_in.cookie_key(kit.engine)
    return read_events(kit.engine, "now").cursor


def go_on(kit, cursor):
    """Each of these takes a new id from a sequence."""
    assert doctor.examine(kit.door) == doctor.Report(1, [])
    kit.deploy(model(line(job("new")), key="other"))
    kit.message("news", "nobody else")
    assert kit.message("news", "K-1").outcome == "delivered"
    kit.resolve("pay", "done")
    kit.cancel("undo")
    kit.complete("unbook")
    assert kit.state == "compensated"
    assert read_events(kit.engine, cursor, 1000).events[-1].type == "amends.case.compensated"


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def test_a_backup_of_a_running_database_is_restored_and_goes_on(kit, tmp_path, request):
    cursor, url, backup = fill(kit), kit.engine.database.url, tmp_path / "backup"
    before = rows_of(kit)
    if url.get_backend_name() == "sqlite":
        run(find_sqlite() or pytest.skip(NO_SQLITE), url.database, f".backup {backup}")
        restored = f"sqlite:///{backup}"
    else:
        source = url.render_as_string(hide_password=False)
        run(find_postgres() / "pg_dump", "--format=custom", f"--file={backup}", source)
        database = request.getfixturevalue("postgres").database()
        restored = database.__enter__()
        request.addfinalizer(lambda: database.__exit__(None, None, None))
        run(
            find_postgres() / "pg_restore",
            "--single-transaction",
            "--no-owner",
            "-d",
            restored,
            backup,
        )
    sent_since = kit.take("each")
    with Kit(database_url=restored) as again:
        assert rows_of(again) == before
        assert doctor.examine(again.door).hold
        holds.release_all(again.door, "Nothing was done since.")
        assert again.take("each").idempotency_key == sent_since.idempotency_key
        again.complete("each")
        go_on(again, cursor)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "amends.db"


@pytest.fixture
def move(file):
    def move(target):
        runner = CliRunner(env={"AMENDS_DATABASE_URL": f"sqlite:///{file}"})
        return runner.invoke(main, ["db", "move", target], catch_exceptions=False)

    return move


def test_cases_move_to_postgresql_and_go_on_only_there(file, move, postgres_url):
    with Kit(database_url=f"sqlite:///{file}") as kit:
        cursor, before = fill(kit), rows_of(kit)
    assert "Cases: 1." in move(postgres_url).output
    with Kit(database_url=postgres_url) as kit:
        assert rows_of(kit) == before
        go_on(kit, cursor)
    with closing(Database(f"sqlite:///{file}")) as old:
        with pytest.raises(UnfitDatabase, match="has been moved"):
            prepare(old)
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("UPDATE amends_schema SET version_num = substr(version_num, 7)")
        prepare(old)


def test_a_move_that_is_refused_changes_nothing(file, move, postgres_url):
    with Kit(database_url=f"sqlite:///{file}") as kit:
        fill(kit)
        before = rows_of(kit)
        assert "Stop every node" in move(postgres_url).output
    with Kit(model(line(job("theirs"))), database_url=postgres_url):
        assert "already holds data" in move(postgres_url).output
    assert "postgresql://" in move(f"sqlite:///{file}.2").output
    with Kit(database_url=f"sqlite:///{file}") as kit:
        assert rows_of(kit) == before
