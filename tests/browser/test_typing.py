"""Nothing that was typed is lost, and a reload or a second click does no harm."""

import re

import pytest
from playwright.sync_api import expect

from amends.engine.commands import StartCase
from amends.engine.errors import Overloaded
from amends.engine.operations import staffing, steering, tasks
from amends.engine.views import cases
from tests.support import diagrams as d
from tests.support.admin import change_user, create_token, create_user, door, door_of
from tests.support.review import form_file

AUTOSAVE = re.compile("/autosave")


@pytest.fixture
def task(office):
    office.deploy_samples()
    return office.claim_to_approve("4711")


def go(page, path):
    page.goto("/".join(page.url.split("/")[:3]) + path)


@pytest.fixture
def at_task(task, page, become):
    become("clerk")
    go(page, f"/tasks/{task.case_id}/{task.step}")
    return page.locator("#task")


def comments(office, task):
    entries = cases.history(door(office.engine), task.case_id, 1).rows
    return [each.details["comment"] for each in entries if "comment" in each.details]


@pytest.mark.parametrize("button", ["Complete", "Hand over"])
def test_a_comment_and_a_file_go_with_the_next_button(office, page, task, at_task, button):
    at_task.get_by_label("Approve", exact=True).check()
    page.get_by_label("Give it to").select_option("colleague")
    page.get_by_label("Comment on the case").fill("She rang")
    page.get_by_label("Attach a file").set_input_files(
        {"name": "bill.txt", "mimeType": "text/plain", "buffer": b"12"}
    )
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
    assert [each.name for each in cases.files(door(office.engine), task.case_id)] == ["bill.txt"]
    assert comments(office, task) == ["She rang"]


def test_a_reload_keeps_the_last_keystroke_of_the_form_and_of_a_comment(page, at_task):
    page.evaluate(
        "() => { window.fetch = () => new Promise(() => {}) }"
    )  # Nothing has arrived yet.
    at_task.get_by_label("Comment").fill("Nearly")
    page.get_by_label("Comment on the case").fill("She rang")
    page.reload()
    expect(at_task.get_by_label("Comment")).to_have_value("Nearly")
    expect(page.get_by_label("Comment on the case")).to_have_value("She rang")


def test_an_autosave_that_failed_is_tried_again(page, at_task):
    page.route(AUTOSAVE, lambda route: route.abort())
    at_task.get_by_label("Comment").fill("Nearly")
    expect(at_task).to_contain_text("could not be saved")
    page.unroute(AUTOSAVE)
    expect(at_task).to_contain_text("What you typed is saved.")


def test_a_reload_while_the_server_is_overloaded_keeps_the_typing(page, at_task, monkeypatch):
    def refuse(*_):
        raise Overloaded("Too much")

    with monkeypatch.context() as patched:
        patched.setattr(staffing, "autosave", refuse)
        at_task.get_by_label("Comment").fill("Nearly")
        page.reload()
        expect(at_task).to_contain_text("could not be saved")
    expect(at_task.get_by_label("Comment")).to_have_value("Nearly")


def test_a_form_is_not_sent_while_its_typing_cannot_reach_the_server(page, at_task):
    page.context.set_offline(True)
    at_task.get_by_label("Approve", exact=True).check()
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(at_task).to_contain_text("could not be saved")
    page.context.set_offline(False)
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()


def test_typing_outlives_the_session_for_its_author_alone(page, task, at_task, become):
    page.route(re.compile("/news"), lambda route: route.abort())
    page.context.clear_cookies()
    at_task.get_by_label("Approve", exact=True).check()
    page.get_by_label("Comment on the case").fill("She rang")
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.locator("#note")).to_contain_text("could not be")
    for name, comment in [("colleague", ""), ("clerk", "She rang")]:
        become(name)
        go(page, f"/tasks/{task.case_id}/{task.step}")
        expect(page.get_by_label("Comment on the case")).to_have_value(comment)
    expect(at_task.get_by_label("Approve", exact=True)).to_be_checked()


def test_an_open_page_says_that_its_case_is_suspended_and_empties_when_it_is_erased(
    office, page, task, at_task
):
    operator = door(office.engine)
    steering.suspend(operator, task.case_id, "Fraud?")
    expect(page.locator("#news")).to_contain_text("The case is suspended.")
    steering.cancel(operator, task.case_id, "Fraud")
    steering.erase(operator, task.case_id, "Asked for")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("Ada Example")
    expect(page.locator("[hx-trigger]")).to_have_count(0)


def test_an_open_case_page_that_loses_access_says_so(office, page, task, become):
    become("clerk")
    go(page, f"/cases/{task.case_id}")
    change_user(office.engine, "clerk", groups=["travel"])
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
    expect(page.locator("[hx-trigger]")).to_have_count(0)


def test_taking_a_task_that_was_just_finished_says_so_at_once(office, page, task, at_task):
    tasks.complete(
        door_of(office.engine, "colleague"), task.case_id, task.step, {"decision": "approve"}
    )
    page.get_by_role("button", name="Take it").click()
    expect(page.locator(".alert[role=status]")).to_contain_text("no longer open")


def test_releasing_a_task_that_was_theirs_only_by_name_leaves_its_page(office, page, task, become):
    tasks.assign(door(office.engine), task.case_id, task.step, "agent")
    become("agent")
    go(page, f"/tasks/{task.case_id}/{task.step}")
    page.get_by_role("button", name="Release").click()
    expect(page.locator(".alert[role=status]")).to_contain_text("no longer yours")


def test_a_reload_and_back_show_the_same_status_link(page, task, become):
    become("lead")
    go(page, f"/cases/{task.case_id}")
    page.get_by_role("button", name="Make a link").dblclick()
    link = page.locator("#link").input_value()
    page.reload()
    expect(page.locator("#link")).to_have_value(link)
    assert page.goto(link).ok
    page.go_back()
    expect(page.locator("#link")).to_have_value(link)


def test_the_page_of_a_new_link_does_not_outlive_its_case(office, page, task, become):
    become("lead")
    go(page, f"/cases/{task.case_id}")
    page.get_by_role("button", name="Make a link").click()
    expect(page.locator("#link")).to_be_visible()
    steering.cancel(door(office.engine), task.case_id, "Fraud")
    steering.erase(door(office.engine), task.case_id, "Asked for")
    assert page.reload().status == 404


def test_back_opens_a_form_that_was_refused_and_a_new_token_needs_the_role(office, page, become):
    create_token(office.engine, "bank", "service")
    create_user(office.engine, "deputy", ["admin"])
    become("admin")
    go(page, "/tokens/new")
    for name in ("bank", "shop"):
        page.locator("#name").fill(name)
        page.get_by_role("button", name="Create").click()
    page.wait_for_url(re.compile("/sent/"))
    assert page.go_back().ok
    change_user(office.engine, "admin", roles=["staff"])
    assert page.go_forward().status == 403


def test_a_second_absence_leaves_the_first(page, become):
    become("clerk")
    for first, last in [("03-04", "03-05"), ("04-01", "04-02"), ("04-02", "04-03")]:
        go(page, "/absence")
        page.get_by_label("Stand-in").select_option("colleague")
        page.get_by_label("First day").fill(f"2030-{first}")
        page.get_by_label("Last day").fill(f"2030-{last}")
        page.get_by_role("button", name="Save").click()
    page.get_by_label("Replace the absence").check()
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".alert-info")).to_have_text(
        "colleague stands in from Mar 4, 2030 to Mar 5, 2030. "
        "colleague stands in from Apr 2, 2030 to Apr 3, 2030."
    )


def test_html_in_a_form_is_inert_and_an_expression_is_computed(office, page, become):
    content = '<b>{{who}}</b><input name="field.n" value="9"><a href="javascript:go()">Go</a>'
    form = form_file(
        {"type": "html", "id": "h", "content": content},
        {"type": "number", "id": "n", "key": "n", "label": "Count"},
        {
            "type": "expression",
            "id": "e",
            "key": "twice",
            "expression": "=n * 2",
            "computeOn": "change",
        },
        {"type": "text", "id": "t", "text": "Twice is {{twice}}"},
    )
    step = d.user("a", name="For ${who}", formRef="f", candidateGroups="clerks")
    office.engine.deploy([d.model(d.line(step)), form])
    case_id = office.engine.execute(StartCase("p", None, {"who": "<i>Ada"})).case_id
    become("clerk")
    go(page, "/tasks")
    page.get_by_text("For <i>Ada").click()
    shown = page.locator(".fjs-form-field-html")
    expect(shown.locator("b")).to_have_text("<i>Ada")
    expect(shown.locator("input, [href]")).to_have_count(0)
    page.get_by_label("Count").fill("4")
    expect(page.get_by_text("Twice is 8")).to_be_visible()
    page.get_by_role("button", name="Complete", exact=True).click()
    expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
    assert office.engine.variables(case_id) == {"who": "<i>Ada", "n": 4, "twice": 8}
