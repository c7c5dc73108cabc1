"""The day of a lead, of an admin and of an auditor."""

from datetime import timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

PASSWORD = "a long password"


@pytest.fixture(autouse=True)
def _samples(office):
    office.deploy_samples()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def apply(page, action, values):
    page.get_by_label(action).check()
    for label, value in values.items():
        page.get_by_label(label, exact=True).fill(value)
    press(page, "Apply")


def test_a_lead_steers_from_the_numbers(office, become, page):
    late, dropped = office.waiting_claim("late"), office.waiting_claim("dropped")
    office.claim_to_approve("urgent")
    office.clock.advance(timedelta(days=9))
    become("lead")
    follow(page, "2 have used more than 8 of 10 days")
    page.get_by_label("late", exact=True).check()
    apply(page, "Move the deadline", {"By this many days": "7", "Reason": "The assessor is ill"})
    expect(page.get_by_role("status")).to_contain_text("1 step is changed")
    assert office.step_at(late.case_id, "wait_for_report").due_at == late.due_at + timedelta(days=7)

    page.get_by_label("All 1").check()
    apply(page, "Cancel with undo", {"Reason": "Withdrawn by phone"})
    press(page, "Cancel and undo")
    expect(page.get_by_role("status")).to_contain_text("1 case is cancelled")
    assert office.state_of(dropped.case_id) in ("compensating", "compensated")

    follow(page, "Workload")
    page.get_by_role("row", name="clerks").get_by_role("link").first.click()
    page.get_by_label("urgent").check()
    apply(page, "Change the priority", {"Priority": "90", "Reason": "A complaint"})
    expect(page.get_by_text("priority 90")).to_be_visible()
    page.get_by_label("urgent").check()
    page.get_by_label("Reassign").check()
    page.get_by_label("To", exact=True).select_option("colleague")
    press(page, "Apply")
    follow(page, "Workload")
    expect(page.get_by_role("row", name="colleague 1")).to_be_visible()

    follow(page, "Overview")
    follow(page, "Trends of")
    expect(page.locator(".djs-shape.heat-4[data-element-id=wait_for_report]")).to_be_visible()


def test_an_admin_lets_a_limited_lead_in(office, become, page):
    become("admin")
    press(page, "More")
    follow(page, "Users")
    follow(page, "Grants")
    page.get_by_label("For whom").select_option("group:travel")
    press(page, "Grant")
    expect(page.get_by_text("for the group travel")).to_be_visible()
    follow(page, "Users")
    follow(page, "Add a user")
    page.get_by_label("Name", exact=True).fill("ada")
    page.get_by_label("Lead", exact=True).check()
    page.locator("#processes-trip").check()
    press(page, "Save")
    link = page.get_by_label("With this link").input_value()

    page.context.clear_cookies()
    page.goto(link)
    for label in ("New password", "Once more"):
        page.get_by_label(label).fill(PASSWORD)
    press(page, "Save")
    expect(page.get_by_role("heading", level=2)).to_have_count(1)
    expect(page.get_by_role("heading", level=2)).to_contain_text("trip", ignore_case=True)


def test_an_auditor_reads_and_exports_on_a_dark_phone(office, become, page):
    office.waiting_claim("4711", "=Ada")
    office.unanswered_payment("4712")
    office.clock.advance(timedelta(days=11))
    office.engine.settle()
    become("auditor")
    home = page.url.removesuffix("/overview")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 740})
    paths = "/overview/steps /workload /incidents /topics /messages /users /groups /grants"
    for path in ("/overview", *paths.split(), "/trends?process=claim"):
        page.goto(home + path)
        expect(page.locator("main form[method=post] button")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    page.locator(".drawing").scroll_into_view_if_needed()
    shape = page.locator(".djs-shape[data-element-id=wait_for_report] text")
    expect(shape).to_have_css("fill", "rgb(226, 231, 238)")
    press(page, "Export as CSV")
    with page.expect_download() as download:
        follow(page, "Cases started")
    assert '"\'=Ada"' in Path(download.value.path()).read_text(encoding="utf-8-sig")
