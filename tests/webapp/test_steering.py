from datetime import timedelta
from decimal import Decimal

import sqlalchemy as sa
from flask import has_request_context

from amends.client.values import decode
from amends.engine.commands import ClaimJobs, CompleteJob, FailJob, Outcome, SendMessage
from amends.engine.deployment.files import File
from amends.models.db.paging import PAGE_SIZE
from amends.samples.claim.services import ledger
from tests.support.visitor import confirm_all, one_step, tree_of
from tests.support.waiting import wait_until

WHY = {"reason": "The customer rang."}
JOB = '<serviceTask id="step" name="Send" camunda:type="external" camunda:topic="send"/>'


def test_the_overview_counts_and_each_number_opens_its_list(office, visit):
    for key, days in (("late", 2), ("risky-1", 0), ("risky-2", 8.5), ("fresh", 0)):
        office.waiting_claim(key)
        office.clock.advance(timedelta(days=days))
    lead = visit("lead")
    links = tree_of(lead.get("/overview")).xpath("//*[contains(@class, 'figures')]/a")
    lists = {link.text: lead.read(link.get("href")) for link in links}
    for text, keys in {
        "4 wait for the report": {"late", "risky-1", "risky-2", "fresh"},
        "2 have used more than 8 of 10 days": {"risky-1", "risky-2"},
        "1 is overdue": {"late"},
    }.items():
        assert set(lists[text].split()) & {"late", "risky-1", "risky-2", "fresh"} == keys


def test_lists_are_paged_with_a_fixed_number_of_queries(office, visit):
    office.engine.deploy([File("test.bpmn", one_step('<userTask id="step"/>'))])
    lead, statements = visit("lead"), []
    paths = ("/tasks", "/cases", "/overview/steps?process=test&element=step")

    def note(_connection, _cursor, statement, *_rest):
        if has_request_context():
            statements.append(statement)

    def count_queries():
        statements.clear()
        for path in (*paths, "/overview"):
            lead.read(path)
        assert not any("workflow" in statement for statement in statements)
        return len(statements)

    sa.event.listen(office.engine.database.pool, "before_cursor_execute", note)
    office.start("test")
    count_queries()
    for_one = count_queries()
    for _ in range(PAGE_SIZE + 2):
        office.start("test")
    assert count_queries() == for_one
    for path in paths:
        first = tree_of(lead.get(path))
        second = tree_of(lead.get(first.xpath("//a[@rel='next']/@href")[0]))
        assert len({*first.xpath("//*[starts-with(@class, 'item')]/@id")}) == PAGE_SIZE
        assert len(second.xpath("//*[starts-with(@class, 'item')]")) == 3


def test_a_bulk_retry_leaves_out_what_may_have_run(office, visit):
    first, _ = (office.unanswered_payment(key) for key in "AB")
    lead, group = visit("lead"), f"/incidents/{first.case_id}/{first.incident}/group"
    assert "2 incidents" in lead.read("/incidents")
    sent = WHY | {"shown_at": office.clock.now().isoformat(), "scope": "all"}
    assert "2 were left out" in lead.send(group, sent | {"action": "retry", "confirmed": "yes"})
    ticked = {"scope": "ticked", "incident": f"{first.case_id}.{first.incident}"}
    assert "1 incident is resolved" in lead.send(group, sent | ticked | {"action": "done"})
    assert office.state_of(first.case_id) == "completed"
    office.clock.advance(timedelta(minutes=1))
    office.unanswered_payment("C")
    text = lead.send(group, sent | {"action": "skip"})
    assert "1 incident is resolved" in text
    assert "claim C" in text
    assert len(ledger.payments) == 3


def test_a_retry_takes_a_confirmation_and_corrections(office, visit):
    office.engine.deploy([File("test.bpmn", one_step(JOB))])
    case_id = office.start("test", amount=Decimal("5.00"))
    [job] = office.engine.execute(ClaimJobs(["send"], "worker"))
    office.engine.execute(FailJob(job.id, Outcome.UNKNOWN, "Timed out"))
    lead, path = visit("lead"), f"/incidents/{case_id}/{office.step_at(case_id, 'step').incident}"
    assert job.idempotency_key in lead.read(path)
    retry = WHY | {"action": "retry"}
    assert "two ways" in lead.send(path, retry | {"field.amount": "7.500", "confirmed": "yes"})
    assert "must never run twice" in lead.send(path, retry | {"field.amount": "7.50"})
    lead.post(path, retry | {"field.amount": "7.50", "confirmed": "yes"})
    [again] = office.engine.execute(ClaimJobs(["send"], "worker"))
    assert again.variables["amount"] == Decimal("7.50")
    assert "already resolved" in lead.send(path, WHY | {"action": "skip"})


def test_undo_past_the_payment_needs_an_override(office, visit):
    task, lead = office.claim_to_approve("4711"), visit("lead")
    visit("clerk").post(f"/tasks/{task.case_id}/{task.step}", {"field.decision": "approve"})
    wait_until(lambda: office.state_of(task.case_id) == "completed")
    undo = f"/cases/{task.case_id}/undo"
    assert "“Pay the claim” cannot be taken back" in lead.read(undo)
    assert lead.post(undo, WHY).status_code == 409
    assert lead.post(undo, {"override": "yes"}).status_code == 422
    assert "though past “Pay the claim”" in lead.send(undo, WHY | {"override": "yes"})
    wait_until(lambda: office.state_of(task.case_id) == "compensated")
    assert len(ledger.releases) == 1


def test_suspend_correct_resume_cancel_and_export(office, visit):
    case, lead = f"/cases/{office.claim_to_approve('4711').case_id}", visit("lead")
    assert "This case is suspended" in lead.send(f"{case}/suspend", WHY)
    assert "4711" not in visit("clerk").read("/tasks")
    row = {"variable.name": "amount", "variable.kind": "number", "variable.text": "0.10"}
    assert "already" in lead.send(f"{case}/correct", row | WHY)
    row = {"field.amount": "0.10"}
    assert "Give a reason" in lead.send(f"{case}/correct", row)
    lead.post(f"{case}/correct", row | WHY)
    confirm_all(visit("admin"))
    assert "Data was corrected" in lead.read(case)
    assert "for someone to do “Approve the claim”" in lead.send(f"{case}/resume", WHY)
    assert "cancelled without undo" in lead.send(f"{case}/cancel", WHY)
    exported = decode(visit("auditor").get(f"{case}/export").data)
    assert (exported["state"], str(exported["variables"]["amount"])) == ("cancelled", "0.10")
    assert not ledger.releases


def test_steps_left_standing_are_shown_and_undone(office, visit):
    interrupted = """<subProcess id="step">
        <startEvent id="begin"/><sequenceFlow id="a" sourceRef="begin" targetRef="hold"/>
        <serviceTask id="hold" name="Hold" camunda:type="external" camunda:topic="hold"/>
        <boundaryEvent id="undo" attachedToRef="hold"><compensateEventDefinition/></boundaryEvent>
        <userTask id="free" name="Free" isForCompensation="true"/>
        <sequenceFlow id="b" sourceRef="hold" targetRef="wait"/><userTask id="wait"/>
        <association id="c" sourceRef="undo" targetRef="free"/>
      </subProcess>
      <boundaryEvent id="timeout" attachedToRef="step">
        <timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition>
      </boundaryEvent>"""
    office.engine.deploy([File("test.bpmn", one_step(interrupted))])
    case_id, lead = office.start("test"), visit("lead")
    office.engine.execute(CompleteJob(office.engine.execute(ClaimJobs(["hold"], "worker"))[0].id))
    office.clock.advance(timedelta(days=1))
    office.engine.wake()
    wait_until(lambda: "was skipped: Hold" in lead.read(f"/cases/{case_id}"))
    assert "Free undoes “Hold”" in lead.read(f"/cases/{case_id}/leftovers")
    lead.post(f"/cases/{case_id}/leftovers", WHY)
    lead.post(f"/tasks/{case_id}/{office.step_at(case_id, 'free').step}")
    assert "“Free” undid “Hold” lead" in lead.read(f"/cases/{case_id}")


def test_a_paused_topic_holds_its_jobs(office, visit):
    office.engine.deploy([File("test.bpmn", one_step(JOB))])
    office.start("test")
    lead = visit("lead")
    assert "1 waiting Paused" in lead.send("/topics/pause?topic=send", WHY)
    assert not office.engine.execute(ClaimJobs(["send"], "worker"))
    lead.post("/topics/resume?topic=send")
    assert office.engine.execute(ClaimJobs(["send"], "worker"))


def test_a_lead_corrects_the_key_of_a_message(office, visit):
    case_id, lead = office.waiting_claim("4711").case_id, visit("lead")
    office.engine.execute(SendMessage("report", "4171", {"assessedDamage": 500}))
    [address] = tree_of(lead.get("/messages")).xpath("//main//form[.//input[@name='key']]/@action")
    assert lead.post(address, {"key": "4711"}).location == f"/cases/{case_id}"
    office.step_at(case_id, "approve_claim")
    assert "Every message has found its case" in lead.read("/messages")


def test_times_are_in_the_viewers_zone(office, visit):
    case, lead = f"/cases/{office.waiting_claim('4711').case_id}", visit("lead", "en-GB")
    for zone, time in (("Asia%2FTokyo", "4 Mar, 18:00"), ("../nowhere", "4 Mar, 09:00")):
        lead.client.set_cookie("zone", zone)
        assert f"since {time}" in lead.read(case)
