from datetime import timedelta
from types import SimpleNamespace

import pytest

from amends.engine.actors import Actor
from amends.engine.alerts.tasks import TaskMailer
from amends.engine.commands import AssignTask, StartCase
from amends.engine.errors import Invalid
from amends.engine.operations.staffing import set_mail_address
from amends.engine.settings import Settings
from amends.engine.settings.receivers import TaskMail
from amends.engine.testing.kit import Kit
from amends.engine.views.people import mail_address
from amends.webapp import create_app
from tests.support.admin import change_user, create_user, door_of
from tests.support.diagrams import line, model, user
from tests.support.visitor import Visitor

FOUR_EYES = model(
    line(
        user("first", name="Assess", candidateGroups="clerks"),
        user("second", name="Approve", candidateGroups="clerks", amends={"notSameAs": "first"}),
    )
)
PEOPLE = {
    "ada": ("staff", "clerks"),
    "bob": ("staff", "clerks"),
    "cy": ("staff", "travel"),
    "di": ("auditor", "clerks"),
}


@pytest.fixture
def kit(database_url, mailbox, monkeypatch):
    monkeypatch.setenv("ALERT_URL", mailbox.url + "&cc=copy@example.org&bcc=blind@example.org")
    settings = Settings(task_mail=TaskMail("ALERT_URL"), public_url="https://amends.example.org/")
    with Kit(FOUR_EYES, database_url=database_url, settings=settings) as kit:
        for name, (role, group) in PEOPLE.items():
            create_user(kit.engine, name, roles=["staff"], groups=[group])
            set_mail_address(door_of(kit.engine, name), f"{name}@example.org")
            change_user(kit.engine, name, roles=[role])
        after(kit, 0)
        yield kit


def after(kit, *minutes):
    for wait in minutes:
        kit.advance(timedelta(minutes=wait))
        TaskMailer(kit.engine).round()


def received(mailbox):
    mails, mailbox.mails = mailbox.mails, []
    return sorted((*mail.sent_to, mail["subject"].removeprefix("Amends: ")) for mail in mails)


def test_each_member_of_a_group_gets_one_mail_for_many_tasks(kit, mailbox):
    kit.engine.execute_all([StartCase("p", f"K{n}") for n in range(25)])
    after(kit, 0, 1, 60)
    task, text = min(kit.steps()), mailbox.mails[0].text
    assert f"https://amends.example.org/tasks/{task.case_id}/{task.step}\n" in text
    assert "And 15 more." in text
    assert received(mailbox) == [(f"{name}@example.org", "25 new tasks") for name in ("ada", "bob")]


def test_nobody_hears_of_a_task_that_is_done_or_that_they_are_barred_from(kit, mailbox):
    kit.start("p")
    after(kit, 0)
    kit.complete("first", by=Actor("ada", frozenset({"clerks"})))
    after(kit, 0, 1)
    assert "“Approve”" in mailbox.mails[0].text
    assert received(mailbox) == [("bob@example.org", "1 new task")]


def test_a_task_that_is_given_to_someone_is_new_to_them_but_not_one_they_take(kit, mailbox):
    case_id = kit.start("p")
    step = kit.steps()[0].step
    kit.execute(AssignTask(case_id, step, Actor("cy"), by="lead"))
    after(kit, 0, 1)
    assert received(mailbox) == [("cy@example.org", "1 new task")]
    kit.execute(AssignTask(case_id, step, Actor("bob"), by="bob"))
    after(kit, 0, 60)
    assert not received(mailbox)


def test_no_mail_tells_of_a_process_outside_the_accounts_limit(kit, mailbox):
    change_user(kit.engine, "ada", roles=["lead"], processes=["trip"])
    kit.start("p", "K-4711")
    after(kit, 0, 1)
    assert received(mailbox) == [("bob@example.org", "1 new task")]


def test_no_mail_goes_to_someone_who_has_stopped_it(kit, mailbox):
    kit.start("p")
    after(kit, 0)
    set_mail_address(door_of(kit.engine, "ada"), " ")
    after(kit, 1)
    assert received(mailbox) == [("bob@example.org", "1 new task")]


@pytest.mark.parametrize("address", ["ada", "a@example.org,b@example.org", "a@x.org\nBcc: b@x.org"])
def test_only_one_plain_address_is_taken(kit, address):
    with pytest.raises(Invalid):
        set_mail_address(door_of(kit.engine, "ada"), address)
    assert mail_address(door_of(kit.engine, "ada")) == "ada@example.org"


def test_someone_sets_and_clears_their_address_on_the_page(kit):
    ada = Visitor(SimpleNamespace(engine=kit.engine, app=create_app(kit.engine)), "ada")
    assert 'href="/mail"' in ada.get("/tasks").text
    assert "is not one mail address" in ada.send("/mail", {"address": "ada"})
    ada.send("/mail", {"address": "desk@example.org"})
    assert 'value="desk@example.org"' in ada.get("/mail").text
    ada.send("/mail", {"address": ""})
    assert mail_address(door_of(kit.engine, "ada")) == ""
