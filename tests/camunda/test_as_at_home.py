"""Where /engine-rest must answer as Camunda 7 does."""

import base64
from datetime import timedelta

import pytest

from tests.support.diagrams import (
    boundary,
    catch,
    element,
    end,
    error,
    job,
    line,
    message,
    model,
    start,
    tag,
    timer,
    user,
)

ANSWERS = {"complete": {}, "failure": {"retries": 2}, "bpmnError": {"errorCode": "NO"}}


def typed(**values):
    return {name: {"value": value} for name, value in values.items()}


def with_a_deadline(repeat="safe"):
    return model(
        line(job("pay", repeat), user("next")),
        [boundary("late", "pay", timer("PT10S")), user("chase")],
        [boundary("no", "pay", error("NO")), user("refuse")],
    )


def test_an_empty_list_is_refused_and_not_taken_for_no_filter(rest):
    rest.deploy(model(line(user("a"))))
    rest.start()
    for path, name in (
        ("/process-instance", "processInstanceIds"),
        ("/process-instance/count", "processDefinitionKeyIn"),
        ("/history/process-instance", "processInstanceIds"),
        ("/history/variable-instance", "processInstanceIdIn"),
        ("/task", "candidateGroups"),
        ("/task", "taskIdIn"),
        ("/external-task", "activityIdIn"),
    ):
        assert f"'{name}' is empty" in rest.post(path, 400, **{name: []})["message"]
    harmless = {"processDefinitionKeyNotIn": [], "tenantIdIn": [], "variables": [], "sorting": []}
    assert len(rest.post("/process-instance", **harmless)) == 1
    assert rest.get("/process-instance", processInstanceIds="") == []
    for query in ("process=", "state="):
        answer = rest.app.test_client().get(f"/api/v1/cases?{query}", auth=("", rest.token))
        assert answer.status_code in (400, 422)


@pytest.mark.parametrize("action", ANSWERS)
def test_a_discarded_answer_is_404_and_a_repeated_one_204(rest, action):
    rest.deploy(with_a_deadline())
    rest.start()
    [task] = rest.fetch("pay")
    rest.wait(timedelta(seconds=11))
    rest.answer(task, action, 404, **ANSWERS[action])

    case = rest.start()
    [task] = rest.fetch("pay")
    rest.call("DELETE", f"/process-instance/{case}", status=204)
    rest.answer(task, action, 404, **ANSWERS[action])

    rest.start()
    [task] = rest.fetch("pay")
    for _ in range(2):
        rest.answer(task, action, 204, **ANSWERS[action])


def test_a_late_success_that_counts_is_204_also_when_repeated(rest):
    rest.deploy(with_a_deadline("never"))
    rest.start()
    [task] = rest.fetch("pay")
    rest.wait(timedelta(seconds=11))
    for _ in range(2):
        rest.answer(task, "complete")
    assert rest.get("/incident/count") == {"count": 1}


def test_form_keys_startability_and_activity_types(rest):
    hidden = line(catch("wait", timer("PT1S")), user("a", formKey="app:a.html"))
    rest.deploy(model(hidden, isStartableInTasklist=False), model(line(), key="q"))
    rest.start()
    rest.wait(timedelta(seconds=1))
    [task] = rest.get("/task")
    assert task["formKey"] == "app:a.html"
    rest.post(f"/task/{task['id']}/complete", 204)
    kinds = {each["activityType"] for each in rest.get("/history/activity-instance")}
    assert kinds == {"startEvent", "intermediateTimer", "userTask", "noneEndEvent"}
    assert rest.get("/process-definition/key/p")["startableInTasklist"] is False
    startable = rest.get("/engine/default/process-definition", startableInTasklist="true")
    assert [each["key"] for each in startable] == ["q"]


def test_a_variable_comes_back_with_the_type_that_was_sent(rest):
    info = {"objectTypeName": "java.util.ArrayList<Item>"}
    info["serializationDataFormat"] = "application/json"
    sent = {
        "items": {"type": "Object", "value": '[{"a":1}]', "valueInfo": info},
        "tree": {"type": "Json", "value": '{"a":1}', "valueInfo": {}},
        "count": {"type": "Long", "value": 5, "valueInfo": {}},
        "page": {"type": "Xml", "value": "<a/>", "valueInfo": {}},
        "raw": {"type": "Bytes", "value": "AAE=", "valueInfo": {}},
    }
    rest.deploy(model(line(job("a"), job("b"), job("c"))))
    case = rest.start(variables={"small": {"type": "Short", "value": 1}})
    rest.answer(rest.fetch("a")[0], "complete", variables=sent)
    [task] = rest.fetch("b")
    assert task["variables"] == sent | {"small": {"type": "Short", "value": 1, "valueInfo": {}}}
    assert (
        rest.get(f"/process-instance/{case}/variables", deserializeValues="false")
        == (task["variables"])
    )
    rest.answer(task, "complete", variables={"count": {"type": "Integer", "value": 6}})
    assert rest.fetch("c")[0]["variables"]["count"]["type"] == "Integer"


def test_a_file_is_fetched_apart(rest):
    rest.deploy(model(line(job("a"))))
    info = {"filename": "a.html", "mimeType": "text/html"}
    file = {"type": "File", "value": base64.b64encode(b"\0<b>").decode(), "valueInfo": info}
    case = rest.start(variables={"scan": file})
    [task] = rest.fetch("a")
    assert task["variables"] == {"scan": file | {"value": None}}
    for place in (f"process-instance/{case}/variables", f"execution/{case}.2/localVariables"):
        got = rest.app.test_client().get(f"/engine-rest/{place}/scan/data", auth=("", rest.token))
        assert (got.data, got.mimetype) == (b"\0<b>", "application/octet-stream")
    rest.post("/process-definition/key/p/start", 400, variables={"scan": file | {"value": "*"}})


def test_a_worker_sets_variables_only_while_it_holds_a_job(rest):
    rest.deploy(model(line(job("a"), job("b"))))
    path, change = f"/process-instance/{rest.start()}/variables", typed(progress=50)
    worker = rest.with_token("service")
    worker.post(path, 403, modifications=change)
    worker.fetch("a")
    rest.with_token("service", topics=["b"]).post(path, 403, modifications=change)
    worker.post(path, 204, modifications=change)
    assert rest.get(f"{path}/progress")["value"] == 50


def test_messages_and_lists_choose_by_variables(rest):
    rest.deploy(
        model(line(catch("paid", message("Paid")), user("ship"))),
        model([start("first", message("Paid")), end()], key="q"),
    )
    one, two, three = (rest.start(variables=typed(order=n, shop=s)) for n, s in enumerate("aab"))

    def found(name, operator, value):
        variables = [{"name": name, "operator": operator, "value": value}]
        return {each["id"] for each in rest.post("/process-instance", variables=variables)}

    assert found("order", "gt", 0) == {two, three}
    assert found("shop", "like", "a%") == {one, two}
    assert found("missing", "neq", 1) == set()
    assert rest.get("/process-instance/count", variables="shop_eq_b") == {"count": 1}
    rest.get("/process-instance", 400, variables="shop_near_b")

    rest.post("/message", 400, messageName="Paid", correlationKeys=typed(shop="a"))
    rest.post("/message", 204, messageName="Paid", correlationKeys=typed(order=2))
    assert [each["processInstanceId"] for each in rest.get("/task")] == [three]
    sent = {"sum": {"value": 5, "type": "Long"}}
    results = rest.post(
        "/message", messageName="Paid", all=True, resultEnabled=True, processVariables=sent
    )
    for case in (one, two):
        assert rest.get(f"/process-instance/{case}/variables/sum")["type"] == "Long"
    assert [each["resultType"] for each in results] == [*["Execution"] * 2, "ProcessDefinition"]
    assert len(rest.get("/task", processVariables="shop_eq_a")) == 2


@pytest.mark.parametrize("cycle", ["R0/2040-01-01T00:00Z/P1D", "R3/2020-01-01T00:00Z/P1D"])
def test_a_cycle_that_never_fires_is_warned_of(rest, cycle):
    deployment = rest.engine.deploy([model([start("tick", timer(cycle=cycle)), end()])])
    assert [each.element for each in deployment.warnings if "never fires" in each.cause] == ["tick"]


def test_a_tasks_name_and_description_are_evaluated_when_it_opens(rest):
    task = element("userTask", "a", tag("documentation", "Up to ${sum}"), name="Pay ${who}")
    rest.deploy(model(line(task)))
    rest.start(variables=typed(who="Ada", sum=5))
    [found] = rest.get("/task")
    assert found["name"] == "Pay Ada"
    assert rest.get(f"/task/{found['id']}")["description"] == "Up to 5"
    assert [each["name"] for each in rest.get("/task", processInstanceId=rest.start())] == [
        "Pay ${who}"
    ]
