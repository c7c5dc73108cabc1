"""The steps that run inside another are shown like any other."""

from pathlib import Path

import pytest

from amends.engine import commands
from amends.engine.deployment.files import File

SCENARIOS = Path(__file__).parents[1] / "scenarios/camunda"


@pytest.mark.parametrize(
    "name", ["8/ad-hoc-and-its-events", "8/task-listener-on-canceling", "7/listener-on-timeout"]
)
def test_the_pages_show_a_case_and_its_version(office, visit, name):
    content = (SCENARIOS / name / "model.bpmn").read_bytes()
    [version] = office.engine.deploy([File("model.bpmn", content)]).processes
    case_id, lead = office.start("p", reminders=0), visit("admin")
    pages = f"/cases/{case_id}", f"/processes/versions/{version.version_id}", "/tasks", "/cases"
    assert [lead.get(each).status_code for each in pages] == [200] * 4
    office.engine.execute(commands.CancelCase(case_id))
    assert [lead.get(each).status_code for each in pages] == [200] * 4
