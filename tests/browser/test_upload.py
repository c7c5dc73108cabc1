from playwright.sync_api import expect

from amends.engine.views.terms import File
from tests.support import diagrams as d

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.querySelector("h1").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def drop(page, condition, *, executable):
    path = [d.start(), d.job("prüfen", name="Check"), d.xor("g"), d.when(condition), d.end()]
    text = d.model(path, ["g", d.otherwise, d.end()]).content.decode()
    page.evaluate(DROP, ["p.bpmn", text.replace('"true"', f'"{str(executable).lower()}"')])


def test_a_refused_upload_is_mended_marked_and_deployed(page, become):
    become("modeler")
    page.get_by_role("link", name="Processes", exact=True).first.click()
    page.get_by_role("link", name="Upload a model").click()
    page.wait_for_load_state()
    verdict, deploy = page.get_by_role("status"), page.get_by_role("button", name="Deploy")

    drop(page, "${amount >}", executable=True)
    expect(verdict).to_contain_text("This cannot be deployed")
    expect(deploy).to_have_count(0)
    expect(page.locator(".djs-connection.failed")).to_have_count(1)
    warned = page.locator('[data-container-id="prüfen"] .pin')
    expect(warned).to_have_attribute(
        "title", "Check: No worker has asked for the topic 'prüfen' in the last day."
    )
    page.locator(".djs-overlay .pin.failed").click()
    expect(page.locator(".findings > li:focus")).to_contain_text("Correct the condition")

    drop(page, "${amount > 1}", executable=False)
    page.get_by_role("button", name="Mark as executable").click()
    deploy.click()
    expect(verdict).to_contain_text("p is now at version 1")
    page.get_by_role("link", name="Show it").click()
    expect(page.locator('.djs-shape[data-element-id="prüfen"]')).to_be_visible()


def test_a_model_and_its_form_come_one_after_the_other_and_a_double_click_deploys(
    office, page, become
):
    stranger = d.model([d.start(), d.user("holiday")]).content
    office.engine.deploy(
        [File("p.bpmn", stranger.replace(b'process id="p"', b'process id="p" name="Holiday"'))]
    )
    form = '{"id": "f", "type": "default", "schemaVersion": 16, "components": []}'
    become("modeler")
    page.goto(page.url.partition("/processes")[0] + "/processes/upload")
    page.evaluate(
        DROP, ["p.bpmn", d.model([d.start(), d.user("ask", formRef="f")]).content.decode()]
    )
    expect(page.locator("#sheets")).to_contain_text("The form 'f' is missing")
    page.evaluate(DROP, ["f.form", form])
    expect(page.locator("#sheets")).to_contain_text("It replaces version 1 of “Holiday”")
    page.get_by_role("button", name="Deploy").click()
    expect(page.locator("#verdict")).to_contain_text("Say first whether to replace it")
    page.get_by_label("is to replace").check()
    page.get_by_role("button", name="Deploy").dblclick()
    expect(page.locator("#verdict")).to_contain_text("p is now at version 2")
    page.wait_for_load_state("networkidle")
    expect(page.locator("#verdict")).to_contain_text("p is now at version 2")
