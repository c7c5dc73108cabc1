"""The two samples from upload to end, as people would click through them."""

import re
from decimal import Decimal

from playwright.sync_api import expect

from amends.engine.commands import SendMessage
from amends.engine.deployment.files import File
from amends.samples.claim import services as insurer
from amends.samples.trip import services as agency
from tests.support.office import CLAIM, TRIP, TRIP_DATA
from tests.support.visitor import one_step


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fill(page, values):
    for label, value in values.items():
        page.get_by_label(label, exact=True).fill(value)


def upload(page, path):
    follow(page, "Upload a model")
    page.get_by_label("BPMN and DMN files").set_input_files(str(path))
    press(page, "Deploy")
    expect(page.get_by_role("status")).to_contain_text("is now at version 1")


def start(page, values):
    follow(page, "Processes")
    follow(page, "Start a case")
    fill(page, values)
    press(page, "Start")


def do_task(page, task, choice):
    follow(page, "Tasks")
    follow(page, task)
    page.get_by_label(choice, exact=True).check()
    press(page, "Complete")
    expect(page.locator(".alert[role=status]")).to_contain_text("is done")


def expect_mark(page, element, mark):
    shape = page.locator(f".djs-shape[data-element-id={element}]")
    expect(shape).to_have_class(re.compile(rf"\b{mark}\b"))


def undos(page):
    return page.locator("#history .event", has_text="undid")


def test_a_claim_is_chased_approved_twice_and_paid_once(page, become):
    become("modeler")
    upload(page, CLAIM)
    become("clerk")
    claim = {"Claim number": "4711", "Policy number": "P-77", "Payee": "Ada Example"}
    start(page, claim | {"Estimated damage (EUR)": "12,000.00"})
    expect_mark(page, "wait_for_report", "current")
    expect(page.locator(".bjs-powered-by")).to_be_visible()
    case = page.url

    follow(page, "Tasks")
    expect(page.get_by_text("Nothing to do here")).to_be_visible()
    press(page, "+10 days")
    follow(page, "Chase the assessor")
    follow(page, "Water-damage claim 4711")
    follow(page, "Record “report”")
    fill(page, {"Assessed damage (EUR)": "12,500.50"})
    press(page, "Record it")
    expect(page.locator("#history")).to_contain_text("“Chase the assessor” was withdrawn")

    do_task(page, "Approve the claim", "Approve")
    expect(page.get_by_text("Nothing to do here")).to_be_visible()
    become("colleague")
    do_task(page, "Give the second approval", "Approve")
    page.goto(case)
    expect(page.locator("#standing")).to_contain_text("ended in “Claim paid”")
    expect_mark(page, "pay_claim", "done")
    payments = [(each.claim, each.amount) for each in insurer.ledger.payments]
    assert payments == [("4711", Decimal("12250.50"))]


def test_a_file_that_is_chosen_while_the_page_loads_is_checked(page, become):
    become("modeler")
    held = []

    def hold(route):
        held.append(route)

    page.route("**/upload.js", hold)
    with page.expect_request("**/upload.js"):
        page.get_by_role("link", name="Upload a model").first.click(no_wait_after=True)
    page.get_by_label("BPMN and DMN files").set_input_files(str(TRIP))
    held[0].continue_()
    press(page, "Deploy")
    expect(page.get_by_role("status")).to_contain_text("is now at version 1")


def test_a_trip_is_cancelled_by_a_person_and_undone_last_first(page, become):
    become("modeler")
    upload(page, TRIP)
    become("agent")
    route = {"From": "Berlin", "Via": "Lisbon", "To": "Funchal", "Nights": "4"}
    hotels = {"Hotel": "Grand Bay", "Other hotel, if that one is full": "Grand Palace"}
    start(page, {"Trip reference": "T-1", "Customer": "Ada Example"} | route | hotels)
    expect_mark(page, "record_decision", "current")
    expect_mark(page, "book_hotel", "failed")
    case = page.url

    do_task(page, "Record the decision", "Cancel the trip")
    page.goto(case)
    expect(page.locator("#standing")).to_contain_text("ended in “Trip cancelled”")
    expect(undos(page)).to_have_text(
        [
            f"“Cancel the {which} flight” undid “Book the {which} flight”"
            for which in ("return", "second", "first")
        ]
    )
    expect_mark(page, "book_first_flight", "undone")
    assert list(agency.ledger.cancellations) == list(reversed(agency.ledger.bookings))


def test_a_lead_resolves_a_payment_whose_answer_was_lost(office, page, become):
    office.deploy_samples()
    office.unanswered_payment("4711")
    become("lead")
    follow(page, "1 incident needs a person")
    follow(page, "Pay the claim")
    expect(page.get_by_text("no clear answer came")).to_be_visible()
    page.get_by_label("Mark done").check()
    page.get_by_text("Add a result, or a new variable").click()
    fill(page, {"Variable": "paymentReference", "Value": "PAY-1", "Reason": "The bank has paid."})
    press(page, "Resolve")
    expect(page.locator("#standing")).to_contain_text("ended in “Claim paid”")
    expect(page.locator("#history")).to_contain_text("The bank has paid.")
    expect(page.locator("#data")).to_contain_text("PAY-1")
    assert len(insurer.ledger.payments) == 1


def test_a_lead_cancels_a_finished_trip_from_its_preview(office, page, become):
    office.deploy_samples()
    office.start("trip", "T-1", **TRIP_DATA)
    become("lead")
    page.get_by_label("Find a case").fill("Ada")
    page.keyboard.press("Enter")
    follow(page, "T-1")
    expect(page.locator("#standing")).to_contain_text("ended in “Trip booked”")
    follow(page, "Cancel with undo")
    booked = ["hotel", "return flight", "second flight", "first flight"]
    expect(page.locator("#plan strong")).to_have_text([f"Cancel the {each}" for each in booked])
    fill(page, {"Reason": "The customer is ill."})
    press(page, "Cancel the case and undo")
    expect(page.locator("#standing")).to_contain_text("its undo finished")
    expect(undos(page)).to_contain_text(booked)
    expect_mark(page, "book_hotel", "undone")
    assert list(agency.ledger.cancellations) == list(reversed(agency.ledger.bookings))


def test_counts_on_the_diagram_open_their_lists(office, page, become):
    office.deploy_samples()
    office.waiting_claim("4711")
    become("auditor")
    page.locator(".djs-overlay").get_by_title("1 waits for the report").click()
    expect(page.get_by_role("link", name="4711")).to_be_visible()


def test_an_open_case_page_follows_its_case(office, page, become):
    office.deploy_samples()
    office.waiting_claim("4711")
    become("clerk")
    follow(page, "Cases")
    follow(page, "4711")
    expect_mark(page, "wait_for_report", "current")
    office.engine.execute(SendMessage("report", "4711", {"assessedDamage": 500}))
    expect_mark(page, "approve_claim", "current")
    expect_mark(page, "wait_for_report", "done")


def test_taking_a_task_keeps_what_is_typed(office, page, become):
    office.deploy_samples()
    office.claim_to_approve("4711")
    become("clerk")
    follow(page, "Approve the claim")
    page.locator("#task").get_by_label("Comment").fill("Half a thought")
    press(page, "Take it")
    expect(page.get_by_text("You have this task.")).to_be_visible()
    expect(page.locator("#task").get_by_label("Comment")).to_have_value("Half a thought")


def test_a_model_without_a_drawing_gets_a_layout(office, page, become):
    office.engine.deploy([File("test.bpmn", one_step('<userTask id="step" name="Look"/>'))])
    become("lead")
    start(page, {"Key": "K1"})
    expect_mark(page, "step", "current")
    expect(page.locator("#standing")).to_contain_text("for someone to do “Look”")
