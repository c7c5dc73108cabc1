"""A correction reaches the service, and fits the field that it is for."""

import pytest

from amends.engine.errors import Conflict, Invalid
from amends.engine.operations import jobs
from amends.engine.testing import Kit
from amends.engine.views import case_details, cases
from amends.samples.trip import services
from tests.support import diagrams as d
from tests.support.office import CLAIM, TRIP, TRIP_DATA
from tests.support.visitor import confirm_all, tree_of

WHY = {"reason": "The customer rang."}
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def kit(database_url):
    services.ledger.clear()
    with Kit(TRIP, CLAIM, database_url=database_url) as kit:
        yield kit


def test_a_paused_job_is_sent_with_the_corrected_hotel(kit):
    jobs.pause_topic(kit.door, "book-hotel", "Down")
    kit.use(services)
    kit.start("trip", "T-1", TRIP_DATA)
    kit.set({"firstHotel": "Cliff House"})
    jobs.resume_topic(kit.door, "book-hotel")
    kit.advance("PT0S")
    assert [each.item for each in services.ledger.bookings.values()][-1] == "Cliff House"


def test_a_job_that_did_nothing_is_tried_again_with_the_correction(kit):
    kit.start("trip", "T-1", TRIP_DATA)
    kit.fail("book_first_flight", "not-done")
    kit.set({"origin": "Bern"})
    kit.advance("PT1M")
    assert kit.take("book_first_flight").variables["departure"] == "Bern"


def test_a_job_that_may_have_run_keeps_its_input_and_the_page_is_told(kit):
    case_id = kit.start("trip", "T-1", TRIP_DATA)
    assert case_details.correctable(kit.door, case_id).sent == []
    kit.take("book_first_flight")
    assert case_details.correctable(kit.door, case_id).sent == ["Book the first flight"]
    kit.set({"origin": "Bern"})
    assert kit.sees("book_first_flight")["departure"] == "Berlin"


@pytest.mark.parametrize("is_undoing", [True, False])
def test_an_undo_job_gets_the_corrected_reference_and_the_others_keep_theirs(kit, is_undoing):
    kit.start("trip", "T-1", TRIP_DATA)
    kit.complete("book_first_flight", {"bookingReference": "FL-1"})
    kit.complete("book_second_flight", {"bookingReference": "FL-typo"})
    steps = [lambda: kit.set({"bookingReference": "FL-2"}), lambda: kit.cancel("undo")]
    for step in reversed(steps) if is_undoing else steps:
        step()
    assert kit.sees("cancel_second_flight")["bookingReference"] == "FL-2"
    kit.complete("cancel_second_flight")
    assert kit.sees("cancel_first_flight")["bookingReference"] == "FL-1"


def test_a_correction_reaches_a_called_process_a_topic_and_the_items_of_a_loop():
    passed = d.tag("camunda:in", source="iban", target="account")
    outer = d.model(
        [d.start(), d.parallel("fork"), d.call("call", "inner", extensions=passed)],
        ["fork", d.job("routed", topic="${bank}")],
        ["fork", d.job("each", loop=d.many("${items}", "item"))],
    )
    with Kit(outer, d.model(d.line(d.job("pay")), key="inner")) as kit:
        kit.start("p", variables={"iban": "DE1", "bank": "old", "items": ["a", "b"]})
        kit.set({"iban": "DE2", "bank": "new", "items": ["a", "c"]})
        assert kit.take("pay").variables["account"] == "DE2"
        assert kit.take("routed").topic == "new"
        assert [kit.take("each").variables["item"] for _ in "ac"] == ["a", "c"]
        with pytest.raises(Invalid, match="their number cannot change"):
            kit.set({"items": ["a"]})


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"damageDate": "31.02.2026x"}, "Write a date"),
        ({"estimate": -5}, "The least is 0"),
        ({"estimate": "much"}, "Write a number"),
        ({"decision": "maybe"}, "Choose one"),
        ({"Payee": "Bo"}, "second variable beside 'payee'"),
        ({"Policy number": "P-2"}, "second variable beside 'policyNumber'"),
    ],
)
@on_sqlite
def test_a_correction_is_held_to_the_field(kit, wrong, cause):
    kit.start("claim", "1", before := {"payee": "Ada", "policyNumber": "P-1", "estimate": 5})
    with pytest.raises(Invalid, match=cause):
        kit.set(wrong)
    assert dict(kit.variables) == before


def test_the_key_follows_its_variable(kit):
    first, second = (kit.start("claim", None, {"claimNumber": key}) for key in ("4711", "4712"))
    with pytest.raises(Conflict, match="4712"):
        kit.set({"claimNumber": "4712"})
    for element in ("check_cover", "set_reserve", "order_report"):
        kit.complete(element, {"covered": True}, where={"claimNumber": "4711"})
    kit.set({"claimNumber": "4713"})
    found = {key: cases.find(kit.door, 1, text=key).rows for key in ("4711", "4712", "4713")}
    assert {key: [row.id for row in rows] for key, rows in found.items()} == {
        "4711": [],
        "4712": [second],
        "4713": [first],
    }
    assert kit.message("report", "4713", {"assessedDamage": 5}).case_id == first
    with pytest.raises(Conflict):
        kit.start("claim", "4713")


@on_sqlite
def test_the_page_offers_variables_by_label_and_the_history_has_the_old_value(office, visit):
    case_id, lead = office.claim_to_approve("4711").case_id, visit("lead")
    path = f"/cases/{case_id}/correct"
    form = tree_of(lead.get(path)).xpath("//main//form")[0]
    assert form.xpath("//label[.='Payee']/following-sibling::input/@value") == ["Ada Example"]
    as_shown = dict(form.form_values()) | WHY
    added = {"variable.name": "Payee", "variable.kind": "text", "variable.text": "Bo"}
    assert "second variable beside" in lead.send(path, as_shown | added)
    assert "The least is 0" in lead.send(path, as_shown | {"field.estimate": "-5"})
    before = dict(office.engine.variables(case_id))
    lead.post(path, as_shown | {"field.payee": "Bo Other"})
    confirm_all(visit("admin"))
    assert dict(office.engine.variables(case_id)) == before | {"payee": "Bo Other"}
    history = lead.read(f"/cases/{case_id}")
    assert "lead, confirmed by admin" in history
    assert "Ada Example → Bo Other" in history
