"""Access follows the person: their tasks, sessions and tokens change with their account."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

from amends.engine.access.tasks import audiences_of
from amends.engine.errors import Conflict, Invalid, NotFound, Rejected
from amends.engine.operations import accounts, groups, signing_in, staffing, tasks
from amends.engine.testing import Kit
from amends.engine.views import tasks as lists
from amends.engine.views.terms import Grant
from tests.support import diagrams as d
from tests.support.admin import (
    change_user,
    create_token,
    create_user,
    door,
    door_of,
    find_user,
)
from tests.support.api import Caller
from tests.support.visitor import tree_of

PASSWORD = "a long password"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def opened(visitor, path):
    """The page's first form, as a browser would send it untouched."""
    values = {}
    for name, value in tree_of(visitor.get(path)).xpath("//main//form")[0].form_values():
        values.setdefault(name, []).append(value)
    return values


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("/users/edit?name=clerk", {"groups": ""}),
        ("/users/edit?name=clerk", {"disabled": "yes"}),
        ("/groups/edit?name=clerks", {"members": "colleague"}),
    ],
)
def test_tasks_taken_through_a_group_go_back_to_it(office, visit, path, change):
    taken, given = office.claim_to_approve("1"), office.claim_to_approve("2")
    admin = visit("admin")
    form = opened(admin, path) | change
    visit("clerk").post(f"/tasks/{taken.case_id}/{taken.step}/claim")
    visit("lead").post(f"/tasks/{given.case_id}/{given.step}/assign", {"assignee": "clerk"})

    def holders():
        return [office.step_at(each.case_id, each.element).assignee for each in (taken, given)]

    is_disabled = "disabled" in change
    assert f"{1 + is_disabled} task" in admin.send(path, form)
    assert (holders(), find_user(office.engine, "clerk").groups) == (["clerk"] * 2, ("clerks",))
    admin.post(path, form | {"confirmed": "yes"})
    assert holders() == [None, None if is_disabled else "clerk"]
    visit("clerk").post(f"/tasks/{taken.case_id}/{taken.step}", {"field.decision": "approve"})
    assert "went back to its group" in admin.read(f"/cases/{taken.case_id}")
    assert office.state_of(taken.case_id) == "active"


def test_a_task_with_no_candidates_keeps_to_those_who_see_its_process(office):
    engine = office.engine
    engine.deploy([d.model(d.line(d.user("ask")))])
    task = office.step_at(office.start("p"), "ask")

    def whose():
        doors = {name: door_of(engine, name) for name in ("agent", "clerk")}
        return [name for name in doors if lists.find(doors[name], None, lists.Wanted(), 1).rows]

    assert whose() == ["agent", "clerk"]
    groups.give(door(engine), Grant("group", "clerks", "p"))
    assert whose() == ["clerk"]
    with pytest.raises(NotFound):
        tasks.complete(door_of(engine, "agent"), task.case_id, task.step, {})
    tasks.complete(door_of(engine, "clerk"), task.case_id, task.step, {})


@pytest.mark.parametrize("seed", range(4))
def test_the_lists_hold_just_the_tasks_that_someone_may_do(database_url, seed):
    """The rule is in Python for one task, and in SQL for lists."""
    chance, names, teams = random.Random(seed), ["ann", "ben", "cy", "di"], ["a", "b", "desk"]
    lanes = d.tag("laneSet", d.tag("lane", d.tag("flowNodeRef", "laned"), id="l", name="Desk"))
    kinds = {
        "grouped": {"candidateGroups": "a"},
        "named": {"candidateUsers": "ann,ben"},
        "assigned": {"assignee": "cy"},
        "laned": {},
        "anyone": {},
    }
    second = d.user("second", candidateGroups="a,b", amends={"notSameAs": "first"})
    paths = [["s", d.user(name, **whose)] for name, whose in kinds.items()]
    models = (
        d.model([d.start("s"), d.user("first"), second], *paths, lanes),
        d.model(d.line(d.user("free")), key="q"),
    )
    with Kit(*models, database_url=database_url) as kit:
        for name in names:
            limit = chance.choice([[], [], ["p"], ["q"]])
            create_user(
                kit.engine,
                name,
                ["staff"],
                groups=chance.sample(teams, chance.randint(0, 2)),
                processes=limit,
            )
        if chance.random() < 0.5:
            groups.give(kit.door, Grant("user", chance.choice(names), "q"))
        now = kit.clock.now()
        staffing.set_absence(kit.door, *chance.sample(names, 2), now, now + timedelta(days=1))
        for key in "ppqq":
            kit.start(key)
        for row in kit.steps():
            act = tasks.claim if row.element != "first" else lambda *at: tasks.complete(*at, {})
            if chance.random() < 0.5 or row.element == "first":
                for name in chance.sample(names, 4):
                    with suppress(Rejected):
                        act(door_of(kit.engine, name), row.case_id, row.step)
        rows = kit.steps()
        for person in (door_of(kit.engine, name) for name in names):
            listed = lists.find(person, "to_do", lists.Wanted(), 1).rows
            with person.reading() as viewer:
                may_do = [each for each in audiences_of(viewer, rows) if each.may_do(viewer)]
            within = (each for each in may_do if person.by.limits.has_process(each.process))
            assert {(t.case_id, t.step) for t in listed} == {(t.case_id, t.step) for t in within}


def test_signing_out_ends_the_session_on_the_server(visit):
    admin, elsewhere, thief = visit("admin"), visit("admin"), visit()
    thief.client.set_cookie("amends_session", admin.client.get_cookie("amends_session").value)
    assert thief.get("/users").status_code == 200
    admin.post("/sign-out")
    assert (thief.get("/users").status_code, elsewhere.get("/users").status_code) == (302, 200)


@on_sqlite
def test_a_persons_token_does_no_more_than_they_can_now_and_they_see_it(office, visit):
    case = f"/cases/{office.claim_to_approve('4711').case_id}"
    token = Caller(office.app, create_token(office.engine, "her laptop", "lead", acts_as="lead"))
    token.post(f"{case}/suspend", {"reason": "Fraud?"})
    change_user(office.engine, "lead", processes=["trip"])
    token.get(case, status=404)
    change_user(office.engine, "lead", roles=["staff"], processes=[])
    token.post(f"{case}/resume", {"reason": "No"}, status=403)
    assert "her laptop" in visit("lead").read("/my-tokens")
    assert "her laptop" in visit("admin").read("/users/edit?name=lead")
    assert "her laptop" not in visit("clerk").read("/my-tokens")


@on_sqlite
def test_a_form_that_was_opened_earlier_takes_back_nobodys_change(office, visit):
    admin, user, group = visit("admin"), "/users/edit?name=clerk", "/groups/edit?name=clerks"
    user_form, group_form = opened(admin, user), opened(admin, group)
    change_user(office.engine, "clerk", disabled=True, groups=["leads"])
    admin.post(user, user_form | {"roles": "lead"})
    admin.post(group, group_form | {"members": [*group_form["members"], "agent"]})
    clerk = find_user(office.engine, "clerk")
    assert (clerk.roles, clerk.groups, clerk.disabled) == (("lead",), ("leads",), True)
    assert "clerks" in find_user(office.engine, "agent").groups
    assert "since you opened this form" in admin.send(user, user_form | {"groups": "travel"})


def test_capitals_make_no_second_user_or_group_and_do_not_stop_a_sign_in(office):
    engine = office.engine
    create_user(engine, "Jörg", ["staff"], password=PASSWORD)
    for twin in (
        lambda: create_user(engine, "JÖRG", ["staff"]),
        lambda: create_user(engine, "new", ["staff"], groups=["Clerks"]),
        lambda: change_user(engine, "Jörg", groups=["night", "Night"]),
        lambda: groups.set_members(door(engine), "TRAVEL", ["Jörg"]),
    ):
        with pytest.raises(Conflict, match="There is already"):
            twin()
    assert signing_in.with_password(engine, "jÖrg", PASSWORD, "").name == "Jörg"


@on_sqlite
def test_a_tokens_limits_are_picked_from_what_exists(office, visit):
    form = tree_of(visit("admin").get("/tokens/new"))
    assert sorted(form.xpath("//input[@name='processes']/@value")) == ["claim", "trip"]
    assert "pay-claim" in form.xpath("//input[@name='topics']/@value")
    with pytest.raises(Invalid, match="pay-claim"):
        create_token(office.engine, "bank", "service", topics=["pay-clam"])


@on_sqlite
def test_a_password_reset_lifts_the_lock(office, visit, monkeypatch):
    def sign_in(password):
        return visit().post("/sign-in", {"name": "Clerk", "password": password}).status_code

    monkeypatch.setattr(signing_in, "FAILURES_PER_NAME", 1)
    assert [sign_in("wrong"), sign_in("wrong")] == [403, 429]
    link = accounts.make_reset_link(door(office.engine), "clerk")
    visit().post(link, {"password": PASSWORD, "again": PASSWORD})
    assert sign_in(PASSWORD) == 303
