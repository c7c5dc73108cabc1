from decimal import Decimal

import pytest

from amends.engine.expressions.values import MAX_DEPTH
from amends.engine.runtime.values import MAX_BYTES
from amends.webapp.security import MAX_UPLOAD_BYTES


def with_value(text):
    return b'{"process": "order", "variables": {"v": %s}}' % text


def test_values_round_trip_exactly(admin):
    values = {
        "money": Decimal("0.10"),
        "long": Decimal("12345678901234567890.123456789012345678901"),
        "large": -(10**400),
        "longest": Decimal("1." + "3" * 999),
        "tiny": Decimal("1E-400"),
        "text": "nul \0, \u200f שלם, 日本語, 🧾",
        "名前": {"\0": [None, True, 2**64]},
        "big": "é\0" * 10_000,
    }
    case = admin.start("order", "Größe 🧾", **values)
    for found in (admin.get(f"/cases/{case}/variables"), admin.claim("reserve")[0]["variables"]):
        assert {name: repr(found[name]) for name in found} == {
            name: repr(value) for name, value in values.items()
        }
    assert admin.get("/cases?business_key=Größe 🧾")["items"][0]["id"] == case


def test_a_refusal_names_the_cause_and_changes_nothing(site, admin):
    before = site.rows()
    for path, body, status, cause in [
        ("/cases", b"{", 400, "not JSON"),
        ("/cases", with_value(b"NaN"), 400, "not JSON"),
        ("/cases", with_value(b'"\xff"'), 400, "UTF-8"),
        ("/cases", with_value(b'"\\ud800 alone"'), 400, "surrogate"),
        ("/cases", with_value(b"1e99999999999999999999999"), 422, "digits"),
        ("/cases", with_value(b"9" * 1001), 422, "digits"),
        ("/cases", with_value(b"1." + b"3" * 1000), 422, "digits"),
        ("/cases?dry_run=true", {"process": "order"}, 422, "dry_run"),
        ("/cases", with_value(b"9" * 9000), 422, "out of range"),
        ("/cases", with_value(b"[" * (MAX_DEPTH + 1) + b"]" * (MAX_DEPTH + 1)), 422, "nested"),
        ("/cases", with_value(b"[" * 100_000), 422, "nested"),
        ("/cases", with_value(b'"%s"' % (b"x" * MAX_BYTES)), 422, "larger than 16 MB"),
        ("/cases", b" " * (MAX_UPLOAD_BYTES + 1), 413, "33,554,432 bytes"),
        ("/cases", {"process": "unknown"}, 404, "not deployed"),
        ("/cases/batch", {"cases": [{"process": "order"}] * 1001}, 422, "<= 1000"),
        ("/jobs/a%00/complete", {}, 400, "NUL"),
        ("//cases", {}, 404, "not found"),
    ]:
        with admin.send("POST", path, body) as response:
            assert response.mimetype == "application/problem+json"
            assert (response.status_code, response.json["status"]) == (status, status), cause
            assert cause in response.json["detail"]
    assert admin.post("/cases", data="process=order", status=415)
    assert site.rows() == before


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_refusal_names_the_field(admin):
    for path, body, pointer in [
        ("/cases", {}, "#/process"),
        ("/cases", {"process": "order", "businessKey": "1"}, "#/businessKey"),
        ("/cases", {"process": "order", "business_key": "a\0"}, "#/business_key"),
        ("/cases/batch", {"cases": [{"process": "order"}, {"process": 1}]}, "#/cases/1/process"),
        ("/jobs/claim", {"worker": "w", "topics": ["a"], "version": 1}, "#/version"),
        ("/topics/pause", {"topic": "a", "reason": " "}, "#/reason"),
    ]:
        assert admin.post(path, body, status=422)["errors"][0]["pointer"] == pointer
    for query in ("limit=0", "after=nonsense", "after=kQE", "stat=active", "state=gone"):
        (error,) = admin.get(f"/cases?{query}", status=422)["errors"]
        assert error["parameter"] == query.partition("=")[0]


def test_a_stopped_engine_says_when_to_try_again(site, admin):
    site.engine.writer.close()
    response = admin.send("POST", "/cases", {"process": "order"})
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
