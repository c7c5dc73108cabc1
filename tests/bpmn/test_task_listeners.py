"""What people do to a task that has listeners. The scenarios have what the model does by itself."""

from datetime import timedelta

import pytest

from amends.engine import commands
from amends.engine.actors import Actor
from amends.engine.errors import Conflict, Forbidden
from amends.engine.operations import migrations, steering
from amends.engine.views import cases, tasks
from amends.models.cases import whole_database
from tests.bpmn.test_camunda_8 import each_of, user, z
from tests.bpmn.test_java import java, listener
from tests.support import diagrams as d


def listened(*events, more=""):
    listeners = "".join(z("taskListener", eventType=each, type=each) for each in events)
    return d.model(d.line(user("a", z("taskListeners", listeners) + more)))


def task_of(kit):
    return next(step for step in kit.steps() if step.element == "a")


def claim(kit, name):
    kit.execute(commands.ClaimTask(kit.first_case, task_of(kit).step, Actor(name)))


def test_nobody_acts_on_a_task_until_its_listeners_have_answered(started):
    kit = started(listened("assigning", "updating"))
    claim(kit, "ann")
    assert kit.open() == ["a", "a#assigning1"]
    assert kit.sees("a#assigning1")["task"]["assignee"] == "ann"
    with pytest.raises(Conflict, match="waits for a service"):
        kit.complete("a")
    kit.complete("a#assigning1", {"task": {"assignee": "bo", "priority": 70, "dueDate": "P2D"}})
    task = task_of(kit)
    assert (kit.open(), task.assignee, task.priority) == (["a"], "bo", 70)
    assert task.due_at - task.since == timedelta(days=2)
    assert cases.history(kit.door, kit.first_case, 1).rows


def test_a_denial_takes_back_the_change_and_the_corrections_before_it(started):
    kit = started(listened("assigning", "assigning", "assigning"))
    claim(kit, "ann")
    kit.complete("a#assigning1", {"task": {"priority": 70}})
    assert kit.sees("a#assigning2")["task"]["priority"] == 70
    kit.complete("a#assigning2", {"task": {"denied": True}})
    assert (kit.open(), task_of(kit).assignee, task_of(kit).priority) == (["a"], None, 50)


def test_a_listener_cannot_keep_a_task_with_someone_who_has_lost_access(started):
    kit = started(listened("assigning"))
    claim(kit, "ann")
    kit.complete("a#assigning1")
    kit.execute(commands.ReturnTask(kit.first_case, task_of(kit).step, "ann", "admin"))
    kit.complete("a#assigning1", {"task": {"denied": True}})
    assert (kit.open(), task_of(kit).assignee) == (["a"], None)


def test_a_new_priority_or_due_date_is_an_update(started):
    kit = started(listened("updating", more=z("taskSchedule", dueDate="2031-01-01T09:00:00Z")))
    task = task_of(kit)
    steering.set_priority(kit.door, [(task.case_id, task.step)], 90, "Urgent")
    kit.complete("a#updating1")
    later = task.due_at + timedelta(days=1)
    kit.execute(commands.MoveDeadline(task.case_id, task.step, later, "Asked"))
    kit.complete("a#updating1", {"task": {"denied": True}})
    assert (task_of(kit).priority, task_of(kit).due_at) == (90, task.due_at)


def test_in_camunda_7_an_assignment_is_an_update_first(started):
    noting = "${task.setVariable('log', log.concat(task.eventName).concat(task.assignee))}"
    both = [listener(each, "taskListener", expression=noting) for each in ("assignment", "update")]
    kit = started(d.model(d.line(d.user("a", extensions="".join(both)))), log="")
    claim(kit, "Ann")
    assert kit.variables["log"] == "updateAnnassignmentAnn"


def test_a_listener_cannot_lift_the_four_eyes_rule(started):
    second = d.user(
        "a", amends={"notSameAs": "b"}, extensions=java("create", "Pick", "taskListener")
    )
    kit = started(d.model(d.line(d.user("b"), second)))
    kit.complete("b", by="ann")
    kit.complete("a#create1", {"task": {"assignee": "ann"}})
    assert (kit.incidents(), kit.open()) == (["a#create1"], [])
    kit.resolve("a#create1", "retry", {"task": {"assignee": "bo"}})
    assert task_of(kit).assignee == "bo"


def test_a_task_keeps_its_timeout_when_it_is_migrated(started):
    timer = d.tag("timerEventDefinition", d.tag("timeDuration", "PT2H"))
    late = listener("timeout", "taskListener", timer, expression="${task.setPriority(99)}")
    kit = started(d.model(d.line(d.user("a", extensions=late))))
    kit.advance("PT1H")
    kit.deploy(d.model(d.line(d.user("a", extensions=late), d.user("b"))))
    migrations.start(kit.door, migrations.Plan("p", 1, 2), "One more task.")
    kit.advance("PT1H")
    assert task_of(kit).priority == 99
    kit.complete("a")
    assert kit.open() == ["b"]


def test_a_completion_counts_only_once_its_listeners_let_it_pass(started):
    kit, long = started(listened("completing", "completing"), amount=1), "x" * 5000
    kit.complete("a", {"amount": 900}, by="ann")
    seen = kit.sees("a#completing1")
    assert (seen["amount"], seen["task"]["assignee"]) == (900, "ann")
    kit.complete("a#completing1", {"task": {"priority": 70}})
    kit.complete("a#completing2", {"task": {"denied": True, "deniedReason": "Too much"}})
    task = task_of(kit)
    assert (kit.open(), kit.variables["amount"], task.priority) == (["a"], 1, 50)
    assert tasks.show(kit.door, task.case_id, task.step).sent_back == "Too much"
    assert doers(kit) == []
    kit.complete("a", {"amount": 90, "note": long}, by="bo")
    with pytest.raises(Conflict, match="no longer open"):
        kit.execute(commands.CompleteTask(task.case_id, task.step, {"amount": 5}))
    kit.complete("a#completing1")
    kit.complete("a#completing2")
    assert (kit.state, dict(kit.variables)) == ("completed", {"amount": 90, "note": long})
    assert doers(kit) == ["bo"]


def doers(kit):
    with kit.engine.database.read() as connection:
        return [row.actor for row in whole_database.all_rows(connection)["done_tasks"]]


@pytest.mark.parametrize(
    ("event", "answer", "is_incident"),
    [
        ("completing", {"denied": True}, False),
        ("completing", {"task": {"denied": "true"}}, True),
        ("completing", {"result": {"denied": True}}, True),
        ("creating", {"denied": True}, True),
    ],
)
def test_no_denial_is_ignored(started, event, answer, is_incident):
    kit, job = started(listened(event)), f"a#{event}1"
    if event == "completing":
        kit.complete("a")
    kit.complete(job, answer)
    assert (kit.state, kit.incidents()) == ("active", [job] if is_incident else [])


def test_the_first_assignee_can_be_denied(started):
    kit = started(listened("assigning", more=z("assignmentDefinition", assignee="ann")))
    kit.complete("a#assigning1", {"task": {"denied": True}})
    assert (kit.open(), task_of(kit).assignee) == (["a"], None)


def test_a_correction_at_the_listeners_incident_is_not_overwritten(started):
    kit = started(listened("completing"), iban="none")
    kit.complete("a", {"iban": "wrong"})
    kit.fail("a#completing1", "unknown")
    kit.resolve("a#completing1", "retry", {"iban": "right"})
    kit.complete("a#completing1")
    assert (kit.state, kit.variables["iban"]) == ("completed", "right")


def test_a_submission_bars_its_sender_until_it_is_sent_back(started):
    checked = z("taskListeners", z("taskListener", eventType="completing", type="check"))
    twice = user("a", checked, amends={"notSameAs": "a"}, loop=each_of("=[1, 2]"))
    kit = started(d.model(d.line(twice)))
    kit.complete("a", by="ann")
    with pytest.raises(Forbidden):
        kit.complete("a", by="ann")
    kit.complete("a#completing1", {"denied": True})
    for name in ("ann", "bo"):
        kit.complete("a", by=name)
        kit.complete("a#completing1")
    assert (kit.state, sorted(doers(kit))) == ("completed", ["ann", "bo"])


@pytest.mark.parametrize("action", ["skip", "done"])
def test_a_lead_moves_past_a_task_with_listeners_that_could_not_open(started, action):
    broken = d.user("a", assignee="${nobody}", extensions=java("complete", "Note", "taskListener"))
    kit = started(d.model(d.line(broken)))
    kit.resolve("a", action)
    assert kit.state == "completed"


def test_what_was_sent_never_counts_if_the_case_is_cancelled_meanwhile(started):
    due = z("taskSchedule", dueDate='=now() + duration("PT1H")')
    kit = started(listened("completing", "canceling", more=due), amount=1)
    kit.complete("a", {"amount": 900}, by="ann")
    kit.advance("PT2H")
    kit.cancel("stop")
    assert (kit.open(), kit.variables["amount"], doers(kit)) == (["a#canceling1"], 1, [])
