from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from babel.messages import Catalog
from babel.messages.mofile import write_mo
from flask_babel import get_babel

from amends.engine.operations import signing_in
from amends.engine.settings import Settings
from amends.webapp import create_app
from tests.support.admin import change_user, find_user
from tests.support.visitor import Visitor, tree_of

PASSWORD, NEW = "a long password", "another long password"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def sign_in(visitor, password, name="clerk", **options):
    return visitor.post("/sign-in", {"name": name, "password": password}, **options).status_code


def reset_link(admin, name):
    return tree_of(admin.post(f"/users/reset-link?name={name}")).get_element_by_id("link").value


def test_failed_attempts_count_across_nodes_and_at_once(office, monkeypatch):
    monkeypatch.setattr(signing_in, "FAILURES_PER_NAME", 3)
    change_user(office.engine, "clerk", password=PASSWORD)
    nodes = [office, replace(office, app=create_app(office.engine))]
    assert [sign_in(Visitor(node), PASSWORD) for node in nodes * 2] == [303] * 4
    with ThreadPoolExecutor(6) as pool:
        statuses = pool.map(lambda node: sign_in(Visitor(node), "wrong"), nodes * 3)
    assert sorted(statuses) == [403] * 3 + [429] * 3
    assert sign_in(Visitor(office), PASSWORD) == 429
    assert sign_in(Visitor(office), "wrong", "lead") == 403
    office.clock.advance(timedelta(minutes=16))
    assert sign_in(Visitor(office), PASSWORD) == 303


@on_sqlite
@pytest.mark.parametrize(
    ("proxies", "first", "second", "is_same"),
    [
        (0, "192.0.2.1", "192.0.2.2", True),
        (1, "192.0.2.1", "192.0.2.2", False),
        (1, "made up, 192.0.2.1:1", "192.0.2.2, 192.0.2.1:2", True),
        (2, "192.0.2.1, 10.0.0.1", "192.0.2.2, 10.0.0.1", False),
        (1, "2001:db8::1", "[2001:db8::2]:443", True),
    ],
)
def test_only_our_own_proxies_are_believed(
    office, visit, monkeypatch, proxies, first, second, is_same
):
    monkeypatch.setattr(signing_in, "FAILURES_PER_ADDRESS", 1)
    office.engine.settings = Settings(proxies=proxies)
    assert sign_in(visit(), "wrong", "a", headers={"X-Forwarded-For": first}) == 403
    status = sign_in(visit(), "wrong", "b", headers={"X-Forwarded-For": second})
    assert status == (429 if is_same else 403)


@on_sqlite
def test_changing_a_password_takes_the_current_one_and_ends_other_sessions(office, visit):
    change_user(office.engine, "clerk", password=PASSWORD)
    here, elsewhere = visit("clerk"), visit("clerk")
    form = {"current": PASSWORD, "password": NEW, "again": NEW}
    assert "not your current" in here.send("/password", form | {"current": "wrong"})
    assert "differ" in here.send("/password", form | {"again": PASSWORD})
    assert "password is changed" in here.send("/password", form)
    assert elsewhere.get("/tasks").status_code == 302
    assert [sign_in(visit(), each) for each in (PASSWORD, NEW)] == [403, 303]


def test_a_reset_link_works_once_and_not_for_ever(office, visit):
    admin, form = visit("admin"), {"password": NEW, "again": NEW}
    replaced, link = reset_link(admin, "clerk"), reset_link(admin, "clerk")
    expired, of_disabled = reset_link(admin, "lead"), reset_link(admin, "agent")
    change_user(office.engine, "agent", disabled=True)
    assert "A password must" in visit().send(link, {"password": "x", "again": "x"})
    assert "password is set" in visit().send(link, form)
    assert sign_in(visit(), NEW) == 303
    for dead in (replaced, link, of_disabled):
        assert visit().post(dead, form).status_code == 404
    assert visit().get(expired).status_code == 200
    office.clock.advance(timedelta(hours=25))
    assert visit().post(expired, form).status_code == 404


@pytest.mark.parametrize("holder", ["user:agent", "group:travel"])
def test_a_grant_opens_a_process_until_it_is_withdrawn(office, visit, holder):
    case = f"/cases/{office.claim_to_approve('4711').case_id}"
    admin, agent, grant = visit("admin"), visit("agent"), {"holder": holder, "process": "claim"}
    admin.post("/grants", grant | {"holder": "group:agent"})
    assert agent.get(case).status_code == 404
    admin.post("/grants", grant)
    assert "4711" in agent.read(case)
    assert "4711" in agent.read("/cases")
    assert "4711" not in agent.read("/tasks")
    admin.post("/grants", grant | {"withdraw": ""})
    assert agent.get(case).status_code == 404
    assert "no process" in admin.send("/grants", grant | {"process": "none"})


@on_sqlite
def test_an_admin_says_who_is_in_a_group(office, visit):
    admin = visit("admin")
    form = {"members": ["clerk", "agent"], "seen.members": ["clerk", "colleague"]}
    assert "clerks agent, clerk " in admin.send("/groups/edit?name=clerks", form)
    assert find_user(office.engine, "agent").groups == ("clerks", "travel")
    added = admin.send("/groups/edit", {"name": "travel", "members": "lead"})
    assert "travel agent, lead" in added
    assert "comma" in admin.send("/groups/edit", {"name": "a,b", "members": "lead"})
    limited = admin.send("/users/edit?name=admin", {"roles": "admin", "processes": "claim"})
    assert "An admin cannot be limited" in limited


@on_sqlite
def test_language_zone_and_colours_follow_the_browser_until_they_are_chosen(
    office, visit, tmp_path
):
    catalogue, folder = Catalog("fr"), tmp_path / "fr" / "LC_MESSAGES"
    catalogue.add("Overview", "Aperçu")
    folder.mkdir(parents=True)
    with (folder / "messages.mo").open("wb") as file:
        write_mo(file, catalogue)
    get_babel(office.app).translation_directories = [str(tmp_path)]
    case, lead = f"/cases/{office.waiting_claim('4711').case_id}", visit("lead", "it, fr;q=0.5")
    assert "Aperçu" in lead.read("/overview")
    lead.client.set_cookie("zone", "Europe%2FBerlin")
    assert "10:00" in lead.read(case)
    lead.post("/display", {"language": "en", "chosen_zone": "Asia/Kolkata", "theme": "dark"})
    assert "Overview" in lead.read("/overview")
    assert "2:30" in lead.read(case)
    assert tree_of(lead.get("/overview")).get("data-bs-theme") == "dark"
    lead.post("/display", {"language": "", "chosen_zone": "../etc", "theme": '"><b>'})
    assert "10:00" in lead.read(case)
    assert dict(tree_of(lead.get("/overview")).attrib) == {"lang": "fr"}
