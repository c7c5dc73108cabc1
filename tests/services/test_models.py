"""Settings and models, with no service running."""

import pytest

from amends.engine.bpmn import ModelRefused
from amends.engine.engine import Engine
from amends.engine.errors import Invalid
from amends.engine.settings import read_settings
from amends.engine.testing import Kit
from amends.migrations import prepare
from amends.models.db.database import Database
from tests.support.diagrams import job, line, many, model, user
from tests.support.services import http

OUTPUTS = {"payment": "${response.id}", "paid": "${true}"}
RESULTS = [
    ({"response": {"id": "A"}}, "A"),
    ({"response": {"id": "A", "more": "x" * 5000}}, "A"),
    ({"payment": "A"}, "A"),
    ({}, None),
]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('url = "http://me:s3cret@127.0.0.1"', "without a user"),
        ('url = "http://127.0.0.1?key=s3cret"', "a query"),
        ('url = "127.0.0.1"', "http or https"),
        ('url = "http://127.0.0.1"\ntoken = "s3cret"', "unknown field `token`"),
        ('url = "http://127.0.0.1"\ntoken_env = "s3cret"', "token_env"),
        ('url = "http://127.0.0.1"\ntimeout = "PT2H"', "at most PT1H"),
        ('url = "http://127.0.0.1"\ntimeout = "30"', "ISO 8601"),
        ('url = "http://127.0.0.1"\nconcurrency = 0', "concurrency"),
    ],
)
def test_bad_settings_are_refused_without_showing_a_secret(tmp_path, text, said):
    path = tmp_path / "amends.toml"
    path.write_text(f"[services.bank]\n{text}")
    with pytest.raises(Invalid, match=said) as refused:
        read_settings(path)
    assert "s3cret" not in str(refused.value)


def test_an_unknown_service_is_refused_at_upload(open_node, tmp_path):
    mistyped = model(line(http("pay", service="bnak", loop=many(2))))
    with pytest.raises(
        ModelRefused, match=r"pay: There is no service 'bnak'\. Did you mean 'bank'"
    ):
        open_node().deploy(mistyped)
    database = Database(f"sqlite:///{tmp_path}/amends.db")
    prepare(database)
    with Engine(database) as engine, pytest.raises(ModelRefused, match="None is configured"):
        engine.deploy([mistyped])


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (http("a", "SEND /a"), "Write one of GET"),
        (http("a", "POST http://127.0.0.1/a"), "below the service's address"),
        (http("a", "POST //a"), "below the service's address"),
        (http("a", "POST ${path}"), "below the service's address"),
        (http("a", "POST /a/%2e%2E/b"), "as a segment"),
        (http("a", "POST /a#b"), "cannot hold '#'"),
        (http("a", "POST /a%${b}"), "cannot hold '%'"),
        (http("a", "POST /${a +}"), "cannot read the expression"),
        (http("a", None), "needs a valid amends.request"),
        (http("a", service=None), "needs amends.service"),
        (http("a", service="${name}"), "plain text"),
        (http("a", amends={"errorOn": "200=OK"}), "from 400 to 599"),
        (http("a", amends={"errorOn": "409=A,409=B"}), "listed twice"),
        (user("a", amends={"request": "POST /a"}), "no effect here"),
    ],
)
def test_a_bad_step_is_refused(step, said):
    with pytest.raises(ModelRefused, match=said):
        Kit(model(line(step)))


def test_a_default_service_leaves_other_jobs_alone():
    with Kit(model(line(http("a", service=None), job("b")), amends={"service": "bank"})) as kit:
        kit.start("p")
        assert kit.take("a").topic == "http:bank"
        kit.complete("a")
        assert kit.take("b").topic == "b"


@pytest.mark.parametrize(("result", "payment"), RESULTS)
def test_marking_done_maps_the_response_or_takes_the_outputs(result, payment):
    with Kit(model(line(http("pay", outputs=OUTPUTS, undo="refund"), user("wait")))) as kit:
        kit.start("p", variables={"response": "the case's own"})
        kit.fail("pay", "unknown")
        kit.resolve("pay", "done", result)
        outputs = {"payment": payment, "paid": True}
        assert dict(kit.variables) == {"response": "the case's own", **outputs}
        kit.complete("wait", {"payment": "another"})
        kit.cancel("undo")
        assert kit.sees("refund")["payment"] == payment


@pytest.mark.parametrize(("result", "payment"), RESULTS)
def test_the_undo_of_a_late_success_sees_its_outputs(result, payment):
    with Kit(model(line(http("pay", outputs=OUTPUTS, undo="refund")))) as kit:
        kit.start("p", variables={"payment": "another"})
        kit.fail("pay", "unknown")
        kit.cancel("undo")
        kit.resolve("pay", "done", result)
        assert kit.sees("refund")["payment"] == payment


def test_a_mapping_that_fails_is_corrected_without_a_second_call():
    with Kit(model(line(http("pay", outputs={"total": "${response.sum + 1}"})))) as kit:
        kit.start("p")
        kit.complete("pay", {"response": {"sum": "much"}})
        kit.resolve("pay", "retry", {"response": {"sum": 1}})
        assert (kit.state, dict(kit.variables)) == ("completed", {"total": 2})
