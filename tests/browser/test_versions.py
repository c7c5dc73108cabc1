"""Comparing two versions, and migrating cases between them, in a real browser."""

import re

from playwright.sync_api import expect

from amends.engine.commands import CompleteTask
from tests.support import diagrams as d
from tests.support.claims import with_one_more_approval


def open_versions(page):
    page.get_by_role("link", name="Processes").click()
    page.locator(".item", has_text="claim").get_by_role("link", name="Version 2").click()


def test_the_diff_marks_both_drawings_and_lists_changed_settings(office, page, become):
    office.deploy_samples()
    changes = (">P10D<", ">P7D<"), ("${covered}", "${covered and estimate > 0}")
    office.engine.deploy([with_one_more_approval(*changes)], "modeler")
    become("modeler")
    open_versions(page)
    expect(page.locator("#contract")).to_contain_text("pay-claim")
    page.get_by_role("link", name="Changes in version 2").click()
    removed = page.locator("#before [data-element-id=approved_to_pay_claim]")
    expect(removed).to_have_class(re.compile("failed"))
    page.locator("#after").scroll_into_view_if_needed()
    expect(page.locator("#after [data-element-id=release_payment]")).to_have_class(
        re.compile("done")
    )
    expect(page.locator("#after .djs-shape.current")).to_have_count(1)
    expect(page.locator("#differences del")).to_have_text(["P10D", "${covered}"])
    expect(page.locator("#differences ins")).to_contain_text(["P7D", "estimate > 0"])


def confirm_as_a_second_lead(page, become, change):
    expect(page.get_by_text("a different lead must confirm")).to_be_visible()
    become("admin")
    page.get_by_role("link", name="1 change waits for a second lead").click()
    page.get_by_label(change).check()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("1 change is made")).to_be_visible()
    address = page.url
    become("lead")
    page.goto(address)


def test_a_lead_maps_a_step_tries_the_migration_and_runs_it(office, page, become):
    office.deploy_samples()
    task = office.claim_to_approve("4711")
    office.unanswered_payment("4712")
    renamed = ("approve_claim", "decide_claim"), ('topic="pay-claim"', 'topic="pay-by-transfer"')
    office.engine.deploy([with_one_more_approval(*renamed)], "modeler")
    become("lead")
    open_versions(page)
    page.get_by_role("link", name="Migrate cases of version 1").click()
    expect(page.get_by_label("Approve the claim")).to_have_value("decide_claim")
    page.get_by_label("Approve the claim").select_option("")
    page.get_by_role("button", name="Dry run").click()
    expect(page.locator("#result")).to_contain_text("Cases that fit version 2: 0 of 2")
    expect(page.locator("#result")).to_contain_text("which version 2 does not have")
    page.get_by_label("Approve the claim").select_option("decide_claim")
    page.get_by_role("button", name="Dry run").click()
    expect(page.locator("#result")).to_contain_text("Cases that fit version 2: 1 of 2")
    page.get_by_label("Reason").fill("Finance releases each payment.")
    expect(page.get_by_role("button", name="Migrate to version 2")).to_be_visible()
    page.keyboard.press("Enter")
    confirm_as_a_second_lead(page, become, "Migration from version 1 to 2")
    page.goto(re.sub("/proposals.*", "/processes/migrations/1", page.url))
    expect(page.locator("#progress")).to_have_text(re.compile(r"Finished\s+1 of 2 migrated"))
    expect(page.locator("#left-behind")).to_contain_text("'Pay the claim' may already have run")

    office.engine.execute(CompleteTask(task.case_id, task.step, {"decision": "approve"}))
    page.goto(re.sub("/processes/.*", f"/cases/{task.case_id}", page.url))
    expect(page.get_by_text("The case was migrated from version 1 to 2")).to_be_visible()
    expect(page.locator("[data-element-id=check_cover]")).to_have_class(re.compile("done"))
    page.get_by_role("link", name="Move the case from “Release the payment”").click()
    page.get_by_label("Go on at").select_option("decide_claim")
    page.get_by_label("Reason").fill("New evidence.")
    page.get_by_role("button", name="Move the case").click()
    case = page.url
    confirm_as_a_second_lead(page, become, "Move from “Release the payment”")
    page.goto(case)
    expect(page.locator("#open-steps")).to_contain_text("Approve the claim")
    expect(page.get_by_text("The case was moved from “Release the payment”")).to_be_visible()


def test_a_step_inside_a_call_or_a_collapsed_subprocess_is_marked_on_both_levels(
    office, page, become
):
    outer = d.model(d.line(d.sub("part", d.line(d.call("call", "inner")))))
    office.engine.deploy([outer, d.model(d.line(d.user("ask")), key="inner")])
    case_id = office.start("p")
    become("lead")
    page.goto(re.sub("/overview.*", f"/cases/{case_id}", page.url))
    for element in ("part", "call", "ask"):
        expect(page.locator(f'.djs-shape.current[data-element-id="{element}"]')).to_be_attached()
