"""A task from SpiffArena: its instructions, its JSON Schema form, a button, and the editor."""

from decimal import Decimal

from playwright.sync_api import expect

from amends.engine.operations import drafting
from amends.engine.views import drafts
from tests.browser.test_typing import go
from tests.support import diagrams as d
from tests.support import spiffarena as s
from tests.support.admin import door

_BACK = s.stated(signalButtonLabel="Send back")
FILES = [
    s.model(
        d.line(s.with_form("ask", True, instructionsForEndUser="Ask **{{ customer }}** first.")),
        [d.boundary("back", "ask", s.declared("signal", "returned"), extensions=_BACK), d.end()],
        s.lane("clerks", "ask"),
    ),
    *s.schemas(s.ORDER, s.ORDER_UI),
]


def test_a_task_is_filled_in_or_sent_back(office, page, become):
    office.engine.deploy(FILES)
    first, second = (office.start("p", **s.SHOPS, tags=["old", "kept"]) for _ in range(2))
    become("clerk")
    go(page, f"/tasks/{first}/{office.step_at(first, 'ask').step}")
    expect(page.locator(".instructions strong")).to_have_text("Ada")
    expect(page.get_by_role("heading", name="Order for Ada")).to_be_visible()
    expect(page.get_by_label("VAT number")).to_have_count(0)
    page.get_by_label("company").check()
    page.get_by_label("invoice").check()
    page.get_by_text("Select", exact=True).click()
    page.get_by_text("North", exact=True).click()
    page.get_by_label("City").fill("Bonn")
    page.get_by_role("button", name="Remove row 1").click()
    for add in page.get_by_role("button", name="Add", exact=True).all()[:2]:
        add.click()
    page.get_by_role("textbox", name="Tag").nth(1).fill("new")
    page.get_by_label("Price").fill("9.90")
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.get_by_text("VAT number: Fill this in.")).to_be_visible()
    page.get_by_label("VAT number").fill("DE1")
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
    assert office.engine.variables(first) == s.SHOPS | {
        "kind": "company",
        "pay": "invoice",
        "vat": "DE1",
        "shop": "n",
        "source": "web",
        "address": {"city": "Bonn"},
        "tags": ["kept", "new"],
        "lines": [{"price": Decimal("9.90")}],
    }

    go(page, f"/tasks/{second}/{office.step_at(second, 'ask').step}")
    page.get_by_role("button", name="Send back").click()
    expect(page.get_by_text("Your choice has been passed on.")).to_be_visible()


def test_a_variable_stays_text_in_titles_and_choices(office, page, become):
    text, shop = "=[a](/b) **c** <i>d</i> {{ 7 * 7 }}", {"$ref": "#/definitions/shop"}
    fields = {"one": shop, "some": {"type": "array", "uniqueItems": True, "items": shop}}
    schema = {"title": "{{ name }}", "definitions": s.ORDER["definitions"], "properties": fields}
    ui = {"one": {"ui:widget": "radio"}, "some": {"ui:widget": "checkboxes"}}
    model = s.model(d.line(s.with_form("ask", True)), s.lane("clerks", "ask"))
    office.engine.deploy([model, *s.schemas(schema, ui)])
    case = office.start("p", name=text, shops=[{"value": "n", "label": text}])
    become("clerk")
    go(page, f"/tasks/{case}/{office.step_at(case, 'ask').step}")
    for role in ("heading", "radio", "checkbox"):
        expect(page.get_by_role(role, name=text, exact=True)).to_be_visible()


def test_try_it_shows_the_instructions_and_the_buttons(office, page, become):
    ask = s.manual("ask", preScript="who = '*Ada*'", instructionsForEndUser="Ask **{{ who }}**.")
    back = d.boundary("back", "ask", s.declared("signal", "returned"), extensions=_BACK)
    name = drafting.add(door(office.engine), None, [s.model(d.line(ask), [back, s.manual("redo")])])
    become("admin")
    go(page, f"/processes/drafts/try/{name}")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.locator(".instructions strong")).to_have_text("*Ada*")
    page.get_by_role("button", name="Send back").click()
    expect(page.get_by_role("heading", name="redo")).to_be_visible()


def test_the_editor_keeps_the_extensions_and_edits_a_schema(office, page, become):
    name = drafting.add(door(office.engine), None, FILES)
    become("admin")
    go(page, f"/processes/drafts/edit/{name}")
    expect(page.locator("#editor[data-ready]")).not_to_have_attribute("inert", "")
    go(page, f"/processes/drafts/edit/{name}?file=form.json")
    expect(page.locator("#editor[data-ready]")).to_be_visible()
    page.get_by_role("textbox", name="form.json").fill('{"type": "null"}')
    expect(page.get_by_text("its root must be an object")).to_be_visible()
    assert drafts.show(door(office.engine), name).file("form.json").content == b'{"type": "null"}'
