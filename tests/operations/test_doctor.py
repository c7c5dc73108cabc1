import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from amends.cli.main import main
from amends.engine.commands import ResumeCase, SendSignal, StartCase, SuspendCase
from amends.engine.errors import NotFound
from amends.engine.operations import doctor
from tests.operations.busy import NAME, busy_model, run_sql, start_busy
from tests.support.diagrams import end, line, model, signal, start, throw, user


@pytest.fixture
def case_id(kit):
    kit.deploy(busy_model())
    return start_busy(kit)


def findings(kit):
    return doctor.examine(kit.door).findings


def test_a_case_is_sound_at_every_stage(kit, case_id):
    for move in (
        lambda: kit.take("each"),
        lambda: kit.execute(SuspendCase(case_id)),
        lambda: kit.execute(ResumeCase(case_id)),
        lambda: kit.advance("P8D"),
        lambda: kit.cancel("undo"),
        lambda: kit.resolve("pay", "skip"),
    ):
        move()
        assert doctor.examine(kit.door) == doctor.Report(1, [])


def test_rows_that_are_wrong_are_named_and_rebuilt(kit, case_id):
    for table, statement in (
        ("steps", "DELETE FROM steps"),
        ("steps", "UPDATE steps SET available_at = NULL"),
        ("timers", "UPDATE timers SET step = step + 1000"),
        ("candidates", "UPDATE candidates SET name = 'others'"),
        ("subscriptions", "DELETE FROM subscriptions"),
        ("case_search", "UPDATE case_search SET value = 'x'"),
        ("case_keys", "DELETE FROM case_keys"),
        ("timers", "INSERT INTO timers VALUES ('gone', 1, '2040-01-01')"),
    ):
        run_sql(kit.engine, statement)
        found = findings(kit)
        assert {each.table for each in found} == {table}
        assert NAME not in repr(found)
        assert len(doctor.rebuild(kit.door, found)) == 1
        assert findings(kit) == []
    kit.message("news", "K-1")
    kit.advance("P9D")
    assert set(kit.open()) == {"each"}


@pytest.mark.parametrize(
    ("table", "statement"),
    [
        ("cases", "UPDATE cases SET workflow = substr(workflow, 1, 30)"),
        ("cases", "UPDATE cases SET state = 'completed', ended_at = started_at"),
        ("cases", "UPDATE cases SET ended_at = started_at"),
        ("incidents", "DELETE FROM incidents"),
        ("case_values", "DELETE FROM case_values"),
        ("case_parts", "DELETE FROM case_parts"),
        ("history", "UPDATE history SET number = 9999 WHERE number = 1"),
        ("history", "DELETE FROM history WHERE number = 1"),
    ],
)
def test_damage_that_the_state_cannot_mend_is_named_and_left(kit, case_id, table, statement):
    run_sql(kit.engine, statement)
    found = findings(kit)
    assert {each.table for each in found if not each.can_rebuild} == {table}
    assert doctor.rebuild(kit.door, found) == []


def test_it_finds_nothing_while_the_case_changes(kit, case_id):
    def change():
        for _ in range(15):
            kit.engine.execute_all([SuspendCase(case_id), doctor.RebuildRows(case_id)])
            kit.engine.execute_all([doctor.RebuildRows(case_id), ResumeCase(case_id)])

    with ThreadPoolExecutor() as pool:
        changing = pool.submit(change)
        while not changing.done():
            assert findings(kit) == []
        changing.result()
    assert findings(kit) == []


def test_an_unknown_case_is_refused(kit):
    with pytest.raises(NotFound):
        doctor.examine(kit.door, ["nope"])


def test_the_command_fails_until_the_rows_are_rebuilt(kit, case_id, database_url):
    def run(*arguments):
        return CliRunner(env={"AMENDS_DATABASE_URL": database_url}).invoke(main, arguments)

    run_sql(kit.engine, "DELETE FROM subscriptions")
    result = run("doctor")
    assert (result.exit_code, "The row is missing" in result.output) == (1, True)
    result = run("doctor", "--rebuild", "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout) == {"checked": 1, "rebuilt": [case_id], "findings": []}


@pytest.mark.parametrize("command", [SendSignal("go"), StartCase("p")], ids=["sent", "thrown"])
def test_a_signal_that_is_still_to_be_sent_is_no_orphan(kit, command):
    kit.deploy(model(line(throw("tell", signal("go")))))
    kit.deploy(model([start("on_go", signal("go")), user("look"), end()], key="other"))
    kit.engine.execute(command)
    found = findings(kit)
    doctor.rebuild(kit.door, found)
    kit.engine.settle()
    assert (found, [step.element for step in kit.steps()]) == ([], ["look"])
