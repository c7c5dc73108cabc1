import json
from datetime import UTC, datetime

import pytest

from amends.engine.bpmn.element_templates import element_templates
from amends.engine.bpmn.properties import _PROPERTIES
from amends.engine.deployment.checking import check
from amends.engine.settings import Settings
from tests.support import diagrams as d

ALL = {each["id"]: each for each in json.loads(element_templates(["bank"], []))}
TEMPLATES = {name: each for name, each in ALL.items() if "zeebe" not in each["$schema"]}
TYPED = {"camunda:topic": "pay", "amends.request": "POST /payouts"}


def applied(name):
    """As the modeler does it: every field is written, also those that are left empty."""
    template, keywords = TEMPLATES[name], {"amends": {}, "modelerTemplate": name}
    for field in template["properties"]:
        bound = field["binding"]["name"]
        into = keywords["amends"] if bound.startswith("amends.") else keywords
        into[bound.removeprefix("amends.").removeprefix("camunda:")] = TYPED.get(
            bound, field.get("value", "")
        )
    return keywords


def test_every_property_has_a_field():
    bound = {f["binding"]["name"] for each in TEMPLATES.values() for f in each["properties"]}
    assert bound - {"camunda:type", "camunda:topic"} == {f"amends.{name}" for name in _PROPERTIES}


@pytest.mark.parametrize("job", ["amends.job", "amends.http"])
def test_a_model_with_only_the_required_fields_filled_has_no_findings(job):
    steps = d.element("serviceTask", "a", **applied(job)), d.user("b", **applied("amends.task"))
    inner = d.sub("s", d.line(*steps), **applied("amends.subprocess"))
    model = d.model(d.line(inner), **applied("amends.process"))
    assert check([model], Settings(), datetime.now(UTC), any_service=True).findings == []


def test_the_job_template_for_camunda_8_gives_a_model_with_no_findings():
    topic, *fields = ALL["amends.job.c8"]["properties"]
    assert {each["binding"]["type"] for each in fields} == {"zeebe:property"}
    written = "".join(
        d.tag("zeebe:property", name=each["binding"]["name"], value=each.get("value", ""))
        for each in fields
    )
    extensions = d.tag(topic["binding"]["type"], **{topic["binding"]["property"]: "pay"})
    step = d.element(
        "serviceTask",
        "a",
        extensions=extensions + d.tag("zeebe:properties", written),
        attributes={"zeebe:modelerTemplate": "amends.job.c8"},
    )
    assert check([d.model(d.line(step))], Settings(), datetime.now(UTC)).findings == []
