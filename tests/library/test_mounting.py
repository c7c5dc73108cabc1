import secrets
import subprocess
import sys
import textwrap

import httpx
import pytest
from flask import Flask
from lxml import html

from amends import Person
from amends.client import Client
from amends.engine.operations import tokens
from tests.library import hosts
from tests.support.admin import door
from tests.support.diagrams import job, line, model, user
from tests.support.waiting import wait_until


@pytest.fixture(scope="module", params=["flask", "fastapi", "django", "async_django"])
def host(request, amends):
    with getattr(hosts, f"in_{request.param}")(amends) as address:
        yield address


@pytest.fixture
def visitor(host):
    with httpx.Client(base_url=host) as client:
        yield client


@pytest.fixture
def token(url, open_node):
    return tokens.create(door(open_node(url)), secrets.token_hex(4), "admin")


def sign_in(visitor, *roles, name=None, groups=()):
    name = name or f"Zoë {secrets.token_hex(4)}"
    hosts.PEOPLE[name.encode().hex()] = Person(name, roles, groups)
    visitor.cookies["user"] = name.encode().hex()
    return name


def test_a_stranger_is_sent_to_the_hosts_sign_in(visitor):
    assert "the host's" in visitor.get("/flowers").text
    assert (
        visitor.get("/flow/tasks?q=a").headers["Location"] == "/login?next=%2Fflow%2Ftasks%3Fq%3Da"
    )
    assert visitor.get("/flow/sign-in").headers["Location"] == "/login?next=%2Fflow%2F"
    assert visitor.get("/flow").headers["Location"].endswith("/flow/")


def test_a_person_of_the_host_does_a_task(visitor, amends, deploy):
    case = amends.start_case(deploy(line(user("check", candidateGroups="packers"))))
    name, path = (
        sign_in(visitor, "staff", groups=["packers"]),
        f"/flow/tasks/{case.id}/{case.waits_at[0].step}",
    )
    page = html.fromstring(visitor.get(path).text)
    addresses = set(page.xpath("//@href | //@src | //@action"))
    assert [each for each in addresses if not each.startswith(("/flow/", "#"))] == []
    assert visitor.get(page.xpath("//script/@src")[0]).status_code == 200
    assert {c.path for c in visitor.cookies.jar if c.name == "amends_session"} == {"/flow"}
    assert "Sign out" not in page.text_content()

    [form] = [each for each in page.forms if each.action in (None, path) and each.method == "POST"]
    assert visitor.post(path, data={}).status_code == 400
    for _ in range(2):
        assert visitor.post(path, data=dict(form.form_values())).status_code == 303
    assert amends.case(case.id).state == "completed"
    assert name in {entry.actor for entry in amends.history(case.id)}


def test_access_follows_the_host_at_once(visitor):
    name = sign_in(visitor, "lead")
    assert visitor.get("/flow/overview").status_code == 200
    assert visitor.get("/flow/api/v1/cases").status_code == 401
    for roles in (["staff"], []):
        sign_in(visitor, *roles, name=name)
        assert visitor.get("/flow/overview").status_code == 403
    del visitor.cookies["user"]
    assert visitor.get("/flow/tasks").headers["Location"].startswith("/login")


def test_the_apis_take_a_token(host, visitor, token, tmp_path):
    (path := tmp_path / "api.bpmn").write_bytes(model(line(user("a")), key="api").content)
    with Client(f"{host}/flow", token) as client:
        client.deploy(path)
        assert client.case(client.start_case("api").id).state == "active"
    count = visitor.get("/flow/engine-rest/task/count", auth=("", token)).json()["count"]
    assert count > 0


def test_under_asgi_a_worker_that_hung_up_is_given_no_job(amends, deploy, token):
    process, headers = deploy(line(job("pay", "never"))), {"Authorization": f"Bearer {token}"}
    polls = amends._app().extensions["amends.polls"]
    claim = b'{"worker": "w", "topics": ["pay"], "wait_seconds": 30}'
    with hosts.in_fastapi(amends) as host:
        sent = {"content": iter([claim]), "headers": headers | {"Content-Type": "application/json"}}
        with httpx.stream("POST", f"{host}/flow/api/v1/jobs/claim", **sent) as held:
            assert held.status_code == 200
            wait_until(lambda: polls._polls)
        assert httpx.get(f"{host}/flowers").status_code == 200  # It has seen the hang-up by now.
        case = amends.start_case(process)
        wait_until(lambda: not polls._polls)
    assert [step.worker for step in amends.steps(case.id)] == [None]


def test_without_a_hook_amends_signs_people_in_itself(amends):
    amends.mount_flask(app := Flask(__name__), "/a/b")
    client = app.test_client()
    assert client.get("/a/b/tasks").location == "/a/b/sign-in?next=/a/b/tasks"
    assert 'type="password"' in client.get("/a/b/sign-in").text


def test_the_hook_cannot_take_the_name_of_an_account_or_a_program(amends):
    amends.request("POST", "/users", object, {"name": "root", "roles": ["admin"]})
    amends.mount_flask(
        app := Flask(__name__), "/a", sign_in=lambda r: Person(r.args["as"], ["lead"])
    )
    for name, status in {"Root": 403, "ops (token)": 403, "ada@example.org": 200}.items():
        assert app.test_client().get("/a/tasks", query_string={"as": name}).status_code == status


def test_slips_are_named(amends):
    with pytest.raises(ValueError, match="prefix"):
        amends.mount_flask(Flask(__name__), "/")
    with pytest.raises(ValueError, match="'boss' is none of the roles"):
        Person("ada", ["boss"])
    with pytest.raises(TypeError, match="lists"):
        Person("ada", "staff")
    with pytest.raises(ValueError, match="empty id"):
        Person("ada", ["staff"], id="")
    assert Person("ada", (role for role in ["staff"])).roles == ("staff",)


def test_a_start_and_a_handler_join_djangos_transactions(url, amends, deploy, notes):
    code = """
        import sys, threading
        from contextlib import contextmanager, suppress

        from django.conf import settings
        from django.db import close_old_connections, connection, transaction
        from psycopg.conninfo import conninfo_to_dict

        from amends import Amends, handler

        url, process = sys.argv[1:]
        given = conninfo_to_dict(url)
        database = {"NAME": given.pop("dbname"), "OPTIONS": given}
        database["ENGINE"] = "django.db.backends.postgresql"
        settings.configure(DATABASES={"default": database})
        has_run = threading.Event()

        @contextmanager
        def atomic():
            close_old_connections()
            with transaction.atomic():
                yield connection.connection

        @handler("note", transaction=atomic)
        def note(_connection, job):
            connection.cursor().execute("INSERT INTO notes VALUES (%s)", [job.business_key])
            has_run.set()

        amends = Amends(url, handlers={"note": note})
        with transaction.atomic():
            with suppress(ZeroDivisionError), transaction.atomic():
                amends.start_case(process, "taken back", within=connection.connection)
                1 / 0
            amends.start_case(process, "kept", within=connection.connection)
        assert has_run.wait(60)
    """
    process = deploy(line(job("note", "never")))
    subprocess.run([sys.executable, "-P", "-c", textwrap.dedent(code), url, process], check=True)
    assert [(c.business_key, c.state) for c in amends.cases(process)] == [("kept", "completed")]
    assert notes() == ["kept"]
