"""Making a version current, retiring a process, comparing, and what services must provide."""

import pytest

from amends.engine.errors import Conflict
from amends.engine.operations import versions
from amends.engine.versions import differences
from amends.engine.versions.contract import contract_of
from amends.models.versions import version_cases
from tests.support import diagrams as d
from tests.support.diagrams import boundary, job, line, model, user


def version(kit, number=None):
    with kit.engine.reading() as reader:
        return reader.process("p", number)


def started_by(name, task, cycle):
    return model(
        [d.start("by_message", d.message(name)), user(task)],
        [d.start("by_timer", d.timer(cycle=cycle)), task],
    )


def test_start_events_follow_the_current_version(kit_on_each_database):
    kit = kit_on_each_database
    kit.deploy(started_by("first", "a", "R/P1D"))
    kit.deploy(started_by("second", "b", "R/PT1H"))
    kit.message("second")
    versions.make_current(kit.door, "p", 1)
    kit.message("first")
    assert kit.message("second", "k").outcome == "kept"
    kit.advance("P1D")
    assert kit.open() == ["a", "a", "b"]
    running = kit.read(version_cases.counts, "p")
    assert running == {version(kit, 1).version_id: 2, version(kit, 2).version_id: 1}


def test_a_version_whose_message_starts_another_process_now_cannot_be_current(kit):
    kit.deploy(started_by("first", "a", "R/P1D"))
    kit.deploy(model(line(user("b"))))
    kit.deploy(model([d.start("s", d.message("first")), user("c")], key="other"))
    with pytest.raises(Conflict, match="already starts the process 'other'"):
        versions.make_current(kit.door, "p", 1)
    assert version(kit).number == 2


@pytest.mark.parametrize("revival", ["upload", "make current"])
def test_a_retired_process_starts_no_case_until_it_is_revived(kit, revival):
    file = started_by("go", "a", "R/P1D")
    kit.deploy(file, model(line(user("first"), d.call("call", "p")), key="caller"))
    kit.start("caller")
    versions.retire(kit.door, "p")
    with pytest.raises(Conflict, match="retired"):
        kit.start("p")
    kit.message("go", "k")
    kit.advance("P2D")
    kit.complete("first")
    assert kit.open() == ["a"]
    if revival == "upload":
        kit.deploy(file)
    else:
        versions.make_current(kit.door, "p", 1)
    kit.start("p")
    kit.message("go", "other")
    kit.advance("P1D")
    assert (kit.open(), version(kit).number) == (["a"] * 4, 1)


def test_a_comparison_shows_conditions_timers_properties_and_messages(kit):
    def file(limit, wait, repeat, message, last):
        return model(
            [d.start(), d.xor("x"), d.when(limit), job("pay", repeat), d.receive("r", message)],
            ["x", d.otherwise, user(last)],
            [boundary("late", "pay", d.timer(wait)), d.end("over")],
        )

    kit.deploy(file("${n > 1}", "P1D", "safe", "paid", "ask"))
    kit.deploy(file("${n > 2}", "P2D", "never", "settled", "tell"))
    ids = version(kit, 1).version_id, version(kit, 2).version_id
    with kit.engine.reading() as reader:
        found = differences.compare(reader, *ids)
        assert differences.compare(reader, ids[0], ids[0]) == []
    assert {(each.change, each.label): each.settings for each in found} == {
        ("changed", "x → pay"): [("conditionExpression", "${n > 1}", "${n > 2}")],
        ("changed", "late"): [("timer timeDuration", "P1D", "P2D")],
        ("changed", "pay"): [("amends.repeat", "safe", "never")],
        ("changed", "r"): [("message name", "paid", "settled")],
        ("changed", "x → tell"): [("targetRef", "ask", "tell")],
        ("added", "tell"): [],
        ("removed", "ask"): [],
    }


def test_the_contract_names_topics_inputs_errors_and_messages(kit):
    pay = job("pay", "never", topic="bank", inputs={"sum": "${n}"}, undo="refund")
    inside = line(pay), [boundary("refused", "pay", d.error("REFUSED")), d.end()]
    kit.deploy(
        model(
            [d.start("s", d.message("go")), d.sub("sub", *inside), d.receive("r", "paid")],
            [boundary("full", "sub", d.error("FULL")), d.call("call", "other")],
        )
    )
    contract = contract_of(version(kit))
    assert [(j.topic, j.safe_to_repeat, j.inputs, j.errors, j.undoes) for j in contract.jobs] == [
        ("bank", False, {"sum": "${n}"}, ["FULL", "REFUSED"], []),
        ("refund", True, {}, [], ["pay"]),
    ]
    assert [(e.name, e.use) for e in contract.events] == [("go", "starts"), ("paid", "awaited")]
    assert contract.called_processes == ["other"]
