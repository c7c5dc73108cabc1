"""From an empty page to a deployed, tested saga, with the mouse and the modeler's role alone."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect

from amends.engine.deployment.files import File
from amends.engine.operations import drafting
from amends.engine.views import drafts, processes
from tests.support.admin import door
from tests.support.browser import AUDIT, AXE
from tests.support.office import TRIP
from tests.support.waiting import wait_until

URL = "/processes/drafts"


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def ready(page):
    expect(page.locator("#editor[data-ready]")).to_be_attached()


def selected(page):
    return page.locator(".djs-shape.selected").get_attribute("data-element-id")


def shape(page, element):
    return page.locator(f'.djs-shape[data-element-id="{element}"]')


def place(page, kind, x):
    """From the palette, into the row of the start event."""
    page.locator(f'.djs-palette [data-action="create.{kind}"]').click()
    start = shape(page, "_start").locator(".djs-visual").bounding_box()
    page.mouse.move(start["x"] + x, start["y"] + 18, steps=3)
    page.mouse.click(start["x"] + x, start["y"] + 18)
    page.keyboard.press("Escape")
    return selected(page)


def select(page, element):
    def has_no_context_pad():
        page.mouse.click(600, 220)
        return not page.locator(".djs-context-pad.open").count()

    wait_until(has_no_context_pad)  # The editor ignores a click that follows a drag at once.
    shape(page, element).locator(".djs-hit").click(force=True)


def connect(page, source, target):
    select(page, source)
    page.locator('.djs-context-pad [data-action="connect"]').click()
    shape(page, target).locator(".djs-hit").hover(force=True)
    shape(page, target).locator(".djs-hit").click(force=True)
    expect(page.locator(".djs-connection.selected")).to_have_count(1)


def field(page, label):
    return page.locator("#amends-panel").get_by_label(label, exact=True)


def content(office, draft, name=None):
    return drafts.show(door(office.engine), draft).file(name).content


def go(page, path):
    page.goto(page.evaluate("location.origin") + path)


def test_a_modeler_draws_tries_and_deploys_a_saga(office, page, become):
    become("modeler")
    go(page, "/processes")
    click(page, "Draw a model", "link")
    page.get_by_label("Id", exact=True).fill("outing")
    click(page, "New process")
    ready(page)
    expect(page.locator('.djs-palette [data-action="create.data-store"]')).to_have_count(0)
    steps = ["_start"]
    for kind, name, x in [("service", "Book", 140), ("service", "Pay", 320), ("user", "Pack", 500)]:
        steps.append(place(page, f"{kind}-task", x))
        field(page, "Name").fill(name)
        if kind == "service":
            field(page, "Topic").fill(name.lower())
    steps.append(place(page, "end-event", 640))
    for source, target in pairwise(steps):
        connect(page, source, target)
    select(page, steps[1])
    click(page, "Add an undo step")
    pin = page.locator(f'[data-container-id="{steps[2]}"] .finding-pin')
    expect(page.locator("#findings")).to_contain_text("an undo leaves it standing")
    assert "an undo leaves it standing" in pin.get_attribute("title")

    click(page, "Try it", "link")
    for action in ("Start", "Succeed", "Stay silent", "Step back", "Succeed", "Complete the task"):
        click(page, action)
    expect(page.locator(".djs-shape.done")).to_have_count(5)
    click(page, "Cancel with undo")
    expect(page.locator("#move")).to_contain_text("Undo: Book")
    click(page, "Succeed")
    expect(shape(page, steps[1])).to_contain_class("undone")
    page.get_by_label("What this run shows").fill("A finished outing is undone")
    click(page, "Save as a test")
    click(page, "What if it fails here?", "link")
    expect(page.locator("#holes")).to_contain_text("“Pay” is left standing")
    expect(shape(page, steps[2])).to_contain_class("failed")

    click(page, "outing", "link")
    ready(page)
    select(page, steps[2])
    field(page, "Point of no return").select_option("false")
    click(page, "Test and deploy", "link")
    click(page, "What if it fails here?", "link")
    expect(page.locator("#holes")).to_contain_text("Holes found: 0")
    click(page, "Deploy")
    expect(page.get_by_role("status")).to_contain_text("outing is now at version 1")
    [file] = processes.files(door(office.engine), "outing", 1)
    assert b'name="amends.irreversible" value="false"' in file.content


def test_a_colleagues_change_is_not_overwritten_in_german(office, page, become):
    colleague = door(office.engine, "admin")
    drafting.add(colleague, None, [File("trip.bpmn", TRIP.read_bytes())])
    become("modeler")
    page.evaluate("document.cookie = 'language=de; path=/'")
    page.add_init_script(path=AXE)
    go(page, f"{URL}/edit/trip#book_hotel")
    ready(page)
    expect(page.get_by_label("Hand-Tool aktivieren")).to_be_visible()
    theirs = File("trip.bpmn", TRIP.read_bytes().replace(b"Book the hotel", b"Book an inn"))
    drafting.save(colleague, "trip", theirs, drafts.revision_of(TRIP.read_bytes()))
    field(page, "Name").fill("Hotel buchen")
    expect(page.locator("#refused")).to_contain_text("admin hat trip.bpmn geändert")
    assert content(office, "trip") == theirs.content
    assert page.evaluate(AUDIT) == []
    page.locator("#keep-mine").click()
    expect(page.locator("#saving")).to_contain_text("gespeichert")
    page.reload()
    expect(field(page, "Name")).to_have_value("Hotel buchen")


@pytest.mark.parametrize("kind", ["decision", "form"])
def test_decisions_and_forms_are_edited_and_saved(office, page, become, kind):
    drafting.create(door(office.engine), None, "process", "p")
    _, name = drafting.create(door(office.engine), "p", kind, "fee")
    become("modeler")
    page.add_init_script(path=AXE)
    go(page, f"{URL}/edit/p?file={name}")
    ready(page)
    if kind == "decision":
        page.locator(".add-rule-add").click()
        page.locator("td.output-cell").first.click()
        expect(page.locator("td.output-cell .cm-editor")).to_have_css("display", "flex")
        page.keyboard.type("42")
        page.keyboard.press("Tab")
        wanted = b"<text>42</text>"
    else:
        expect(page.locator('[data-field-type="iframe"]')).to_be_hidden()
        page.locator('[data-field-type="textfield"]').first.press("Enter")
        wanted = b'"textfield"'
    # The page's requests go on only while Playwright is being called.
    wait_until(lambda: page.title() and wanted in content(office, "p", name))
    assert page.evaluate(AUDIT) == []
