import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from amends.client import BusinessError, NotDone
from amends.engine.commands import PauseTopic, ResumeTopic
from amends.engine.testing import Kit, Mismatch
from amends.engine.testing import kit as kit_module
from tests.support.diagrams import boundary, end, error, job, line, model, signal, start, user

MANUAL = Path(__file__).resolve().parents[2] / "docs/guides/pytest.md"


def test_handlers_are_retried_as_time_passes():
    def busy_twice(job):
        if job.attempt < 3:
            raise NotDone("Busy.")
        return {"paid_at": kit.clock.now()}

    with Kit(model(line(job("pay", amends={"retry": "PT1M,PT5M"}), job("other")))) as kit:
        kit.use({"pay": busy_twice})
        kit.start("p")
        kit.advance("P1D")
        assert kit.variables == {"paid_at": "2030-01-07T09:06:00+00:00"}
        assert kit.open() == ["other"]


def test_a_business_error_takes_its_path_and_a_paused_topic_waits():
    def full(job):
        raise BusinessError("FULL")

    with Kit(model(line(job("book")), [boundary("no", "book", error("FULL")), user("ask")])) as kit:
        kit.use({"book": full})
        kit.execute(PauseTopic("book", "Outage."))
        kit.start("p")
        assert kit.open() == ["book"]
        kit.execute(ResumeTopic("book"))
        assert kit.open() == ["ask"]


def test_an_answer_that_cannot_be_stored_is_an_incident():
    with Kit(model(line(job("pay", repeat="never")))) as kit:
        kit.use({"pay": lambda job: {"receipt": object()}})
        kit.start("p")
        assert kit.incidents() == ["pay"]


def test_an_endless_round_of_jobs_fails_the_test(monkeypatch):
    monkeypatch.setattr(kit_module, "MAX_JOBS_IN_A_ROW", 10)
    with Kit(model([start(), job("a"), job("b"), "a"])) as kit:
        kit.use({"a": lambda job: None, "b": lambda job: None})
        with pytest.raises(Mismatch, match="more keep coming"):
            kit.start("p")


def test_cases_that_start_each_other_without_end_fail_the_test(monkeypatch):
    monkeypatch.setattr(kit_module, "MAX_SWEEPS_IN_A_ROW", 10)
    echo = model([start("heard", signal("again")), end("said", signal("again"))])
    with Kit(echo) as kit, pytest.raises(Mismatch, match="while no time passed"):
        kit.signal("again")


def test_pytest_runs_scenarios_and_the_manuals_example(tmp_path):
    shutil.copytree(files("amends.samples") / "claim", tmp_path / "samples" / "claim")
    example = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    (tmp_path / "test_claim.py").write_text(example)
    wrong = tmp_path / "samples" / "claim" / "scenarios" / "declined" / "scenario.yaml"
    wrong.write_text(wrong.read_text().replace("set_reserve: 0", "set_reserve: 1"))
    command = [sys.executable, "-m", "pytest", "-p", "amends.cli.pytest_plugin"]
    result = subprocess.run(
        [*command, "--amends-scenarios"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert "1 failed, 6 passed" in result.stdout
    assert "scenario.yaml:6: step 3 (expect)" in result.stdout
