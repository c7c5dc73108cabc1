import pytest

from amends.engine.engine import Engine
from amends.engine.errors import Conflict, Invalid, NotFound
from amends.engine.operations import passwords, signing_in
from amends.migrations import prepare
from amends.models.db.database import Database
from amends.models.people import users
from amends.webapp import create_app
from tests.support.admin import change_user, find_user
from tests.support.office import Office
from tests.support.visitor import Visitor

PASSWORD = "a long password"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def clerk(office):
    change_user(office.engine, "clerk", password=PASSWORD)
    return {"name": "clerk", "password": PASSWORD}


def test_the_setup_link_works_once(database_url, open_node):
    engine = open_node(database_url)
    stale, token = (passwords.make_setup_link(engine).rpartition("/")[2] for _ in range(2))
    with engine.database.read() as connection:
        assert token not in users.secret(connection, "setup")
    with pytest.raises(NotFound):
        passwords.create_first_admin(engine, stale, "first", PASSWORD)
    with pytest.raises(Invalid):
        passwords.create_first_admin(engine, token, "first", "short")
    passwords.create_first_admin(engine, token, "first", PASSWORD)
    with pytest.raises(NotFound):
        passwords.create_first_admin(engine, token, "second", PASSWORD)
    assert passwords.make_setup_link(engine) is None
    with pytest.raises(Conflict, match="only admin"):
        change_user(engine, "first", disabled=True)
    assert signing_in.with_password(engine, "first", PASSWORD, "").roles == ("admin",)


def test_the_setup_page_creates_the_admin_and_signs_them_in(tmp_path):
    database = Database(f"sqlite:///{tmp_path / 'amends.db'}")
    prepare(database)
    with Engine(database) as engine:
        visitor = Visitor(Office(engine, None, create_app(engine)))
        path = passwords.make_setup_link(engine)
        assert "Create the first admin" in visitor.read(path)
        assert "first Admin" in visitor.send(
            path, {"name": "first", "password": PASSWORD, "again": PASSWORD}
        )
        assert visitor.get(path).status_code == 404
        for empty in ("/overview", "/tasks", "/cases", "/incidents", "/topics", "/processes"):
            assert visitor.get(empty).status_code == 200


@on_sqlite
def test_signing_in_never_leads_to_another_site(visit, clerk):
    for wanted in ("//a.test", "https://a.test", "/\\a.test", "/\t/a.test", "/x\n"):
        assert visit().post("/sign-in", clerk | {"next": wanted}).location == "/"
    visitor = visit()
    assert visitor.post(visitor.get("/cases?q=47").location, clerk).location == "/cases?q=47"


@on_sqlite
def test_a_service_cannot_sign_in(office, visit):
    change_user(office.engine, "service", password=PASSWORD)
    assert visit().post("/sign-in", {"name": "service", "password": PASSWORD}).status_code == 403


@on_sqlite
def test_a_session_holds_on_every_node_until_the_password_changes(office, visit, clerk):
    visitor = visit()
    visitor.post("/sign-in", clerk)
    other_node = create_app(office.engine).test_client()
    other_node.set_cookie("amends_session", visitor.client.get_cookie("amends_session").value)
    assert other_node.get("/tasks").status_code == 200
    change_user(office.engine, "clerk", password="another long password")
    assert other_node.get("/tasks").status_code == 302


def test_forged_oversized_and_unstorable_requests_are_refused(visit):
    lead, pause = visit("lead"), "/topics/pause?topic=pay-claim"
    assert lead.client.post(pause, data={"reason": "Forged"}).status_code == 400
    assert lead.post(pause, {"reason": "x" * 2**20}).status_code == 413
    assert "Paused" not in lead.read("/topics")
    assert lead.get("/cases?q=%00").status_code == 400
    assert lead.get(f"/cases?page={10**30}").status_code == 200
    assert lead.get(f"/processes/versions/{10**12}").status_code == 404
    assert "unsafe" not in lead.get("/cases").headers["Content-Security-Policy"]


@on_sqlite
def test_an_admin_adds_and_changes_a_user(office, visit):
    admin, new = visit("admin"), {"name": "new", "roles": ["lead", "modeler"], "groups": "a, b"}
    assert "A link for new" in admin.send("/users/new", new)
    assert "new Modeler, Lead · a, b" in admin.read("/users")
    assert "already a user" in admin.send("/users/new", new)
    change = {"roles": "staff", "disabled": "yes"}
    assert "A password must" in admin.send("/users/edit?name=new", change | {"password": "x"})
    assert not find_user(office.engine, "new").disabled
    assert "new Staff Disabled" in admin.send("/users/edit?name=new", change)
