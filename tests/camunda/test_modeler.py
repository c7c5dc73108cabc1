"""The requests that Camunda Modeler's Deploy and Run buttons send, in their order."""

from io import BytesIO

from tests.support.diagrams import file, inline, job, line, model


def press_deploy(rest, diagram, **fields):
    form = {
        "deployment-name": "diagram",
        "deployment-source": "Camunda Modeler",
        "enable-duplicate-filtering": "true",
        diagram.name: (BytesIO(diagram.content), diagram.name, "text/xml"),
    }
    return rest.app.test_client().post(
        "/engine-rest/deployment/create", data=form | fields, auth=("anyone", rest.token)
    )


def test_deploy_and_run(rest):
    assert rest.app.test_client().get("/engine-rest/deployment?maxResults=0").status_code == 401
    modeler, diagram = rest.with_token("modeler"), model(line(job("book")))
    assert modeler.get("/deployment", maxResults=0) == []
    assert modeler.get("/version")["version"].startswith("7.")
    deployed = press_deploy(modeler, diagram).json
    [definition] = deployed["deployedProcessDefinitions"].values()
    assert press_deploy(modeler, diagram).json == deployed
    assert modeler.get("/deployment")[0]["id"] == deployed["id"]
    assert 'id="book"' in modeler.get(f"/process-definition/{definition['id']}/xml")["bpmn20Xml"]

    press_deploy(modeler, model(line(job("other"))))
    assert [each["version"] for each in rest.get("/process-definition", latestVersion="true")] == [
        2
    ]
    run = f"/process-definition/{definition['id']}/start"
    modeler.post(run, 403, businessKey="default")
    instance = rest.post(run, businessKey="default")
    assert (instance["definitionId"], instance["ended"]) == (definition["id"], False)
    assert rest.fetch("book")[0]["businessKey"] == "default"
    rest.post("/process-definition/another:1:1/start", 404)


def test_a_refused_model(rest):
    response = press_deploy(rest, model(line(inline("sum", "${1 +}"), job("book", repeat=None))))
    assert response.status_code == 400
    assert response.json["message"].startswith("ENGINE-09005 Could not parse BPMN process.")
    [error] = response.json["details"]["p.bpmn"]["errors"]
    assert (error["mainElementId"], error["elementIds"]) == ("sum", ["sum"])
    assert error["line"] > 0
    assert error["message"] in response.json["message"]
    assert response.json["details"]["p.bpmn"]["warnings"][0]["mainElementId"] == "book"
    assert press_deploy(rest, model(line()), **{"tenant-id": "a"}).status_code == 400
    assert press_deploy(rest, file()).status_code == 400
    assert rest.get("/process-definition") == []
