"""An approval is of what was on the screen."""

from playwright.sync_api import expect

from amends.engine.operations import steering
from amends.samples.claim.services import ledger
from tests.support import diagrams as d
from tests.support.admin import door
from tests.support.waiting import wait_until


def open_task(page, task):
    page.goto(page.url.partition("/tasks")[0] + f"/tasks/{task.case_id}/{task.step}")


def test_a_page_that_shows_an_old_amount_warns_refuses_and_keeps_the_typing(office, page, become):
    office.deploy_samples()
    task = office.claim_to_approve("4711", damage=1150)
    become("clerk")
    open_task(page, task)
    form = page.locator("#task")
    form.get_by_label("Approve", exact=True).check()
    form.get_by_label("Comment").fill("Looks right")
    steering.correct(door(office.engine), task.case_id, {"amount": 12000}, "A second report")
    expect(page.locator("#news")).to_contain_text("Amount to pay (EUR): 900.00 → 12,000")
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing is saved yet")
    expect(page.locator("main")).to_contain_text("900.00 → 12,000")
    expect(form.get_by_label("Comment")).to_have_value("Looks right")
    assert not ledger.payments
    page.get_by_role("button", name="Complete", exact=True).click()
    assert wait_until(lambda: ledger.payments)[0].amount == 12000


def test_autosave_holds_only_what_was_touched(office, page, become):
    fields = (
        d.tag("camunda:formField", id=name, label=name, type="string") for name in ("iban", "note")
    )
    ask = d.user("ask", extensions=d.tag("camunda:formData", "".join(fields)))
    office.engine.deploy([d.model(d.line(ask, d.user("next")))])
    task = office.step_at(office.start("p", iban="DE-old"), "ask")
    become("clerk")
    open_task(page, task)
    page.get_by_label("note").fill("Half done")
    expect(page.get_by_text("What you typed is saved.")).to_be_visible()
    steering.correct(door(office.engine), task.case_id, {"iban": "DE-new"}, "A typo")
    page.reload()
    expect(page.get_by_label("iban")).to_have_value("DE-new")
    page.get_by_role("button", name="Complete", exact=True).click()
    office.step_at(task.case_id, "next")
    assert dict(office.engine.variables(task.case_id)) == {"iban": "DE-new", "note": "Half done"}
