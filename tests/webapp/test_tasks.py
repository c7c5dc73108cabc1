from datetime import timedelta

import pytest

from amends.engine.actors import Actor
from amends.engine.commands import Action, AssignTask, CompleteTask, ResolveIncident, SetVariables
from amends.engine.deployment.files import File
from amends.engine.errors import Forbidden
from amends.models.cases import searching
from amends.models.people import autosaves
from tests.support import diagrams as d
from tests.support.admin import change_user, door_of
from tests.support.visitor import one_step, tree_of

APPROVE = {"field.decision": "approve"}
AWAY = {"stand_in": "agent", "first": "2030-03-05", "last": "2030-03-06"}


def path_of(task):
    return f"/tasks/{task.case_id}/{task.step}"


def keys(visitor, query=""):
    """The keys of the listed tasks' cases."""
    rows = tree_of(visitor.get(f"/tasks?{query}")).xpath("//a[@class='item']//div[@class='aside']")
    return [row.text_content().split("·")[0].split()[-1] for row in rows]


def second_approval(office, first_by):
    first = office.claim_to_approve("1", damage=20000)
    first_by.post(path_of(first), APPROVE)
    return path_of(office.step_at(first.case_id, "second_approval"))


def test_lists_and_filters(office, visit):
    clerk, colleague = visit("clerk"), visit("colleague")
    one, two, three = (office.claim_to_approve(key) for key in ("A1", "A2", "B3"))
    office.claim_to_approve("B4", payee="Jörg Müller")
    clerk.post(f"{path_of(one)}/claim")
    colleague.post(f"{path_of(two)}/claim")
    clerk.post(path_of(three), APPROVE)
    expected = {
        "": ["A1", "B4"],
        "show=mine": ["A1"],
        "show=groups": ["A1", "A2", "B4"],
        "show=done": ["B3"],
        "show=done&q=a1": [],
        "show=groups&q=a2": ["A2"],
        "q=muller": ["B4"],
        "kind=claim+approve_claim": ["A1", "B4"],
        "kind=claim+second_approval": [],
        "kind=trip": [],
        "deadline=overdue": [],
    }
    assert {query: sorted(keys(clerk, query)) for query in expected} == expected
    assert keys(colleague, "show=done") == []


def test_finished_cases_do_not_crowd_a_task_out_of_the_search(office, visit, monkeypatch):
    monkeypatch.setattr(searching, "FEW_MATCHES", 2)
    for key in ("K1", "K2"):
        office.waiting_claim(key)
    office.claim_to_approve("K3", payee="Ada Zed")
    office.claim_to_approve("L4", payee="Ben Other")
    assert keys(visit("clerk"), "q=k") == keys(visit("clerk"), "q=ada") == ["K3"]


def test_a_lead_who_is_limited_reaches_no_other_task(office, visit):
    task = office.claim_to_approve("1")
    change_user(office.engine, "lead", processes=["trip"])
    lead = visit("lead")
    assert keys(lead, "show=all") == []
    assert lead.get(path_of(task)).status_code == 404
    assert lead.post(f"{path_of(task)}/assign", {"assignee": "clerk"}).status_code == 404


def test_the_next_task_keeps_to_the_filter_and_is_taken(office, visit):
    first, _, wanted = (office.claim_to_approve(key) for key in ("X1", "Y2", "X3"))
    clerk, sent = visit("clerk"), APPROVE | {"next": ""}
    assert clerk.post(f"{path_of(first)}?q=x", sent).location == f"{path_of(wanted)}?q=x"
    assert keys(visit("colleague")) == ["Y2"]
    assert clerk.post(f"{path_of(wanted)}?q=x", sent).location == "/tasks?q=x"


def test_a_search_finds_the_cases_that_someone_takes_part_in(office, visit):
    office.engine.deploy([d.model(d.line(d.user("step", assignee="${who}")))])
    own = office.step_at(office.start("p", "K-own", who="clerk"), "step")
    office.start("p", "K-other", who="agent")
    clerk = visit("clerk")

    def found(query="q=k-"):
        return [word for word in clerk.read(f"/cases?{query}").split() if word.startswith("K-")]

    assert found() == ["K-own"]
    clerk.send(path_of(own))
    assert (found(), found("q=k-&process=claim")) == (["K-own"], [])
    change_user(office.engine, "clerk", processes=["claim"])
    assert found() == found("q=k-&process=p") == []


@pytest.mark.parametrize("is_closed", [False, True])
def test_someone_who_may_not_see_the_case_gets_back_only_what_they_typed(office, visit, is_closed):
    path = path_of(office.claim_to_approve("1"))
    secrets = ["Approve", "Decision", "clerk"]
    if is_closed:
        visit("clerk").post(path, APPROVE)
    else:
        visit("clerk").post(f"{path}/claim")
    sent = APPROVE | {"field.remark": "<b>Half an hour's work"}
    colleague, stranger = (visit(name).send(path, sent) for name in ("colleague", "agent"))
    assert [word for word in secrets if word in colleague] == secrets
    assert [word for word in secrets if word in stranger] == []
    assert "<b>Half an hour's work" in stranger


def test_a_lane_is_a_group_while_that_has_a_member(office, visit):
    lane = d.tag("lane", d.tag("flowNodeRef", "step"), id="lane", name="Travel")
    office.engine.deploy(
        [File("t.bpmn", one_step('<userTask id="step"/>' + d.tag("laneSet", lane)))]
    )
    task = office.step_at(office.start("test", "1"), "step")
    clerk, agent = visit("clerk"), visit("agent")
    assert (keys(clerk), keys(agent)) == ([], ["1"])
    assert "1" in agent.read("/cases?process=test").split()
    actor = door_of(office.engine, "clerk").by
    with pytest.raises(Forbidden, match="is for Travel"):
        office.engine.execute(CompleteTask(task.case_id, task.step, {}, actor))
    change_user(office.engine, "agent", disabled=True)
    assert keys(clerk) == ["1"]
    assert clerk.post(path_of(task)).status_code == 303


def test_a_task_is_handed_over_only_to_someone_who_could_take_it(office, visit):
    path, clerk = path_of(office.claim_to_approve("1")), visit("clerk")
    offered = tree_of(clerk.get(path)).xpath("//select[@name='assignee']/option/@value")
    assert offered == ["", "colleague"]
    assert clerk.post(f"{path}/hand-over", {"assignee": "agent"}).status_code == 403
    for name in ("auditor", "nobody"):
        assert "nobody who can do tasks" in clerk.send(f"{path}/hand-over", {"assignee": name})
    clerk.post(f"{path}/hand-over", {"assignee": "colleague"})
    assert keys(visit("colleague"), "show=mine") == ["1"]
    assert "colleague has taken" in clerk.send(f"{path}/hand-over", {"assignee": "clerk"})
    assert "colleague has this task" in clerk.get(f"{path}/news").text


def test_a_stand_in_has_the_tasks_of_the_absent_for_those_days(office, visit):
    one, two, _ = (office.claim_to_approve(key) for key in "123")
    clerk, agent = visit("clerk"), visit("agent")
    for task in (one, two):
        clerk.post(f"{path_of(task)}/claim")
    clerk.post("/absence", AWAY)
    assert keys(agent) == []
    office.clock.advance(timedelta(days=2))
    assert sorted(keys(agent)) == ["1", "2"]
    assert agent.post(path_of(one), APPROVE).status_code == 303
    assert "in place of clerk" in clerk.read(f"/cases/{one.case_id}")
    office.clock.advance(timedelta(days=1))
    assert keys(agent) == []
    assert agent.post(path_of(two), APPROVE).status_code == 404


def test_only_a_lead_arranges_the_absence_of_another(office, visit):
    assert visit("agent").post("/absence?name=clerk", AWAY).status_code == 403
    assert visit("lead").post("/absence?name=clerk", AWAY).status_code == 303
    clerk = visit("clerk")
    assert "agent stands in from Mar 5, 2030 to Mar 6, 2030" in clerk.read("/tasks")
    for wrong in ({"stand_in": "clerk"}, {"last": "2030-03-01"}, {"last": "9999-12-31"}):
        assert clerk.post("/absence", AWAY | wrong).status_code == 422
    assert "stands in from" not in clerk.send("/absence", {"end": "2030-03-05T00:00:00+00:00"})


def test_four_eyes_hold_for_a_hand_over_and_a_stand_in(office, visit):
    clerk, colleague = visit("clerk"), visit("colleague")
    second = second_approval(office, clerk)
    colleague.post(f"{second}/claim")
    assert colleague.post(f"{second}/hand-over", {"assignee": "clerk"}).status_code == 403
    colleague.post("/absence", AWAY | {"stand_in": "clerk", "first": "2030-03-04"})
    assert keys(clerk) == keys(clerk, "show=mine") == []
    assert clerk.post(f"{second}/claim").status_code == 403
    case_id, step = second.split("/")[2:]
    actor = door_of(office.engine, "clerk").by
    with pytest.raises(Forbidden, match="someone else must do"):
        office.engine.execute(CompleteTask(case_id, int(step), {}, actor))


@pytest.mark.parametrize("action", [Action.DONE, Action.SKIP])
def test_four_eyes_hold_when_an_incident_is_resolved(office, action):
    first = d.user("a", priority="${missing}")
    second = d.user("b", priority="${late}", amends={"notSameAs": "a"})
    office.engine.deploy([d.model(d.line(first, second))])
    case_id, execute = office.start("p"), office.engine.execute

    def resolve(element, action):
        row = office.step_at(case_id, element, failed=True)
        execute(ResolveIncident(case_id, row.step, row.incident, action, "Why", {}, "E", by="lead"))
        return row.step

    resolve("a", action)
    for deciding in (Action.DONE, Action.SKIP, Action.ERROR):
        with pytest.raises(Forbidden):
            resolve("b", deciding)
    execute(SetVariables(case_id, {"late": 1}))
    step = resolve("b", Action.RETRY)
    with pytest.raises(Forbidden):
        execute(AssignTask(case_id, step, Actor("lead")))


def test_a_task_that_is_put_off_comes_back_on_the_day_or_before_its_deadline(office, visit):
    office.engine.deploy([d.model(d.line(d.user("a", dueDate="2030-03-14T09:00:00Z")))])
    clerk = visit("clerk")
    for key, day in [("soon", "2030-03-06"), ("late", "2030-04-01")]:
        path = path_of(office.step_at(office.start("p", key), "a"))
        assert "in the future" in clerk.send(f"{path}/follow-up", {"day": "2030-03-01"})
        clerk.post(f"{path}/follow-up", {"day": day})
    assert (keys(clerk), sorted(keys(clerk, "show=later"))) == ([], ["late", "soon"])
    assert keys(clerk, "q=late") == ["late"]
    office.clock.advance(timedelta(days=2))
    assert keys(clerk) == ["soon"]
    office.clock.advance(timedelta(days=7))
    assert sorted(keys(clerk, "deadline=at_risk")) == ["late", "soon"]


def test_autosaved_input_is_its_writers_alone_and_ends_when_it_is_sent(office, visit):
    clerk, page = visit("clerk"), "/processes/claim/start"
    typed = {"field.claimNumber": "9", "field.policyNumber": "P", "field.payee": "Half a na"}
    clerk.post(f"/autosave?page={page}", typed)
    assert "Half a na" in visit("clerk").get(page).text
    assert "Half a na" not in visit("colleague").get(page).text
    assert clerk.post(page, typed | {"field.estimate": "5"}).status_code == 303
    assert "Half a na" not in clerk.get(page).text


def test_the_oldest_autosave_makes_room(office, visit, monkeypatch):
    monkeypatch.setattr(autosaves, "KEPT_FOR_EACH", 2)
    for page in "abc":
        office.clock.advance(timedelta(seconds=1))
        visit("clerk").post(f"/autosave?page={page}", {"field.note": "Typed"})
    with office.engine.reading() as reader:
        assert [page for page in "abc" if autosaves.find(reader.connection, "clerk", page)] == [
            "b",
            "c",
        ]
