"""What Camunda 7 runs in its JVM is a job here."""

import pytest

from amends.engine.errors import Rejected
from amends.engine.operations import migrations
from amends.engine.testing.databases import throwaway_database
from amends.engine.testing.runner import Runner
from amends.engine.views import cases, processes
from tests.support import diagrams as d


def listener(event, kind="executionListener", content="", **how):
    return d.tag(f"camunda:{kind}", content, event=event, **how)


def java(event, name, kind="executionListener"):
    return listener(event, kind, **{"class": name})


def topics(kit):
    return sorted(step.topic for step in kit.steps() if step.topic)


def test_the_case_waits_for_each_listener_in_its_order(started):
    noting = "${execution.setVariable('seen', owner)}"
    listeners = (
        java("end", "Audit")
        + java("complete", "Done", "taskListener")
        + java("start", "Find")
        + listener("start", expression=noting)
        + listener("create", "taskListener", delegateExpression="${mail}")
    )
    kit = started(d.model(d.line(d.user("a", assignee="${owner}", extensions=listeners))))
    assert topics(kit) == ["Find"]
    kit.complete("a#before1", {"owner": "ann"})
    assert (topics(kit), kit.variables["seen"]) == (["mail"], "ann")
    assert kit.take("a#create1").headers == {"event": "create"}
    kit.complete("a#create1")
    assert [step.assignee for step in kit.steps()] == ["ann"]
    kit.complete("a")
    assert topics(kit) == ["Done"]
    kit.complete("a#complete1")
    assert (topics(kit), kit.ended) == (["Audit"], False)
    kit.complete("a#after2")
    assert kit.ended
    assert kit.completed()["a"] == 1
    assert "a: Audit" in [each.name for each in cases.history(kit.door, kit.first_case, 1).rows]
    contract = processes.contract(kit.door, "p", 1)
    assert [job.topic for job in contract.jobs] == ["Audit", "Done", "Find", "mail"]


def test_a_correction_reaches_the_inputs_of_a_task_that_waits_for_its_listener(started):
    task = d.user("a", inputs={"shown": "${amount}"}, extensions=java("start", "Find"))
    kit = started(d.model(d.line(task)), amount=1)
    kit.set({"amount": 900})
    kit.complete("a#before1")
    assert kit.sees("a")["shown"] == 900


def test_a_process_has_listeners_too(started):
    noting = listener("end", expression="${execution.setVariable('over', true)}")
    own = java("start", "Open") + java("end", "Close") + noting
    kit = started(d.model(d.line(d.user("a")), extensions=own))
    kit.complete("p#before1")
    kit.complete("a")
    assert (topics(kit), kit.ended) == (["Close"], False)
    kit.complete("p#after1")
    assert (kit.ended, kit.variables) == (True, {"over": True})


def test_an_interruption_withdraws_a_listener_and_no_migration_moves_one(started):
    def version(name):
        inner = d.sub("s", d.line(d.user("a", name=name, extensions=java("start", "Find"))))
        return d.model(d.line(inner), [d.boundary("late", "s", d.timer("PT1H")), d.user("b")])

    kit = started(version("One"))
    kit.deploy(version("Two"))
    assert migrations.dry_run(kit.door, migrations.Plan("p", 1, 2)).misfits
    kit.advance("PT1H")
    assert kit.open() == ["b"]


def test_a_task_listener_may_be_an_expression(started):
    copying = listener("complete", "taskListener", expression="${task.setVariable('b', a)}")
    kit = started(d.model(d.line(d.user("t", extensions=copying))))
    kit.complete("t", {"a": 1})
    assert kit.variables == {"a": 1, "b": 1}
    assigning = listener("create", "taskListener", expression="${task.setOwner('x')}")
    with pytest.raises(Rejected, match=r"but not task\.setOwner"):
        kit.deploy(d.model(d.line(d.user("t", extensions=assigning))))


def test_beans_groovy_and_connectors_are_jobs(started):
    mapped = d.tag("camunda:inputParameter", "/${n}", name="url")
    mapped += d.tag("camunda:outputParameter", "${statusCode}", name="status")
    inside = d.tag("camunda:inputOutput", mapped) + d.tag("camunda:connectorId", "http-connector")
    steps = (
        d.inline("bean", "${prices.quote(execution, n + 1)}", "price"),
        d.script("groovy", "println n", "Groovy"),
        d.element("serviceTask", "call", extensions=d.tag("camunda:connector", inside)),
    )
    kit = started(d.model(d.line(*steps)), n=1)
    job = kit.take("bean")
    assert (job.topic, job.headers) == ("prices.quote", {"resultVariable": "price"})
    assert job.variables["arguments"] == [2]
    kit.complete("bean", {"price": 5})
    assert kit.take("groovy").headers["script"] == "println n"
    kit.complete("groovy")
    job = kit.take("call")
    assert (job.topic, job.variables["url"]) == ("http-connector", "/1")
    kit.complete("call", {"statusCode": 200, "response": "ok"})
    assert kit.variables == {"n": 1, "price": 5, "status": 200}


def test_a_scenario_plays_a_listener_and_declares_its_topic_safe(tmp_path):
    model = d.model(d.line(d.user("a", extensions=java("start", "Find"))))
    (tmp_path / "p.bpmn").write_bytes(model.content)
    steps = "start: p", "fail: a#before1", "declare_safe: Find", "complete: a#before1"
    lines = "".join(f"  - {step}\n" for step in (*steps, "expect: {open: [a]}"))
    (tmp_path / "scenario.yaml").write_text(f"deploy: [p.bpmn]\nsteps:\n{lines}")
    with throwaway_database() as database:
        runner = Runner(database)
        runner.run(tmp_path / "scenario.yaml")
    (covered,) = runner.coverage.values()
    assert "a" in covered.labels
