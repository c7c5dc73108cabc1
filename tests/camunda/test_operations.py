from datetime import timedelta

import pytest

from tests.support.admin import change_user, create_user
from tests.support.diagrams import (
    catch,
    end,
    job,
    line,
    message,
    model,
    receive,
    signal,
    start,
    sub,
    user,
)

APPROVAL = model(line(sub("review", line(user("approve", candidateGroups="clerks"))), job("pay")))
LISTS = [
    "/deployment",
    "/process-definition",
    "/process-instance",
    "/task",
    "/external-task",
    "/incident",
    "/history/process-instance",
    "/history/activity-instance",
]


def ids(found):
    return [each["id"] for each in found]


def test_instances_and_their_history(rest):
    rest.deploy(APPROVAL)
    first = rest.start(businessKey="A-1", variables={"n": {"value": 1}})
    rest.wait(timedelta(seconds=1))
    second = rest.start(businessKey="B-1")
    assert ids(rest.get("/process-instance", businessKeyLike="A%")) == [first]
    for pattern in ("a%", "A*", "[A]-1", "A-\\1", "A-1\\"):
        assert rest.get("/process-instance", businessKeyLike=pattern) == []
    newest = {"sorting": [{"sortBy": "businessKey", "sortOrder": "desc"}], "tenantIdIn": None}
    assert ids(rest.post("/process-instance", activityIdIn=["approve"], **newest)) == [
        second,
        first,
    ]
    assert ids(rest.get("/process-instance", firstResult=1, maxResults=1)) == [second]
    assert rest.post("/process-instance/count", withIncident=True) == {"count": 0}

    [review] = rest.get(f"/process-instance/{first}/activity-instances")["childActivityInstances"]
    [approve] = review["childActivityInstances"]
    assert (review["activityType"], approve["activityId"]) == ("subProcess", "approve")

    rest.call("PUT", f"/process-instance/{first}/variables/n", {"value": 2}, 204)
    rest.call("DELETE", f"/process-instance/{first}", status=204)
    rest.get(f"/process-instance/{first}", 404)
    [ended] = rest.get("/history/process-instance", finished="true")
    assert (ended["state"], ended["durationInMillis"]) == ("EXTERNALLY_TERMINATED", 1000)
    [variable] = rest.get("/history/variable-instance", processInstanceId=first, variableName="n")
    assert (variable["type"], variable["value"]) == ("Integer", 2)
    steps = rest.get("/history/activity-instance", activityId="approve")
    assert [(step["canceled"], step["endTime"]) for step in steps] == [
        (True, "2027-03-01T09:00:01.000+0000"),
        (False, None),
    ]


def test_a_filter_that_is_not_supported_is_refused(rest):
    rest.deploy(APPROVAL)
    rest.start()
    for path in LISTS:
        assert rest.get(f"{path}/count") == {"count": len(rest.get(path))}
        for each in (path, f"{path}/count"):
            assert "'tenantIdIn'" in rest.get(each, 400, tenantIdIn="a")["message"]
            rest.post(each, 400, taskVariables=[{"name": "a", "operator": "eq", "value": 1}])
        rest.get(path, 400, sortBy="colour", sortOrder="asc")
        rest.get(path, 400, maxResults="-1")
    rest.get("/history/variable-instance", 400, variableName="n")
    rest.post("/task", 400, assignee="a\0")
    rest.post("/task", 400, dueBefore=3)
    rest.post("/task", 400, dueBefore="0001-01-01T00:00:00.000+0500")
    assert rest.get("/job", 404)["type"] == "RestException"


def test_tasks(rest):
    rest.deploy(APPROVAL)
    case = rest.start(variables={"n": {"value": 1}})
    create_user(rest.engine, "ada", roles=["staff"], groups=["clerks"])
    assert rest.get("/task", candidateUser="bob") == rest.get("/task", candidateGroup="x") == []
    [task] = rest.get("/task", candidateUser="ada")
    path = f"/task/{task['id']}"
    assert rest.get(f"{path}/variables")["n"]["value"] == 1
    service = rest.with_token("service")
    service.post(f"{path}/claim", 403, userId="ada")
    service.post(f"{path}/complete", 403)
    rest.post(f"{path}/claim", 400, userId="bob")
    task_list = rest.with_token("service", task_list=True)
    task_list.post(f"{path}/claim", 204, userId="bob")
    assert "bob has taken" in rest.post(f"{path}/claim", 400, userId="ada")["message"]
    assert rest.post("/task", candidateGroups=["clerks"]) == []
    assert len(rest.post("/task", candidateGroups=["clerks"], includeAssignedTasks=True)) == 1
    rest.post(f"{path}/unclaim", 204)
    rest.with_token("staff", acts_as="ada").post(f"{path}/claim", 204, userId="ada")
    assert rest.get(path)["assignee"] == "ada"
    task_list.post(f"{path}/complete", 204, variables={"ok": {"value": True}})
    rest.get(path, 404)
    [done] = rest.get("/history/activity-instance", processInstanceId=case, activityId="approve")
    assert done["assignee"] == "ada"
    assert rest.fetch("pay")[0]["variables"]["ok"]["value"] is True


@pytest.mark.parametrize("route", ["claim", "assignee"])
def test_a_task_does_not_go_to_an_account_that_could_not_open_it(rest, route):
    rest.deploy(APPROVAL)
    rest.start()
    rest, path = rest.with_token("lead", task_list=True), f"/task/{rest.get('/task')[0]['id']}"
    create_user(rest.engine, "auditor", roles=["auditor"])
    create_user(rest.engine, "limited", roles=["staff"], processes=["other"])
    create_user(rest.engine, "gone", roles=["staff"])
    change_user(rest.engine, "gone", disabled=True)
    create_user(rest.engine, "ada", roles=["staff"], processes=["p"])
    for name in ("auditor", "limited", "gone", " gone "):
        assert name.strip() in rest.post(f"{path}/{route}", 400, userId=name)["message"]
    rest.post(f"{path}/{route}", 400, userId="a\0")
    assert rest.get(path)["assignee"] is None
    for name in ("ada", "known to another task list"):
        rest.post(f"{path}/{route}", 204, userId=name)
        assert rest.get(path)["assignee"] == name
        rest.post(f"{path}/assignee", 204, userId=None)


def test_messages_and_signals(rest):
    path = [start("s", message("order")), receive("wait", "paid"), catch("c", signal("go")), end()]
    rest.deploy(model(path))
    rest.post("/message", 400, messageName="paid", businessKey="1")
    [first], [second] = (
        rest.post("/message", messageName="order", businessKey=key, resultEnabled=True)
        for key in "12"
    )
    assert first["resultType"] == "ProcessDefinition"
    rest.wait(timedelta(0))
    assert rest.get("/process-instance/count", activityIdIn="wait") == {"count": 2}
    rest.post("/message", 400, messageName="paid")
    rest.post("/message", 400, messageName="paid", businessKey="1", correlationKeys={"a": {}})
    rest.post("/message", 204, messageName="paid", businessKey="1")
    case = second["processInstance"]["id"]
    [result] = rest.post("/message", messageName="paid", processInstanceId=case, resultEnabled=True)
    assert result["execution"]["processInstanceId"] == case
    rest.post("/signal", 204, name="go")
    rest.wait(timedelta(0))
    assert rest.get("/history/process-instance/count", completed="true") == {"count": 2}
