import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pytest
import sqlalchemy as sa
from cloudevents.core.formats.json import JSONFormat

from amends.client.values import encode
from amends.engine.commands import SetVariables, StartCase, SuspendCase
from amends.engine.engine import Engine
from amends.engine.errors import Conflict, Invalid
from amends.engine.feed import Disclosure, event_type, read_events
from amends.engine.runtime.effects import Happened
from amends.engine.testing.kit import Kit
from amends.models.cases.history import history
from amends.models.db.database import Database
from tests.support.diagrams import call, file, job, line, model, process, user
from tests.support.programs import find_postgres
from tests.support.writes import write_transactions

PAYOUT = model(line(job("pay", name="Pay out"), user("check")))


@pytest.fixture
def kit(database_url):
    with Kit(PAYOUT, database_url=database_url) as kit:
        yield kit


def read_all(engine, after=None, limit=100, **options):
    events = []
    while True:
        page = read_events(engine, after, limit, **options)
        events, after = events + page.events, page.cursor
        if not page.more:
            return events, after


def assert_same_as_history(engine, events):
    with engine.database.read() as connection:
        rows = connection.execute(sa.select(history).order_by("case_id", "number")).all()
    by_case = sorted(events, key=lambda event: event.subject)  # Stable: keeps the feed's order.
    assert [(e.subject, e.data.entry, e.type) for e in by_case] == [
        (row.case_id, row.number, event_type(row.kind)) for row in rows
    ]


@pytest.mark.parametrize("limit", [1, 3, 1000])
def test_pages_of_any_size_give_the_whole_history(kit, limit):
    kit.engine.execute_all([StartCase("p", f"K{n}") for n in range(5)])
    kit.complete("pay")
    events, cursor = read_all(kit.engine, limit=limit)
    kit.complete("check")
    later, _ = read_all(kit.engine, cursor, limit)
    assert later[-1].type == "amends.case.completed"
    assert_same_as_history(kit.engine, events + later)
    assert read_all(kit.engine)[0] == events + later


def test_an_event_is_a_cloud_event_without_variables(kit):
    case_id = kit.start("p", "K-1", {"iban": "secret"})
    kit.complete("pay", {"receipt": "secret"})
    events, _ = read_all(kit.engine)
    assert b"secret" not in encode(events)
    paid = JSONFormat().read(None, encode(next(e for e in events if e.data.element == "pay")))
    assert (paid.get_id(), paid.get_type()) == (f"{case_id}_3", "amends.step.completed")
    assert (paid.get_source(), paid.get_time()) == ("/amends/processes/p", kit.clock.now())
    assert paid.get_data() == {
        "process": "p",
        "version": 1,
        "case_id": case_id,
        "business_key": "K-1",
        "entry": 3,
        "element": "pay",
        "element_name": "Pay out",
        "step": 3,
    }


def test_variables_and_free_text_leave_only_when_asked_for(kit):
    letter = "x" * 100_000
    case_id = kit.start("p", None, {"amount": Decimal("0.10"), "letter": letter, "iban": "DE1"})
    kit.complete("pay", {"amount": Decimal("0.20")})
    kit.execute(SuspendCase(case_id, reason="Ada is ill"))
    assert b"Ada" not in encode(read_all(kit.engine)[0])
    events, _ = read_all(kit.engine, disclosure=Disclosure(("amount", "letter", "none"), True))
    assert events[0].data.variables == {"amount": Decimal("0.10"), "letter": letter}
    assert events[-1].data.variables == {"amount": Decimal("0.20"), "letter": letter}
    assert events[-1].data.details == {"reason": "Ada is ill"}


def test_a_step_of_a_called_process_names_both_processes():
    with Kit(file(process("p", line(call("c", "q"))), process("q", line(user("ask"))))) as kit:
        kit.start("p")
        data = read_all(kit.engine)[0][-1].data
    assert (data.process, data.called_process, data.element) == ("p", "q", "ask")


def test_an_erased_case_leaves_no_events_and_stops_no_reader(kit):
    erased, kept = kit.start("p"), kit.start("p")
    with kit.engine.database.write() as connection:
        connection.execute(sa.delete(history).where(history.c.case_id == erased))
    assert {event.subject for event in read_all(kit.engine, limit=1)[0]} == {kept}


def test_reading_from_now_on_and_reading_nothing_new(kit):
    kit.start("p")
    cursor = read_events(kit.engine, "now").cursor
    with write_transactions(kit.engine) as writes:
        assert read_all(kit.engine, cursor) == ([], cursor)
    assert not writes
    case_id = kit.start("p")
    assert {event.subject for event in read_all(kit.engine, cursor)[0]} == {case_id}


@pytest.mark.parametrize(("after", "limit"), [("", 1), ("7", 1), ("9" * 40, 1), (None, 1001)])
def test_bad_input_is_refused(kit, after, limit):
    with pytest.raises(Invalid):
        read_events(kit.engine, after, limit)


def test_a_restored_database_goes_on_and_refuses_cursors_from_its_lost_future(tmp_path):
    live, backup = tmp_path / "live.db", tmp_path / "backup.db"
    with Kit(PAYOUT, database_url=f"sqlite:///{live}") as kit:
        kit.start("p")
        before, early = read_all(kit.engine)
    shutil.copy(live, backup)
    with Kit(database_url=f"sqlite:///{live}") as kit:
        kit.start("p")
        _, lost = read_all(kit.engine)
    with Kit(database_url=f"sqlite:///{backup}") as kit:
        for _ in range(3):
            with pytest.raises(Conflict, match="restored"):
                read_events(kit.engine, lost)
            kit.start("p")
        assert_same_as_history(kit.engine, before + read_all(kit.engine, early)[0])


def test_a_postgresql_dump_keeps_cursors_and_rows_that_were_not_yet_placed(postgres, postgres_url):
    with Kit(PAYOUT, database_url=postgres_url) as kit:
        kit.start("p")
        before, cursor = read_all(kit.engine)
        kit.complete("pay")
    dump = subprocess.check_output([find_postgres() / "pg_dump", "--format=custom", postgres_url])
    with postgres.database() as url:
        subprocess.run([find_postgres() / "pg_restore", "--dbname", url], input=dump, check=True)
        with Kit(database_url=url) as kit:
            kit.complete("check")
            assert_same_as_history(kit.engine, before + read_all(kit.engine, cursor)[0])


def test_a_lower_id_that_commits_later_is_not_skipped_and_stalls_nothing(postgres_url):
    written, may_commit = threading.Event(), threading.Event()

    def hold(_connection, _cursor, statement, *_):
        if "INSERT INTO outbox" in statement:
            written.set()
            may_commit.wait(30)

    with Kit(PAYOUT, database_url=postgres_url) as kit, Engine(Database(postgres_url)) as slow:
        sa.event.listen(slow.database.pool, "after_cursor_execute", hold)
        late = slow.submit(StartCase("p", "late"))
        assert written.wait(30)
        kit.start("p", "early")
        first, cursor = read_all(kit.engine)
        may_commit.set()
        late.result()
        second, _ = read_all(kit.engine, cursor)
    assert {event.data.business_key for event in first} == {"early"}
    assert {event.data.business_key for event in second} == {"late"}


def test_readers_on_several_nodes_see_one_order_while_nodes_write(postgres_url):
    finished = threading.Event()

    def write(cases):
        with Engine(Database(postgres_url)) as node:
            for case_id in cases:
                node.execute(StartCase("p"))
                node.execute(SetVariables(case_id, {"n": 1}))

    def follow():
        with Engine(Database(postgres_url)) as node:
            events, cursor, is_last = [], None, False
            while not is_last:
                is_last = finished.is_set()
                new, cursor = read_all(node, cursor, 7)
                events += new
            return events

    with Kit(PAYOUT, database_url=postgres_url) as kit, ThreadPoolExecutor(5) as pool:
        shared = [kit.start("p"), kit.start("p")] * 15
        readers = [pool.submit(follow) for _ in range(2)]
        try:
            list(pool.map(write, [shared] * 3))
        finally:
            finished.set()
        assert readers[0].result() == readers[1].result()
        assert_same_as_history(kit.engine, readers[0].result())


def test_every_type_is_documented():
    page = (Path(__file__).parents[2] / "docs/reference/events.md").read_text()
    documented = set(re.findall(r"`(amends\.[a-z]+\.\w+)`", page))
    assert documented == {event_type(kind) for kind in Happened}
