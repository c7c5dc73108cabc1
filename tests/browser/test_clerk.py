from datetime import timedelta
from decimal import Decimal

from playwright.sync_api import expect

from amends.engine.actors import Actor
from amends.engine.commands import AssignTask
from tests.support import diagrams as d
from tests.support.browser import watched_page
from tests.support.review import CLAIM, form_file, review_files

MARKUP = "<b>Ada</b> [link](https://a.test) {{estimate}}"


def test_a_clerks_day(office, page, become, browser):
    office.deploy_samples()
    for key in ("A-1", "A-2", "A-3"):
        office.claim_to_approve(key)
        office.clock.advance(timedelta(minutes=1))
    become("clerk")

    # The keyboard alone: open the first task, decide, and go on to the next.
    page.wait_for_load_state()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Approve", exact=True)).to_be_focused()
    page.keyboard.press("Space")
    handled = """() => !document.querySelector("input[name=q]").dispatchEvent(
        new KeyboardEvent("keydown", {key: "Enter", ctrlKey: true, bubbles: true, cancelable: true})
    )"""
    assert not page.evaluate(handled), "The shortcut finishes the task from the search box."
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("is done for A-1")).to_be_visible()
    expect(page.get_by_text("You have this task.")).to_be_visible()

    page.locator("#task").get_by_label("Comment").fill("Waiting for the invoice")
    expect(page.get_by_text("What you typed is saved.")).to_be_visible()
    page.reload()
    expect(page.locator("#task").get_by_label("Comment")).to_have_value("Waiting for the invoice")
    page.get_by_role("button", name="Discard it").click()
    page.get_by_role("link", name="Discard what I typed").click()
    expect(page.locator("#task").get_by_label("Comment")).to_be_empty()
    page.get_by_label("Follow up on").fill("2030-03-06")
    page.get_by_role("button", name="Put off").click()

    page.get_by_role("link", name="A-3").click()
    page.get_by_label("Give it to").select_option("colleague")
    page.get_by_role("button", name="Hand over").click()
    expect(page.get_by_text("Nothing to do here.")).to_be_visible()
    ringing = office.claim_to_approve("B-9", payee="Jörg Müller")
    expect(page.get_by_role("link", name="B-9")).to_be_visible()

    # A customer rings.
    page.get_by_label("Find a case").fill("muller")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="B-9").click()
    expect(page.locator("#standing")).to_contain_text("for someone to do “Approve the claim”")
    page.get_by_label("Comment on the case").fill("He rang.")
    report = {"name": "report.pdf", "mimeType": "application/pdf", "buffer": b"%PDF"}
    page.get_by_label("Attach a file").set_input_files(report)
    office.engine.execute(AssignTask(ringing.case_id, ringing.step, Actor("colleague")))
    expect(page.locator("#standing")).to_contain_text("colleague has")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator("#history")).to_contain_text("He rang.")
    with page.expect_download() as download:
        page.get_by_role("link", name="report.pdf").click()
    assert download.value.path().read_bytes() == b"%PDF"
    page.get_by_role("button", name="Make a link").click()
    with watched_page(browser) as customer:
        customer.goto(page.locator("#link").input_value())
        expect(customer.get_by_role("heading")).to_have_text("Your case is in progress")


def test_the_race_for_one_task(office, page, become, browser):
    office.deploy_samples()
    task = office.claim_to_approve("4711")
    become("clerk")
    home = page.url
    page.get_by_role("link", name="4711").click()
    page.get_by_label("Reject", exact=True).check()
    page.locator("#task").get_by_label("Comment").fill("My long reasoning")
    with watched_page(browser) as other:
        other.goto(home)
        other.locator("main button[value=colleague]").click()
        other.get_by_role("link", name="4711").click()
        other.get_by_label("Approve", exact=True).check()
        other.get_by_role("button", name="Complete", exact=True).click()
        expect(other.get_by_text("is done for 4711")).to_be_visible()
    expect(page.locator("#news")).to_contain_text("colleague finished this task")
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("colleague finished this task")
    expect(page.get_by_role("definition").last).to_have_text("My long reasoning")
    assert office.engine.variables(task.case_id)["decision"] == "approve"


def test_a_camunda_form(office, page, become):
    office.engine.deploy(review_files())
    case_id = office.start("reviewed", "R-1", **CLAIM | {"payee": MARKUP})
    become("clerk")
    page.get_by_role("link", name="R-1").click()
    form = page.locator("#task")
    expect(form.get_by_role("heading")).to_have_text(f"The claim of {MARKUP}")
    expect(form.get_by_label("Estimate")).to_have_value("5,000.10")
    expect(form.get_by_label("Amount")).to_be_hidden()
    form.get_by_label("Refuse").check()
    form.get_by_label("Reason").fill("Hidden again before it is sent")
    form.get_by_label("Pay", exact=True).check()
    form.get_by_label("Pay on").fill("2030-03-05")
    form.get_by_label("Letter").check()
    form.get_by_label("Account").focus()
    form.get_by_text("Savings").click()
    form.get_by_label("Amount").fill("1,234.50")
    expect(form.get_by_label("I have seen the invoice")).to_be_visible()
    with page.expect_response(lambda response: "/autosave" in response.url):
        form.get_by_label("Phone").check()
    page.reload()
    expect(form.get_by_label("Amount")).to_have_value("1,234.50")
    form.get_by_label("Amount").press("Enter")
    expect(form.locator(".fjs-form-field-error")).to_have_text("Tick this to go on.")
    expect(form.get_by_label("I have seen the invoice")).to_be_focused()
    page.keyboard.press("Space")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("is done for R-1")).to_be_visible()
    written = office.engine.variables(case_id)
    assert repr(written["payment"]["amount"]) == repr(Decimal("1234.50"))
    assert (written["payment"]["account"], written["payOn"]) == (8, "2030-03-05")
    assert (written["tell"], "reason" in written) == (["mail", "phone"], False)

    page.goto(page.url.replace("/tasks", "/processes/reviewed/start"))
    page.get_by_label("Payee").fill("Ben Example")
    page.get_by_label("Estimate").fill("12,345,678,901,234,567.89")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#data")).to_contain_text("12,345,678,901,234,567.89")


def test_what_is_typed_into_a_visible_field_is_stored_or_refused(office, page, become):
    def field(key, hide):
        return {"type": "textfield", "key": key, "label": key, "conditional": {"hide": hide}}

    form = form_file(
        field("timely", "=date(due) < today()"),
        field("weekday", "=date(due).weekday > 5"),
        # The browser calculates in binary, so only the server hides this one.
        field("inexact", "=0.1 + 0.2 = 0.3"),
    )
    task = d.user("note", name="Note", formRef="f", candidateGroups="clerks")
    office.engine.deploy([d.model([d.start("start"), task], key="noted"), form])
    case_id = office.start("noted", "N-1", due="2099-03-04T10:00:00.000+0100")
    become("clerk")
    page.get_by_role("link", name="N-1").click()
    for key in ("timely", "weekday", "inexact"):
        page.get_by_label(key).fill("typed")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".fjs-form-field-error")).to_contain_text("hidden or locked")
    page.get_by_label("inexact").fill("")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("is done for N-1")).to_be_visible()
    written = office.engine.variables(case_id)
    assert (written["timely"], written["weekday"], "inexact" in written) == (
        "typed",
        "typed",
        False,
    )
