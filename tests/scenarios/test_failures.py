"""A scenario fails when it should."""

import pytest

from amends.engine.errors import Conflict
from amends.engine.testing import Kit
from amends.engine.testing.runner import ScenarioFailed
from amends.models.db import snapshots
from tests.support.diagrams import catch, job, line, model, timer, user

MODEL = model(line(job("pay", repeat="never"), user("check", candidateGroups="clerks")))
START = "{start: p, key: 0815, variables: {amount: 0.10, ok: true}}"


@pytest.fixture
def run(sqlite_runner, tmp_path):
    def run(*steps, content=MODEL.content, head="deploy: [p.bpmn]"):
        (tmp_path / "p.bpmn").write_bytes(content)
        path = tmp_path / "scenario.yaml"
        path.write_text(f"{head}\nsteps:\n" + "".join(f"  - {step}\n" for step in steps))
        sqlite_runner.run(path)

    return run


@pytest.mark.parametrize(
    ("right", "wrong", "actual"),
    [
        ("open: [pay]", "open: [pay, pay]", '["pay"]'),
        ("available: [pay]", "available: []", '["pay"]'),
        ("incidents: []", "incidents: [pay]", "[]"),
        ("sees: {pay: {amount: 0.1}}", "sees: {pay: {amount: '0.10'}}", '{"amount":0.10}'),
        ("completed: {pay: 0}", "completed: {pay: 1}", '{"pay":0}'),
        ("ended: false", "ended: true", "false"),
        ("state: active", "state: completed", '"active"'),
        ("variables: {ok: true}", "variables: {ok: 1}", '{"ok":true}'),
        ("variables: {ok: true}", "variables: {other: null}", "{}"),
        ("variables: {amount: 0.1}", "variables: {amount: 0.10000000000000001}", '{"amount":0.10}'),
        ("cases: 1", "cases: 0", "1"),
    ],
)
def test_each_expectation_can_fail(run, right, wrong, actual):
    with pytest.raises(ScenarioFailed) as raised:
        run(START, f"expect: {{{right}}}", f"expect: {{{wrong}}}")
    assert "scenario.yaml:5: step 3 (expect)" in str(raised.value)
    assert str(raised.value).endswith(f"actual:   {actual}")


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("expect: {completed: {pya: 0}}", "No model has an element 'pya'. Did you mean 'pay'?"),
        ("{complete: chek, rejected: true}", "No model has an element 'chek'"),
        ("{complete: pay, rejected: true}", "actual:   accepted"),
        ("complete: check", "ready at 'check'"),
        ("{complete: pay, where: {ok: false}}", "that sees"),
        ("{start: p, key: '0815'}", "It was refused"),
        ("{resolve: pay, action: done}", "No incident is at 'pay'"),
        ("{deploy: [missing.bpmn], rejected: true}", "missing.bpmn: No such file"),
    ],
)
def test_a_step_that_cannot_hold(run, step, cause):
    with pytest.raises(ScenarioFailed) as raised:
        run(START, step)
    assert cause in str(raised.value)


def test_a_refusal_that_changes_something_fails(run, monkeypatch):
    def refuse_too_late(kit, how):
        kit.set({"ok": False})
        raise Conflict("No.")

    monkeypatch.setattr(Kit, "cancel", refuse_too_late)
    with pytest.raises(ScenarioFailed, match=r"refused, but changed: .*history"):
        run(START, "{cancel: undo, rejected: true}")


def test_refused_needs_a_model_that_is_refused(run):
    run("refused: true", content=b"<nothing/>")
    with pytest.raises(ScenarioFailed, match="accepted"):
        run("refused: true")
    with pytest.raises(ScenarioFailed, match="No such file"):
        run("refused: true", head="deploy: [missing.bpmn]")


def test_a_failure_names_the_open_incidents(run):
    with pytest.raises(ScenarioFailed, match=r"incident at pay: .*The test lets it fail"):
        run(START, "fail: pay", "expect: {open: [pay]}")


def test_groups_decide_who_may_do_a_task(run):
    with pytest.raises(ScenarioFailed, match="is for clerks"):
        run(START, "complete: pay", "{complete: check, as: lead}")
    run(START, "complete: pay", "{complete: check, as: lead, groups: [clerks]}")


def test_a_calendar_in_the_settings(run):
    wait = catch("wait", timer("PT10H"), amends={"calendar": "office"})
    run(
        "start: p",
        "advance: PT25H59M",
        "expect: {ended: false}",
        "advance: PT1M",
        "expect: {ended: true}",
        content=model(line(wait)).content,
        head="deploy: [p.bpmn]\nsettings: {calendars: {office: {hours: [09:00-17:00]}}}",
    )


def test_a_checkpoint_takes_back_rows_time_and_taken_jobs(database_url):
    paying = model(line(job("book", undo="unbook"), job("pay", repeat="never")))
    with Kit(paying, database_url=database_url) as kit:
        kit.start("p")
        kit.complete("book")
        database, go_back = kit.engine.database, kit.checkpoint()
        before = snapshots.take(database), kit.clock.now()
        for _ in range(2):
            kit.take("pay")
            kit.advance("PT1H")
            assert kit.incidents() == ["pay"]
            kit.start("p")
            go_back()
            assert (snapshots.take(database), kit.clock.now()) == before
        kit.complete("pay")
        assert (kit.state, len(kit.cases())) == ("completed", 1)
