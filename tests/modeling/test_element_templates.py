import json
from datetime import UTC, datetime

import pytest

from amends.engine.bpmn.element_templates import element_templates
from amends.engine.bpmn.properties import _PROPERTIES
from amends.engine.deployment.checking import check
from amends.engine.settings import Settings
from tests.support import diagrams as d

TEMPLATES = {each["id"]: each for each in json.loads(element_templates(["bank"], []))}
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
