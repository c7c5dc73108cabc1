"""More rows must not take more statements."""

from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from amends.cli.main import main
from amends.engine.commands import StartCase
from amends.engine.testing import Kit
from amends.webapp import create_app
from tests.support import diagrams as d
from tests.support.admin import create_token

FEW, MANY = 20, 60


@pytest.fixture
def kit(database_url, monkeypatch):
    monkeypatch.setenv("AMENDS_DATABASE_URL", database_url)
    with Kit(database_url=database_url) as kit:
        yield kit


@pytest.fixture
def get(kit):
    client = create_app(kit.engine).test_client()
    headers = {"Authorization": f"Bearer {create_token(kit.engine, 't', 'admin')}"}
    return lambda path: client.get(path, headers=headers)


@contextmanager
def statements():
    sent = []

    def note(_connection, _cursor, statement, *_):
        sent.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        yield sent
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)


def assert_no_more_statements(prepare, read):
    """`read` is given what `prepare` has made, and gives how many rows it has found."""
    counts = []
    for size in (FEW, MANY):
        made = prepare(size)
        with statements() as sent:
            assert read(made) == size
        counts.append(len(sent))
    assert counts[1] <= counts[0]


@pytest.fixture
def cases(kit):
    """Makes a process named for their number, with that many cases. Gives their ids by key."""

    def start(size):
        kit.deploy(d.model(d.line(d.user("ask")), key=f"p{size}"))
        starts = [StartCase(f"p{size}", f"{size}-{n}", {"amount": n}) for n in range(size)]
        started = kit.engine.execute_all(starts)
        return {new.business_key: case.case_id for new, case in zip(starts, started, strict=True)}

    return start


def amends(*arguments, stdin=None):
    return CliRunner().invoke(main, arguments, stdin, catch_exceptions=False).stdout


def test_listing_cases_on_the_command_line(cases):
    def read(made):
        return amends("case", "list", "--process", f"p{len(made)}", "--limit", "99").count("ask")

    assert_no_more_statements(cases, read)


def test_cancelling_cases_by_their_keys(cases):
    def cancel(made):
        said = amends("case", "cancel-many", "-", "--reason", "Test", stdin="\n".join(made))
        return int(said.split()[0])

    assert_no_more_statements(cases, cancel)


def test_events_with_a_variable_that_they_did_not_write(cases, get):
    def prepare(size):
        cursor = get("/api/v1/events?after=now").json["cursor"]
        cases(size)
        return cursor

    def read(cursor):
        events = get(f"/api/v1/events?limit=1000&variable=amount&after={cursor}").json["events"]
        return len({event["data"]["variables"]["amount"] for event in events})

    assert_no_more_statements(prepare, read)


def test_the_variables_of_many_cases(cases, get):
    path = "/engine-rest/history/variable-instance?processInstanceIdIn="
    assert_no_more_statements(cases, lambda made: len(get(path + ",".join(made.values())).json))


def test_the_tree_of_a_case_with_many_instances(kit, get):
    def start(size):
        kit.deploy(d.model(d.line(d.user("each", loop=d.many(size)))))
        return kit.start("p")

    def read(case_id):
        tree = get(f"/engine-rest/process-instance/{case_id}/activity-instances").json
        return len(tree["childActivityInstances"])

    assert_no_more_statements(start, read)


def test_the_metrics_of_many_processes_and_topics(kit, get):
    def start(size):
        kit.deploy(*(d.model(d.line(d.job(f"topic{n}")), key=f"p{n}") for n in range(size)))
        kit.engine.execute_all([StartCase(f"p{n}") for n in range(size)])

    def read(_):
        text = get("/metrics").text
        [count] = {text.count(f"amends_{name}{{") for name in ("jobs_available", "incidents_open")}
        return count

    assert_no_more_statements(start, read)
