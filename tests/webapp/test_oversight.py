import csv
import io
from datetime import timedelta

import pytest
import sqlalchemy as sa
from flask import has_request_context

from amends.engine.actors import Actor
from amends.engine.commands import AssignTask, ClaimJob, CompleteTask, FailJob, SendMessage
from amends.engine.deployment.files import File
from amends.models.work.heartbeat import heartbeat
from tests.support.admin import change_user, create_user
from tests.support.diagrams import call, job, line, model, user
from tests.support.visitor import one_step, text_of, tree_of
from tests.support.waiting import wait_until

WAITING = "/overview/steps?process=claim&element=wait_for_report"
APPROVING = "/overview/steps?process=claim&element=approve_claim"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def act(office, lead, path, ticked=None, **form):
    keys = [f"{row.case_id}.{row.step}" for row in ticked or ()]
    given = {"shown_at": office.clock.now().isoformat(), "reason": "Agreed", "step": keys}
    return lead.send(path, given | {"scope": "all" if ticked is None else "ticked"} | form)


def table(response, delimiter=","):
    assert response.data.startswith(b"\xef\xbb\xbf")
    text = io.StringIO(response.data.decode("utf-8-sig"), newline="")
    return list(csv.DictReader(text, delimiter=delimiter))


def test_a_moved_deadline_leaves_the_risk_and_stands_in_the_history(office, visit):
    moved, _ = office.waiting_claim("moved"), office.waiting_claim("left")
    office.clock.advance(timedelta(days=9))
    lead = visit("lead")
    assert "2 have used more than 8 of 10 days" in lead.read("/overview")
    assert "Give a reason" in act(office, lead, WAITING, action="deadline", days=5, reason="")
    assert "either a number" in act(office, lead, WAITING, action="deadline")
    assert "time has passed" in act(office, lead, WAITING, action="deadline", days=-5)
    assert "1 step is changed" in act(office, lead, WAITING, [moved], action="deadline", days=5)
    assert "1 has used more than 8 of 10 days" in lead.read("/overview")
    history = lead.read(f"/cases/{moved.case_id}")
    assert "was moved from Mar 14" in history
    assert "Agreed" in history
    office.clock.advance(timedelta(days=2))
    office.engine.settle()
    assert "2 wait for the report ; 1 is overdue the oldest" in lead.read("/overview")


def test_all_means_all_that_were_in_the_list_when_it_was_shown(office, visit):
    office.claim_to_approve("early")
    shown_at = office.clock.now().isoformat()
    office.clock.advance(timedelta(seconds=1))
    late = office.claim_to_approve("late")
    lead = visit("lead")
    answer = act(office, lead, APPROVING, action="priority", priority=90, shown_at=shown_at)
    assert "1 step is changed" in answer
    assert office.step_at(late.case_id, "approve_claim").priority == 50


def test_workload_follows_a_reassignment_and_each_number_opens_its_list(office, visit):
    first, *_ = (office.claim_to_approve(f"claim-{n}") for n in range(3))
    lead = visit("lead")
    change_user(office.engine, "agent", processes=["trip"])
    for name, why in [("auditor", "nobody who"), ("none", "nobody who"), ("agent", "is limited")]:
        assert why in act(office, lead, APPROVING, action="assign", assignee=name)
    act(office, lead, APPROVING, [first], action="assign", assignee="clerk")
    numbers = tree_of(lead.get("/workload")).xpath("//td/a")
    assert [number.text for number in numbers] == ["1", "2"]
    for number in numbers:
        assert lead.read(number.get("href")).count("claim-") == int(number.text)


@on_sqlite
def test_cancelling_many_asks_first_and_never_passes_a_point_of_no_return(office, visit):
    final = user("final", amends={"irreversible": "true"})
    office.engine.deploy([model(line(final, user("after")))])
    free, past = office.start("p", "free"), office.start("p", "past")
    office.engine.execute(CompleteTask(past, office.step_at(past, "final").step))
    lead, path = visit("lead"), "/overview/steps?process=p"
    assert "cannot be taken back. Left out" in act(office, lead, path, action="cancel")
    assert office.state_of(free) == "active"
    answer = act(office, lead, path, action="cancel", confirmed="yes", override="yes")
    assert "1 case is cancelled. 1 case is past a point of no return" in answer
    assert [office.state_of(each) for each in (free, past)] == ["compensated", "active"]


def test_a_topic_without_a_worker_and_stopped_background_work_are_shown(office, visit):
    office.engine.deploy([model(line(job("orphan")))])
    office.start("p")
    lead = visit("lead")
    assert "no worker" not in lead.read("/overview")
    office.clock.advance(timedelta(minutes=3))
    assert "1 topic has no worker" in lead.read("/overview")
    assert "No worker" in lead.read("/topics")
    wait_until(lambda: "has stopped" not in lead.get("/overview").text)
    with office.engine.database.write() as connection:
        last = connection.scalar(sa.select(heartbeat.c.at))
        connection.execute(sa.update(heartbeat).values(at=last - timedelta(minutes=2)))
    assert "Background work has stopped" in lead.get("/tasks").text


def test_a_limited_lead_meets_nothing_of_other_processes(office, visit):
    change_user(office.engine, "lead", processes=["p"], groups=["clerks"])
    office.engine.deploy([model(line(user("ask")))])
    office.start("p", "mine")
    task, failed = office.claim_to_approve("secret-1"), office.unanswered_payment("secret-2")
    office.engine.execute(AssignTask(task.case_id, task.step, Actor("colleague")))
    office.claim_to_approve("secret-3")
    office.engine.execute(SendMessage("report", "secret-4"))
    lead, admin = visit("lead"), visit("admin")
    for path, theirs in {
        "/overview": "incident needs",
        "/overview/steps": "secret",
        "/overview/steps?free=1&group=clerks": "secret",
        "/workload": "colleague",
        "/incidents": "secret",
        "/messages": "secret",
        "/topics": "pay-claim",
        "/cases": "secret",
        "/cases?q=secret": "secret-1",
        "/tasks?show=all": "secret",
        "/processes": "claim",
        "/trends": "Started 4",
    }.items():
        assert theirs in admin.read(path), path
        assert theirs not in lead.read(path), path
    assert "secret" not in lead.read("/tasks")
    assert [row["Case"] for row in table(lead.get("/exports/steps.csv"))] == ["mine"]
    assert sum(int(row["Started"]) for row in table(lead.get("/exports/days.csv"))) == 1
    assert "Tick one" in act(office, lead, "/overview/steps", [task], action="assign")

    arguments = {"case_id": task.case_id, "step": task.step, "number": failed.incident}
    with office.engine.reading() as reader:
        arguments |= {"version_id": reader.current_version_id("claim"), "key": "claim"}
    arguments |= {"decision": "suspend"}
    form = {"reason": "No", "assignee": "lead", "action": "done", "shown_at": office.clock.now()}
    form |= {"day": "2030-03-09", "button": "any"}
    for rule in office.app.url_map.iter_rules():
        if rule.arguments and rule.arguments <= set(arguments):
            given = arguments | ({"case_id": failed.case_id} if "incident" in rule.rule else {})
            _, path = rule.build({name: given[name] for name in rule.arguments})
            for method in rule.methods & {"GET", "POST"}:
                response = lead.get(path) if method == "GET" else lead.post(path, form)
                assert response.status_code in (401, 403, 404), (method, path)
                assert "secret" not in response.text
    for path in ("/overview/steps", "/trends", "/exports/cases.csv", "/exports/step-times.csv"):
        assert lead.get(f"{path}?process=claim").status_code == 404
    for path in ("/topics/pause?topic=pay-claim", "/topics/resume?topic=x", "/messages/1"):
        assert lead.post(path, form).status_code == 403
    change_user(office.engine, "lead", roles=["auditor"])
    for path in ("/webhooks", "/users", "/grants"):
        assert lead.get(path).status_code == 403


@on_sqlite
def test_the_steps_of_a_called_process_go_with_their_case(office, visit):
    office.engine.deploy([model(line(user("ask")), key="child")])
    office.engine.deploy([model(line(call("it", "child")))])
    office.start("p", "through-parent")
    office.start("child", "by-itself")
    for process, key in (("p", "through-parent"), ("child", "by-itself")):
        change_user(office.engine, "lead", processes=[process])
        assert "1 is at “ask”" in visit("lead").read("/overview")
        assert [row["Case"] for row in table(visit("lead").get("/exports/steps.csv"))] == [key]


def test_an_export_keeps_text_as_text(office, visit, monkeypatch):
    monkeypatch.setattr("amends.engine.views.cases.ROWS_AT_ONCE", 2)
    guarded = ["=1+1", "+49 30", "-2", "@SUM(A1)", " =A1", "007", "1e5", "3/4", "1" * 16, "'a"]
    plain = ["4711", 'Zoë "Z"; 株式会社, Ltd', "12 Main Street", "two\nlines"]
    for n, payee in enumerate(guarded + plain):
        office.waiting_claim(f"key-{n}", payee)
    spanish = visit("auditor", "es")
    spanish.client.set_cookie("zone", "Europe/Berlin")
    response = spanish.get("/exports/cases.csv?process=claim")
    assert response.is_streamed
    rows = table(response, ";")
    expected = [f"'{text}" for text in guarded] + plain
    assert sorted(list(row.values())[5] for row in rows) == sorted(expected)
    assert {row["Started"] for row in rows} == {"2030-03-04 10:00:00"}
    assert len(table(visit("auditor").get("/exports/steps.csv?process=claim"))) == len(expected)


@on_sqlite
def test_markup_in_names_stays_text(office, visit):
    mark = "<x-mark>\"'"
    escaped = "&lt;x-mark>&quot;'"
    step = f'<userTask id="step" name="{escaped}" camunda:candidateGroups="{escaped}"/>'
    office.engine.deploy(
        [File("a.bpmn", one_step(step).replace(b'"Test"', f'"{escaped}"'.encode()))]
    )
    create_user(office.engine, mark, roles=["lead"], processes=["test"])
    done, taken, _ = (office.step_at(office.start("test", mark + n), "step") for n in "123")
    office.clock.advance(timedelta(hours=1))
    office.engine.execute(CompleteTask(done.case_id, done.step))
    office.engine.execute(AssignTask(taken.case_id, taken.step, Actor(mark)))
    admin = visit("admin")
    admin.post("/grants", {"holder": f"group:{mark}", "process": "test"})
    paths = "/overview /workload /trends /trends?process=test /users /users/new /groups /grants"
    paths += f" /overview/steps /overview/steps?assignee={mark} /overview/steps?free=1&group={mark}"
    paths += f" /groups/edit?name={mark} /users/edit?name={mark}"
    cancel = {"action": "cancel", "scope": "all", "shown_at": office.clock.now(), "reason": mark}
    posted = admin.post("/overview/steps", cancel), admin.post(f"/users/reset-link?name={mark}")
    for response in (*map(admin.get, paths.split()), *posted):
        assert mark in text_of(response), response.request.url
        assert "<x-mark" not in response.text, response.request.url


@on_sqlite
def test_the_number_of_queries_does_not_grow_with_the_rows_shown(office, visit):
    def add(n):
        create_user(office.engine, f"u{n}", roles=["staff"], groups=[f"g{n}"])
        task = office.claim_to_approve(f"k{n}")
        office.engine.execute(AssignTask(task.case_id, task.step, Actor(f"u{n}")))
        office.claim_to_approve(f"k{n}-free")
        office.engine.execute(SendMessage("report", f"nobody-{n}"))
        lead.post(f"{case}/correct", {"reason": "r", "variable.name": f"v{n}"} | value)

    def queries(path):
        lead.read(path)
        asked.clear()
        lead.read(path)
        return sum(asked)

    lead, asked = visit("admin"), []
    case = f"/cases/{office.unanswered_payment('k').case_id}"
    value = {"variable.kind": "text", "variable.text": "x"}
    paths = "/overview /overview/steps /workload /trends?process=claim /incidents /messages /topics"
    paths = [*paths.split(), "/users", "/groups", "/tasks?show=all", "/cases", "/cases?q=k", case]
    sa.event.listen(
        office.engine.database.pool,
        "before_cursor_execute",
        lambda *_: asked.append(has_request_context()),
    )
    add(0)
    few = {path: queries(path) for path in paths}
    for n in range(1, 6):
        add(n)
    assert all(few.values())
    assert {path: queries(path) for path in paths} == few


@on_sqlite
def test_an_incident_leads_to_its_topic_and_a_list_is_confirmed_by_its_count(office, visit):
    steps = job("mail", None, extensions='<camunda:executionListener event="start" class="Note"/>')
    office.engine.deploy([model(line(steps))])

    def fail(key, element):
        step = office.step_at(office.start("p", key), element)
        taken = office.engine.execute(ClaimJob(step.case_id, step.step, "w"))
        office.engine.execute(FailJob(taken.id, "unknown", "Down"))
        return office.step_at(step.case_id, element, failed=True)

    first, *_ = (fail(key, "mail#before1") for key in "ABC")
    lead, page = visit("lead"), f"/incidents/{first.case_id}/{first.incident}"
    for path in (f"/cases/{first.case_id}", "/overview", "/incidents", page):
        assert "mail: Note" in lead.read(path)
    assert "Declare Note safe to repeat" in lead.read(page)
    again = {"action": "again", "reason": "Checked", "shown_at": office.clock.now().isoformat()}
    chosen = again | {"scope": "ticked", "incident": f"{first.case_id}.{first.incident}"}
    assert "Send 3 steps again" in lead.send(f"{page}/group", again | {"scope": "all", "count": 2})
    asked = tree_of(lead.post(f"{page}/group", chosen))
    shown = {each.name: each.get("value") for each in asked.xpath("//main//form//input[@name]")}
    assert "1 incident is resolved" in lead.send(f"{page}/group", shown | {"reason": "Checked"})
    assert "the 2 open incidents" in lead.read("/topics/declare-safe?topic=Note")
    said = lead.send("/topics/declare-safe?topic=Note", {"reason": "It only logs", "retry": "yes"})
    assert "2 incidents are resolved" in said
    assert "No incident is open" in lead.read("/incidents")
