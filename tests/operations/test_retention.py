import pytest
import sqlalchemy as sa

from amends.engine.commands import AddComment, AttachFile, CancelCase, StartCase, UndoCase
from amends.engine.errors import Conflict, Invalid, NotFound
from amends.engine.feed.cursors import CursorTooOld, read_events
from amends.engine.feed.following import Follower
from amends.engine.operations import doctor, steering
from amends.engine.retention import sweep as sweeping
from amends.engine.settings import Settings, read_settings
from amends.engine.settings.receivers import Webhook
from amends.engine.settings.retention import Retention
from amends.engine.testing import Kit
from amends.engine.views.undo import preview
from amends.models.cases import case_tables, removals, whole_database
from amends.models.db.schema import all_tables
from amends.models.feed import deliveries
from tests.operations.busy import NAME, busy_model, run_sql, start_busy
from tests.support.admin import door
from tests.support.diagrams import job, line, model

PERIODS = Retention({"p": "P30D"}, "P40D", "P50D", "P60D")
HOOK = {"crm": Webhook(url="http://127.0.0.1:9/unused", secret_env="UNUSED")}


@pytest.fixture
def kit(database_url):
    with Kit(database_url=database_url, settings=Settings(retention=PERIODS, webhooks=HOOK)) as kit:
        yield kit


def sweep(kit):
    list(sweeping.sweep(kit.engine))


def counts(kit):
    with kit.engine.database.read() as connection:
        return whole_database.row_counts(connection)


def everything(kit):
    with kit.engine.database.read() as connection:
        return repr(whole_database.all_rows(connection))


def ids(kit):
    with kit.engine.database.read() as connection:
        return [row.id for row in whole_database.case_states(connection)]


def finished(kit, key=None, process="p"):
    case_id = kit.start(process, key)
    kit.complete("book")
    return case_id


def finished_busy(kit):
    case_id = start_busy(kit, "K-4711", request_id="for K-4711")
    kit.execute(AddComment(case_id, text=f"{NAME} called.", by="clerk"))
    kit.execute(AttachFile(case_id, name=f"{NAME}.txt", content=NAME.encode(), by="clerk"))
    kit.resolve("pay", "done")
    kit.cancel("stop")
    return case_id


def deploy_simple(kit, key="p", **properties):
    kit.deploy(model(line(job("book", undo="unbook")), key=key, amends=properties))


def test_a_case_goes_whole_after_its_period_and_not_before(kit):
    kit.deploy(busy_model())
    case_id = finished_busy(kit)
    until = preview(kit.door, case_id).possible_until
    kit.outage("P29DT23H")
    sweep(kit)
    assert ids(kit) == [case_id]
    kit.outage("PT1H")
    assert kit.clock.now() == until
    sweep(kit)
    left = counts(kit)
    assert [table.name for table in case_tables.owned() if left[table.name]] == []
    assert (left["cases"], left["daily_figures"] > 0) == (0, True)
    assert NAME not in everything(kit)
    assert kit.start("p", request_id="for K-4711") == case_id


def test_other_processes_and_running_cases_stay(kit, monkeypatch):
    monkeypatch.setattr(sweeping, "CASES_AT_ONCE", 2)
    deploy_simple(kit)
    deploy_simple(kit, "other")
    for _ in range(5):
        finished(kit)
    staying = {finished(kit, process="other"), kit.start("p")}
    kit.outage("P10Y")
    assert [n for what, n in sweeping.sweep(kit.engine) if what == "cases"] == [2, 2, 1]
    assert set(ids(kit)) == staying
    assert doctor.examine(kit.door).findings == []


def test_a_period_for_an_unknown_process_is_reported(kit, caplog):
    sweep(kit)
    assert "names 'p', which is not deployed" in caplog.text


def test_nothing_goes_by_default(database_url):
    with Kit(database_url=database_url) as kit:
        deploy_simple(kit)
        case_id = finished(kit)
        kit.outage("P99Y")
        before = everything(kit)
        sweep(kit)
        assert everything(kit) == before
        assert preview(kit.door, case_id).possible_until is None


def test_an_undo_a_doubt_and_an_incident_each_hold_a_case(kit):
    deploy_simple(kit)
    undoing = finished(kit)
    kit.execute(UndoCase(undoing))
    kit.deploy(model(line(job("pay", repeat="never"))))
    in_doubt = kit.start("p")
    kit.take("pay")
    kit.execute(CancelCase(in_doubt))
    with pytest.raises(Conflict, match="in doubt"):
        steering.erase(door(kit.engine, "admin"), in_doubt, "Asked.")
    kit.advance("P31D")
    with pytest.raises(Conflict, match="open incident"):
        steering.erase(door(kit.engine, "admin"), in_doubt, "Asked.")
    with pytest.raises(Conflict, match="is open"):
        steering.erase(door(kit.engine, "admin"), undoing, "Asked.")
    sweep(kit)
    assert set(ids(kit)) == {undoing, in_doubt}
    kit.resolve("pay", "skip")
    kit.complete("unbook")
    sweep(kit)
    assert ids(kit) == [undoing]  # Its period runs from the end of its undo.


@pytest.mark.parametrize("how", ["retention", "erasure"])
def test_a_key_for_once_ever_stays_used_and_is_not_stored(kit, how):
    deploy_simple(kit, uniqueKey="ever")
    case_id = finished(kit, "K-4711")
    if how == "erasure":
        steering.erase(door(kit.engine, "admin"), case_id, "Asked.")
    kit.outage("P31D")
    sweep(kit)
    assert "K-4711" not in everything(kit)
    with pytest.raises(Conflict, match="already had"):
        kit.start("p", "K-4711")
    kit.start("p", "K-4712")


def test_one_batch_tells_the_keys_that_were_ever_used_from_new_ones(kit):
    deploy_simple(kit, uniqueKey="no")
    finished(kit, "stored")
    deploy_simple(kit, uniqueKey="ever")
    steering.erase(door(kit.engine, "admin"), finished(kit, "erased"), "Asked.")
    keys = ["new", "stored", "erased", "new", "newer"]
    results = kit.engine.execute_all([StartCase("p", key) for key in keys])
    assert [isinstance(each, Conflict) for each in results] == [False, True, True, True, False]


def test_erasure_leaves_its_record_and_nothing_of_the_person(kit):
    kit.deploy(busy_model())
    case_id = finished_busy(kit)
    kit.message("news", "K-4711", {"from": NAME})
    with pytest.raises(Invalid, match="reason"):
        steering.erase(door(kit.engine, "admin"), case_id, " ")
    steering.erase(door(kit.engine, "admin"), case_id, "Request 12, about k-4711.")
    stored = everything(kit).casefold()
    assert [text for text in ("zelda", "quux", "k-4711") if text in stored] == []
    with kit.engine.database.read() as connection:
        assert removals.all_erasures(connection) == [
            (case_id, "p", kit.clock.now(), "admin", "Request 12, about (its key).")
        ]
    assert (doctor.examine(kit.door).findings, read_events(kit.engine).events) == ([], [])
    with pytest.raises(NotFound):
        steering.erase(door(kit.engine, "admin"), case_id, "Again.")


def test_a_new_table_of_a_case_cannot_be_forgotten(kit):
    deploy_simple(kit)
    case_id = finished(kit)
    table = sa.Table("novelties", all_tables(), sa.Column("case_id", sa.Text))
    try:
        with kit.engine.database.write() as connection:
            table.create(connection)
        run_sql(kit.engine, f"INSERT INTO novelties VALUES ('{case_id}')")
        steering.erase(door(kit.engine, "admin"), case_id, "Asked.")
        assert counts(kit)["novelties"] == 0
    finally:
        all_tables().remove(table)


def test_tables_name_a_case_in_one_way_and_few_outlive_it():
    tables = all_tables().tables.values()
    assert {c.name for table in tables for c in table.c if "case" in c.name} == {"case_id"}
    outliving = {table.name for table in tables if table.info.get("outlives_case")}
    assert outliving == {"requests", "erasures"}


def test_a_webhook_that_is_behind_holds_cases_and_events(kit):
    def queue(_reader, entries):
        rows = [deliveries.DeliveryRow("crm", at, e.case_id, e.number, None) for at, e in entries]
        return [(deliveries.ADD, rows)]

    deploy_simple(kit)
    follower = Follower(kit.engine, "webhook:crm", ["case_completed"], queue)
    follower.enrol()
    case_id, commits = finished(kit), counts(kit)["outbox"]
    kit.outage("P45D")
    sweep(kit)
    assert (ids(kit), counts(kit)["outbox"]) == ([case_id], commits)
    follower.follow()
    sweep(kit)
    assert (ids(kit), counts(kit)["outbox"], counts(kit)["deliveries"]) == ([case_id], 1, 1)
    run_sql(kit.engine, "DELETE FROM deliveries")
    sweep(kit)
    assert ids(kit) == []


def test_a_trimmed_feed_goes_on_and_tells_who_missed_something(kit, caplog):
    deploy_simple(kit, "other")
    Follower(kit.engine, "webhook:dropped", [], list).enrol()
    finished(kit, process="other")
    early = read_events(kit.engine, limit=1).cursor
    finished(kit, process="other")
    idle = read_events(kit.engine, "now").cursor
    kit.outage("P41D")
    sweep(kit)
    assert counts(kit)["outbox"] == 1
    assert "'webhook:dropped' is not in the settings" in caplog.text
    kept = read_events(kit.engine, limit=10)
    assert (len(kept.events) > 0, kept.cursor) == (True, idle)
    with pytest.raises(CursorTooOld):
        read_events(kit.engine, early)
    with pytest.raises(Conflict, match="backup"):
        read_events(kit.engine, idle[:-8] + "0" * 8)
    case_id = kit.start("other")
    assert read_events(kit.engine, idle).events[0].id == f"{case_id}_1"


def test_request_ids_and_expired_messages_go_after_their_periods(kit):
    deploy_simple(kit)
    kit.message("news", "nobody", message_id="m1")
    left = []
    for days in (49, 2, 10):
        kit.outage(f"P{days}D")
        sweep(kit)
        left.append((counts(kit)["requests"], counts(kit)["messages"]))
    assert left == [(1, 1), (0, 1), (0, 0)]


@pytest.mark.parametrize("period", ["30 days", "-P1D", "P999Y", "P99999D"])
def test_a_bad_period_is_refused(tmp_path, period):
    (path := tmp_path / "amends.toml").write_text(f'[retention.cases]\np = "{period}"')
    with pytest.raises(Invalid, match=period):
        read_settings(path)
