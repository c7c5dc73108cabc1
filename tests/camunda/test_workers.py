from datetime import timedelta
from decimal import Decimal

import pytest

from tests.support.diagrams import catch, job, line, model, receive, timer, user

PAY = model(line(job("pay", "never"), user("check")))
BOOK = model(line(job("book"), user("check")))


def values(typed):
    return {name: each["value"] for name, each in typed.items()}


def test_the_workers_count_decides_the_retries_of_a_safe_step(rest):
    rest.deploy(BOOK)
    rest.start()
    [task] = rest.fetch("book")
    assert (task["retries"], task["lockExpirationTime"]) == (None, "2027-03-01T09:01:00.000+0000")
    for left in range(7, 0, -1):  # More than the model's five attempts.
        rest.answer(
            task,
            "failure",
            errorMessage="Full",
            errorDetails="at 3",
            retries=left,
            retryTimeout=900,
        )
        assert rest.fetch("book") == []
        rest.wait(timedelta(milliseconds=900))
        [task] = rest.fetch("book")
        assert [task[name] for name in ("retries", "errorMessage", "errorDetails")] == [
            left,
            "Full",
            "at 3",
        ]
    rest.answer(task, "failure", errorMessage="Still full", retries=0)
    [incident] = rest.get("/incident", incidentType="failedExternalTask")
    [listed] = rest.get("/external-task", noRetriesLeft="true")
    assert incident["incidentMessage"] == listed["errorMessage"] == "Still full"
    assert incident["configuration"] == listed["id"]
    rest.call("PUT", f"/external-task/{listed['id']}/retries", {"retries": 2}, 204)
    assert rest.get("/incident/count") == {"count": 0}
    assert rest.fetch("book")[0]["retries"] == 2


@pytest.mark.parametrize("ending", ["failure", "unlock", "silence"])
def test_a_never_step_is_not_sent_twice(rest, ending):
    rest.deploy(PAY)
    rest.start()
    [task] = rest.fetch("pay")
    if ending != "silence":
        rest.answer(task, ending, retries=3)
    rest.wait(timedelta(days=1))
    [listed] = rest.get("/external-task")
    refusal = rest.call("PUT", f"/external-task/{listed['id']}/retries", {"retries": 1}, 400)
    assert "must never run twice" in refusal["message"]
    for attempt in (1, 2):
        rest.answer({"id": f"{task['executionId']}.{attempt}"}, "lock", 400, lockDuration=1000)
    assert rest.fetch("pay") == []
    assert rest.get("/incident/count") == {"count": 1}
    rest.answer(task, "complete")
    assert (rest.get("/incident"), len(rest.get("/task"))) == ([], 1)


def test_no_retries_hold_a_job_back(rest):
    rest.deploy(PAY)
    rest.start()
    path = f"/external-task/{rest.get('/external-task')[0]['id']}/retries"
    rest.call("PUT", path, {"retries": 0}, 204)
    assert (rest.fetch("pay"), rest.get("/incident/count")) == ([], {"count": 1})
    rest.call("PUT", path, {"retries": 1}, 204)
    assert len(rest.fetch("pay")) == 1
    rest.call("PUT", path, {"retries": 0}, 400)


def test_locks(rest):
    rest.deploy(BOOK)
    rest.start()
    [task] = rest.get("/external-task", notLocked="true")
    rest.answer(task, "lock", lockDuration=1000)
    for action in ("complete", "failure", "bpmnError", "extendLock", "lock"):
        body = {"workerId": "other", "errorCode": "E", "newDuration": 5, "lockDuration": 5}
        assert "'w' holds" in rest.answer(task, action, 400, **body)["message"]
    rest.answer(task, "extendLock", newDuration=120_000)
    rest.wait(timedelta(seconds=119))
    assert rest.get(f"/external-task/{task['id']}")["workerId"] == "w"
    rest.answer(task, "unlock")
    rest.answer(task, "extendLock", 400, newDuration=1000)
    [again] = rest.fetch("book")
    rest.answer(again, "complete")
    rest.answer(again, "complete")
    assert rest.answer({"id": "nothing"}, "complete", 404).keys() == {"type", "message", "code"}


def test_local_variables(rest):
    step = job("book", inputs={"room": "12"}, outputs={"code": "${ref}"}, undo="unbook")
    rest.deploy(model(line(step, user("check"))))
    case = rest.start(variables={"ref": {"value": "old"}, "guest": {"value": "Ada"}})
    [task] = rest.fetch("book", localVariables=True, includeExtensionProperties=True)
    assert values(task["variables"]) == {"room": "12"}
    assert task["extensionProperties"] == {
        "amends.repeat": "safe",
        "amends.idempotencyKey": task["executionId"],
    }
    local = {"ref": {"value": "local"}, "secret": {"value": 1}}
    rest.answer(task, "complete", variables={"ref": {"value": "new"}}, localVariables=local)
    assert values(rest.get(f"/process-instance/{case}/variables")) == {
        "ref": "new",
        "guest": "Ada",
        "code": "local",
    }


def test_filters_narrow_a_fetch(rest):
    rest.deploy(*(model(line(job("book")), key=key, amends={"search": "tier"}) for key in "pq"))
    cases = {
        (key, tier): rest.start(
            key, businessKey=f"{key}{tier}", variables={"tier": {"value": tier}}
        )
        for key in "pq"
        for tier in (1, 2)
    }

    def fetched(**filters):
        return [task["processInstanceId"] for task in rest.fetch("book", **filters)]

    q = rest.get("/process-definition/key/q")["id"]
    assert fetched(processDefinitionKey="p", processDefinitionKeyIn=["q"]) == []
    assert fetched(processDefinitionId="from-another-engine") == []
    assert fetched(businessKey="q2") == [cases["q", 2]]
    assert fetched(processDefinitionIdIn=[q]) == [cases["q", 1]]
    assert fetched(processVariables={"tier": 2}) == [cases["p", 2]]
    assert "amends.search" in rest.fetch("book", 400, processVariables={"x": 1})["message"]
    rest.fetch("book", 400, tenantIdIn=["a"])
    for name in ("processDefinitionKeyIn", "processDefinitionIdIn", "tenantIdIn"):
        assert f"'{name}' is an empty list" in rest.fetch("book", 400, **{name: []})["message"]
    rest.fetch("book", 400, processDefinitionVersionTag="a")
    [last] = rest.fetch("book", variables=["absent"], processVariables={}, withoutTenantId=True)
    assert last["variables"] == {}


def test_typed_variables_round_trip(rest):
    rest.deploy(model(line(receive("wait", "go"), job("book"))))
    sent = {
        "text": ("String", "2022-10-25T22:21:25Z \0 日本"),
        "yes": ("Boolean", True),
        "small": ("Integer", -(2**31)),
        "large": ("Long", 2**63 - 1),
        "money": ("Double", Decimal("1234567890123456789.10")),
        "whole": ("Double", 3),
        "when": ("Date", "2022-10-25T22:21:25.683+0300"),
        "nothing": ("Null", None),
        "order": ("Json", '{"lines":[{"price":0.10}]}'),
    }
    typed = {name: {"type": kind.lower(), "value": value} for name, (kind, value) in sent.items()}
    case = rest.start(variables=typed)
    rest.post("/message", 204, messageName="go")
    [task] = rest.fetch("book")
    assert {name: (v["type"], v["value"]) for name, v in task["variables"].items()} == sent
    order = rest.get(f"/process-instance/{case}/variables/order")
    assert (order["type"], order["value"]) == ("Object", {"lines": [{"price": Decimal("0.10")}]})


def test_a_date_sets_a_timer(rest):
    rest.deploy(model(line(catch("wait", timer(date="${when}")), job("book"))))
    rest.start(variables={"when": {"type": "Date", "value": "2027-03-01T13:00:00.000+0300"}})
    rest.wait(timedelta(minutes=59))
    assert rest.fetch("book") == []
    rest.wait(timedelta(minutes=1))
    assert len(rest.fetch("book")) == 1


def test_a_variable_that_cannot_be_kept_is_refused_by_name(rest):
    rest.deploy(BOOK)
    java = {"serializationDataFormat": "application/x-java-serialized-object"}
    for typed in (
        {"type": "File", "value": "no base64"},
        {"type": "Bytes", "value": [0]},
        {"type": "Object", "value": "rO0=", "valueInfo": java},
        {"type": "String", "value": "pin", "valueInfo": {"transient": True}},
        {"type": "Integer", "value": 2**31},
        {"type": "Long", "value": Decimal("1.5")},
        {"type": "Long", "value": "1e999999999"},
        {"type": "Double", "value": "NaN"},
        {"type": "Date", "value": 5},
        {"type": "Json", "value": "[" * 100_000},
    ):
        refusal = rest.post("/process-definition/key/p/start", 400, variables={"odd": typed})
        assert "'odd'" in refusal["message"]
    assert rest.get("/history/process-instance/count") == {"count": 0}


def test_a_token_keeps_to_its_limits(rest):
    rest.deploy(BOOK, model(line(job("book"), job("pay")), key="q"))
    mine, other = rest.start(), rest.start("q")
    limited = rest.with_token("service", topics=["book"], processes=["p"])
    limited.fetch("pay", 403)
    assert [task["processInstanceId"] for task in limited.fetch("book")] == [mine]
    limited.answer(rest.fetch("book")[0], "complete", 404)
    for path in ("/process-instance", "/external-task", "/process-definition"):
        assert (len(limited.get(path)), len(rest.get(path))) == (1, 2)
    limited.get(f"/process-instance/{other}/variables", 404)
    assert limited.get("/history/activity-instance", processInstanceId=other) == []
    limited.post("/process-definition/key/q/start", 403)
