"""Try it, saved tests, and what if it fails here."""

from dataclasses import replace
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from click.testing import CliRunner
from msgspec import structs

from amends.cli.main import main
from amends.cli.modeling import model_files
from amends.engine.actors import Limits
from amends.engine.errors import Conflict, Forbidden, Invalid, NeedsConfirmation
from amends.engine.forms.entries import FormRefused
from amends.engine.operations import drafting, versions
from amends.engine.settings import Settings
from amends.engine.settings.services import Service
from amends.engine.testing import Kit
from amends.engine.testing.scenario import Scenario, Step, read_scenario, write_scenario
from amends.engine.timing import WorkingCalendar
from amends.engine.trials import runs, saved_tests, subjects, worlds
from amends.engine.views import drafts
from amends.engine.views.terms import File
from amends.models.cases import whole_database
from tests.support import diagrams as d
from tests.support.decisions import decision, dmn, formula
from tests.support.office import CLAIM
from tests.support.receivers import web_receiver


@pytest.fixture
def door(amends_kit):
    return amends_kit.door


def drafted(door, file):
    return subjects.subject(door, drafting.add(door, None, [file], replace=True))


def play(door, subject, *moves):
    """A move is an action for the first prompt, with any further fields of a `Move`."""
    run = runs.look(door, subject, "")
    for action, *more in ([each] if isinstance(each, str) else each for each in moves):
        move = runs.Move(action, next(iter(run.prompts), None), *more)
        run = runs.move(door, subject, run.scenario, move)
    return run


def holes(door, file, *moves):
    subject = drafted(door, file)
    test = saved_tests.save(door, subject, play(door, subject, *moves).scenario, "A run")
    report = saved_tests.run_all(door, subjects.subject(door, "p"), failing=test)
    return {(hole.kind, hole.element) for hole in report.holes}


def test_ten_days_of_a_claim_with_its_form_a_retry_and_a_step_back(door):
    subject = drafted(door, File("claim.bpmn", CLAIM.read_bytes()))
    claim = {"claimNumber": "0815", "policyNumber": "P-1", "payee": "no", "estimate": 900}
    with pytest.raises(FormRefused, match="payee"):
        play(door, subject, ("succeed", claim | {"payee": ""}))
    opening = ("succeed", claim), "unknown", "wait", ("succeed", {"covered": True})
    run = play(door, subject, *opening, "succeed", "succeed", "wait", "wait")
    assert "task:chase_assessor" in [each.name for each in run.prompts]
    assert run.variables["claimNumber"] == "0815"
    run = runs.move(door, subject, run.scenario, runs.Move("undo"))
    assert (run.state, run.marks["release_reserve"]) == ("compensating", "current")
    assert runs.move(door, subject, run.scenario, runs.Move("back")).state == "active"


def test_a_try_out_reaches_no_service_and_no_table():
    call = d.job("pay", amends={"service": "bank", "request": "POST /pay"})
    with web_receiver() as bank:
        settings = Settings(
            services={"bank": Service(bank.url)}, calendars={"c": WorkingCalendar()}
        )
        with Kit(settings=settings) as kit:
            subject = drafted(kit.door, d.model(d.line(call)))
            with kit.engine.database.read() as connection:
                before = whole_database.all_rows(connection)
            run = play(kit.door, subject, "succeed", "succeed")
            with kit.engine.database.read() as connection:
                assert whole_database.all_rows(connection) == before
        assert (run.state, list(bank.requests)) == ("completed", [])
    assert "bank" not in run.scenario


def test_a_run_cannot_read_the_disk_or_go_past_its_limits(door, monkeypatch):
    subject = drafted(door, d.model(d.line(d.job("a"))))
    with pytest.raises(Conflict, match="not in the draft"):
        runs.look(door, subject, f"deploy: [x]\nsteps: [{{deploy: ['{CLAIM}']}}]")
    with pytest.raises(Invalid, match="at most 200 steps"):
        runs.look(door, subject, "deploy: [x]\nsteps:\n" + "- start: p\n" * 201)
    with worlds.world(subject.read, 1), worlds.world(subject.read, 1):
        monkeypatch.setattr(worlds, "_PATIENCE_SECONDS", 0)
        with pytest.raises(Conflict, match="Too many"):
            play(door, subject)
    monkeypatch.setattr(runs, "SECONDS", 1)
    ticking = d.model([d.start("s", d.timer(cycle="R/PT1S")), d.end()])
    with pytest.raises(Conflict, match="after 1 seconds"):
        runs.look(door, drafted(door, ticking), "deploy: [x]\nsteps: [{advance: P300D}]")
    monkeypatch.setattr(worlds, "MAX_BYTES", 1)
    with pytest.raises(Conflict, match="MB of data"):
        play(door, subject)


def test_a_saved_test_judges_later_drafts_and_runs_where_it_is_downloaded(amends_kit, tmp_path):
    door = amends_kit.door
    amends_kit.deploy(d.model(d.line(d.job("inner")), key="called"))
    subject = drafted(door, d.model(d.line(d.job("a"), d.call("c", "called"))))
    saved_tests.save(door, subject, play(door, subject, *["succeed"] * 3).scenario, "All is well")
    drafting.deploy(door, "p")
    ZipFile(BytesIO(saved_tests.archive(door, "p").content)).extractall(tmp_path)
    assert "1 passed, 0 failed" in CliRunner().invoke(main, ["test", str(tmp_path)]).output

    later = d.model(d.line(d.job("a"), d.user("new"), d.call("c", "called")))
    with pytest.raises(NeedsConfirmation):
        drafting.add(door, None, [later])
    report = saved_tests.run_all(door, drafted(door, later))
    assert "no job or task or receive ready at 'inner'" in report.results[0].failure
    assert "new" in report.unreached
    [comparison] = drafts.compare(door, drafts.show(door, "p"))
    assert ("added", "new") in [(each.change, each.element) for each in comparison.differences]


def test_a_downloaded_draft_comes_back_with_its_tests(door):
    subject = drafted(door, d.model(d.line(d.job("a"))))
    test = saved_tests.save(door, subject, play(door, subject, "succeed").scenario, "Größe")
    download = saved_tests.archive(door, "p")
    assert drafting.add(door, None, [download]) == "p"
    drafting.add(door, "copy", [download])
    report = saved_tests.run_all(door, subjects.subject(door, "copy"))
    assert report.results == [(test, "Größe", None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[", "not valid YAML"),
        (b"", "is empty"),
        (b"deploy: [x]\nsteps: [{deploy: [other.bpmn]}]", "not in the draft"),
    ],
)
def test_a_broken_test_from_a_zip_file_fails_with_its_cause(door, content, cause):
    model, test = d.model(d.line(d.job("a"))), "scenarios/broken/scenario.yaml"
    with ZipFile(packed := BytesIO(), "w") as zipped:
        zipped.writestr(f"project/{model.name}", model.content)
        zipped.writestr(f"project/{test}", content)
        zipped.writestr("project/.old/scenarios/hidden/scenario.yaml", content)
    drafting.add(door, None, [File("project.zip", packed.getvalue())])
    [result] = saved_tests.run_all(door, subjects.subject(door, "p")).results
    assert result.about == test
    assert cause in result.failure
    assert test in ZipFile(BytesIO(saved_tests.archive(door, "p").content)).namelist()


def test_a_downloaded_draft_does_not_put_back_what_it_calls(amends_kit, tmp_path):
    door = amends_kit.door
    amends_kit.deploy(d.model(d.line(d.job("old")), key="called"))
    drafted(door, d.model(d.line(d.call("c", "called"))))
    download = saved_tests.archive(door, "p")
    amends_kit.deploy(d.model(d.line(d.job("new")), key="called"))
    ZipFile(BytesIO(download.content)).extractall(tmp_path)
    for files in ([download], list(model_files.read([tmp_path]))):
        assert [each.key for each in versions.deploy(door, files).processes] == ["p"]
    drafting.add(door, "p", [download])
    assert len(drafts.show(door, "p").models) == 1


@pytest.mark.parametrize(
    "other", [d.model(d.line(d.job("a")), key="other"), dmn(decision("other", formula("1")))]
)
def test_limits_cover_all_that_a_draft_holds(amends_kit, other):
    door = amends_kit.door
    amends_kit.deploy(other)
    limited = replace(door, by=structs.replace(door.by, limits=Limits(processes=frozenset({"p"}))))
    drafting.create(limited, None, "process", "p")
    drafting.create(limited, "p", "decision", "new")
    drafting.create(limited, "p", "form", "new")
    with pytest.raises(Forbidden, match="'other'"):
        drafting.add(limited, "p", [other])
    drafting.add(door, "p", [other])
    with pytest.raises(Forbidden, match="'other'"):
        saved_tests.archive(limited, "p")


def test_the_editor_cannot_save_over_a_test(door):
    subject = drafted(door, d.model(d.line(d.job("a"))))
    saved_tests.save(door, subject, play(door, subject, "succeed").scenario, "A run")
    [test] = drafts.show(door, "p").tests
    with pytest.raises(Invalid, match="is no model"):
        drafting.save(door, "p", File(test.name, b"["), test.revision)


def test_an_error_path_that_forgets_to_undo_is_a_hole(door):
    steps = d.line(d.job("book", undo="unbook"), d.job("pay", undo="refund"))
    forgets = d.model(steps, [d.boundary("declined", "pay", d.error("NO")), d.end()])
    assert holes(door, forgets, *["succeed"] * 3) == {("standing", "book")}


def test_a_join_that_a_failure_starves_is_a_hole(door):
    starved = d.model(
        [d.start(), d.parallel("fork"), d.job("a"), d.parallel("join"), d.end()],
        ["fork", d.job("b"), "join"],
        [d.boundary("declined", "a", d.error("NO")), d.end()],
    )
    assert ("hangs", "join") in holes(door, starved, *["succeed"] * 3)


def test_a_written_scenario_is_read_back_the_same():
    texts = ["0815", "1e3", "no", "null", "", " a", "a: b", "a,b", "x\ny\u2028", "<<", "#", "ü"]
    variables = {"texts": texts, "sum": Decimal("0.10"), "on": True, "none": None, "map": {"1": []}}
    scenario = Scenario(["a b.bpmn"], [Step(5, "start", "no", {"variables": variables})], "1: 2")
    assert read_scenario(write_scenario(scenario).encode()) == scenario


def test_a_version_that_was_marked_at_its_deployment_can_be_tried(door):
    file = d.model(d.line(d.job("a")))
    unmarked = File(file.name, file.content.replace(b'isExecutable="true"', b""))
    door.engine.deploy([unmarked], mark_executable=True)
    assert play(door, subjects.subject(door, "p", 1), "succeed", "succeed").state == "completed"


def test_javascript_runs_in_a_try_out(door):
    script = d.script("s", 'execution.setVariable("twice", n * 2)', "javascript")
    run = play(door, drafted(door, d.model(d.line(script))), ("succeed", {"n": 21}))
    assert (run.state, run.variables["twice"]) == ("completed", 42)


def test_a_steered_subprocess_of_camunda_8_is_tried_saved_and_made_to_fail(door):
    path = Path(__file__).parents[1] / "scenarios/camunda/8/ad-hoc-steps-are-undone/model.bpmn"
    subject = drafted(door, File("p.bpmn", path.read_bytes()))
    first = {"adHocSubProcess": {"activateElements": [{"elementId": "pay"}]}}
    last = {"adHocSubProcess": {"isCompletionConditionFulfilled": True}}
    run = play(door, subject, "succeed", ("succeed", first), "succeed", ("succeed", last))
    assert run.marks["pay"] == run.marks["s"] == "done"
    test = saved_tests.save(door, subject, run.scenario, "A run")
    report = saved_tests.run_all(door, subjects.subject(door, "p"), failing=test)
    assert ([each.failure for each in report.results], report.holes) == ([None], [])
    assert set(report.unreached) == {"pay_undone", "refund", "p_endEvent4"}
