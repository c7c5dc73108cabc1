import pytest

from amends.engine.errors import Conflict
from tests.support.claims import with_one_more_approval
from tests.support.office import CLAIM
from tests.support.visitor import confirm_all


@pytest.fixture
def first(office):
    """The address of the claim's first version."""
    with office.engine.reading() as reader:
        return f"/processes/versions/{reader.process('claim', 1).version_id}"


def test_a_modeler_goes_back_a_version_and_retires_the_process(office, visit, first):
    modeler = visit("modeler")
    office.waiting_claim("4711")
    office.engine.deploy([with_one_more_approval()], "someone")
    assert modeler.get(f"{first}/file").data == CLAIM.read_bytes()
    assert modeler.get(f"{first}/file?form=none.form").status_code == 404
    assert modeler.get(f"{first}/changes?old=9").status_code == 404
    shown = modeler.send(f"{first}/current")
    assert "Version 1 New cases use this" in shown
    assert "Running cases: 1" in shown
    assert "This process is retired" in modeler.send(f"{first}/retire")
    assert "/processes/claim/start" not in visit("lead").get("/processes").text
    with pytest.raises(Conflict, match="retired"):
        office.start("claim")


def test_only_the_mapping_that_was_tried_is_started(office, visit, first):
    office.claim_to_approve("4711")
    office.engine.deploy([with_one_more_approval()])
    form = {"start": "[]", "reason": "Why not.", "step.approve_claim": "release_payment"}
    assert "the mapping has changed" in visit("lead").send(f"{first}/migrate", form)
    assert visit("lead").get("/processes/migrations/1").status_code == 404


def test_a_confirmation_holds_only_for_the_step_that_was_asked_about(office, visit):
    payment, lead = office.unanswered_payment("4711"), visit("lead")
    path = f"/cases/{payment.case_id}/move/{payment.step}"
    form = {"to": "approve_claim", "reason": "Wrong amount."}
    assert "must never run twice" in lead.send(path, form)
    assert lead.post(path, form | {"confirmed": "pay_claim"}).status_code == 409
    lead.post(path, form | {"confirmed": "approve_claim"})
    confirm_all(visit("admin"))
    assert office.step_at(payment.case_id, "pay_claim").kind == "doubt"
