"""Someone at the pages, without a browser."""

import re

from lxml import html

from tests.support.admin import sign_in


class Visitor:
    def __init__(self, office, name=None, language="en-US"):
        self.client = office.app.test_client()
        self.client.environ_base["HTTP_ACCEPT_LANGUAGE"] = language
        if name is not None:
            sign_in(self.client, office.engine, name)

    def get(self, path, **options):
        return self.client.get(path, **options)

    def read(self, path):
        response = self.get(path)
        assert response.status_code == 200
        return text_of(response)

    def post(self, path, data=None, **options):
        token = re.search(r'name="csrf_token" value="(.+?)"', self.get("/sign-in").text)[1]
        return self.client.post(path, data={"csrf_token": token, **(data or {})}, **options)

    def send(self, path, data=None):
        """Gives the text of the page that it leads to."""
        return text_of(self.post(path, data, follow_redirects=True))


def confirm_all(second_lead):
    waiting = tree_of(second_lead.get("/proposals")).xpath("//input[@name='proposal']/@value")
    assert "made" in second_lead.send("/proposals", {"proposal": waiting})


def tree_of(response):
    return html.fromstring(response.text)


def text_of(response):
    return " ".join(" ".join(tree_of(response).find(".//main").itertext()).split())


def model(body, properties=""):
    return f"""<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
        xmlns:camunda="http://camunda.org/schema/1.0/bpmn" targetNamespace="test">
      <process id="test" name="Test" isExecutable="true">
        <extensionElements><camunda:properties>{properties}</camunda:properties></extensionElements>
        {body}
      </process>
    </definitions>""".encode()


def one_step(step, properties=""):
    """A model with no drawing, around an element with the id `step`."""
    flow = '<startEvent id="start"/><sequenceFlow id="flow" sourceRef="start" targetRef="step"/>'
    return model(flow + step, properties)
