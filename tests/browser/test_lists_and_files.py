"""A Camunda Form with repeating rows and files."""

from decimal import Decimal
from pathlib import Path

from playwright.sync_api import expect

from amends.engine.operations import drafting
from amends.engine.views import cases
from tests.bpmn.test_camunda_8 import user, z
from tests.browser.test_editor import click, ready
from tests.browser.test_typing import go
from tests.support import diagrams as d
from tests.support.admin import door
from tests.support.review import EXPENSES, form_file, repeating

PICTURE = Path(__file__).parents[2] / "docs/images/form.png"


def deploy(office):
    steps = [d.user(name, formRef="expenses", candidateGroups="clerks") for name in "ab"]
    office.engine.deploy([d.model([d.start("start", formRef="expenses"), *steps]), EXPENSES])


def open_task(office, page, case_id, element):
    go(page, f"/tasks/{case_id}/{office.step_at(case_id, element).step}")


def test_rows_outlast_a_removal_a_reload_and_a_refusal(office, page, become):
    deploy(office)
    held = [{"id": 1, "what": "Taxi", "cost": 20}, {"id": 2, "what": "Hotel", "cost": 90}]
    case_id = office.start("p", items=held)
    become("clerk")
    open_task(office, page, case_id, "a")
    what, cost = page.get_by_label("What"), page.get_by_label("Cost")
    page.get_by_role("button", name="Add", exact=True).first.click()
    what.nth(2).fill("Train")
    cost.nth(2).fill("1,200.10")
    page.get_by_role("button", name="Remove row 1").click()
    expect(cost.nth(0)).to_have_value("90")
    cost.nth(0).fill("20")
    expect(page.get_by_text("In all 1220.1")).to_be_visible()
    expect(page.get_by_text("What you typed is saved.")).to_be_visible()
    page.reload()
    expect(what.nth(1)).to_have_value("Train")
    page.get_by_label("Bills").set_input_files(PICTURE)
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.get_by_text("Item 2, Why: Fill this in.")).to_be_visible()
    expect(page.get_by_text("Bills: Choose the file again: form.png")).to_be_visible()
    expect(page.get_by_label("Why")).to_have_attribute("aria-invalid", "true")
    assert not cases.files(door(office.engine), case_id)
    page.get_by_label("Why").fill("Far")
    page.get_by_label("Bills").set_input_files(PICTURE)
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
    written, [file] = office.engine.variables(case_id), cases.files(door(office.engine), case_id)
    train = {"what": "Train", "cost": Decimal("1200.10"), "why": "Far"}
    assert written["items"] == [{"id": 2, "what": "Hotel", "cost": 20}, train]
    assert [each["documentId"] for each in written["bills"]] == [file.sha256]

    open_task(office, page, case_id, "b")
    expect(page.get_by_role("img", name="form.png")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
    assert office.engine.variables(case_id) == written


def test_a_start_form_brings_its_file_into_the_new_case(office, page, become):
    deploy(office)
    become("lead")
    go(page, "/processes/p/start")
    page.get_by_label("What").fill("Taxi")
    bill = {"name": "bill.pdf", "mimeType": "application/pdf", "buffer": b"%" * 2_000_000}
    page.get_by_label("Bills").set_input_files(bill)
    page.get_by_role("button", name="Start", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="bill.pdf").first.click()
    assert download.value.path().read_bytes() == bill["buffer"]


def test_lists_are_nested(office, page, become):
    kinds = [{"value": "s", "label": "Small"}, {"value": "l", "label": "Large"}]
    parts = repeating(
        "box.parts",
        {"type": "number", "key": "count", "label": "Count", "defaultValue": 1},
        {"type": "radio", "key": "size", "label": "Size", "values": kinds},
        {"type": "checkbox", "key": "spare", "label": "Spare"},
        label="Part",
    )
    kits = repeating(
        "kits", {"type": "datetime", "key": "on", "dateLabel": "On"}, parts, label="Kit"
    )
    step = d.user("a", formRef="f", candidateGroups="clerks")
    office.engine.deploy([d.model(d.line(step)), form_file(kits)])
    case_id = office.start("p")
    become("clerk")
    open_task(office, page, case_id, "a")
    page.locator(".fjs-repeat-render-add").last.click()
    second = page.get_by_role("group", name="Part").nth(1)
    page.get_by_label("On", exact=True).nth(1).fill("2030-12-24")
    second.get_by_role("button", name="Add").click()
    second.get_by_label("Count").nth(1).fill("7")
    second.get_by_label("Large").nth(1).check()
    second.get_by_label("Spare").nth(1).check()
    page.locator(".fjs-repeat-row-remove").nth(1).click()  # The first kit, after its one part.
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
    rows = [{"count": 1, "size": None, "spare": False}, {"count": 7, "size": "l", "spare": True}]
    assert office.engine.variables(case_id) == {
        "kits": [{"on": "2030-12-24", "box": {"parts": rows}}]
    }


def checked_expenses():
    checked = z("taskListeners", z("taskListener", eventType="completing", type="check"))
    checked += z("formDefinition", formId="expenses")
    checked += z("assignmentDefinition", candidateGroups="clerks")
    return [d.model(d.line(user("a", checked))), EXPENSES]


def test_a_camunda_8_task_with_a_file_is_checked_in_a_try_out(office, page, become):
    drafting.add(door(office.engine), None, checked_expenses(), replace=True)
    become("modeler")
    go(page, "/processes/drafts/edit/p")
    ready(page)
    click(page, "Try it", "link")
    click(page, "Start")
    page.locator("#move").get_by_label("What").fill("Taxi")
    page.get_by_label("Bills").set_input_files(PICTURE)
    click(page, "Complete the task")
    expect(page.locator("#move")).to_contain_text("a: check")
    click(page, "Succeed")
    expect(page.get_by_text("form.png").first).to_be_visible()
    expect(page.locator(".djs-shape.done")).to_have_count(3)
