"""A topic that is declared safe to repeat, and a second attempt for many cases."""

import pytest

from amends.engine.errors import Conflict, Invalid, NeedsConfirmation
from amends.engine.operations import incidents, repeating
from amends.engine.runtime.resolution import Action
from amends.engine.views import topics
from tests.support import diagrams as d

UNMARKED = d.model(d.line(d.job("mail", None), d.job("again", None, topic="mail")))
NEVER = d.model(d.line(d.job("pay", "never", topic="mail")), key="q")


@pytest.fixture
def failed(kit):
    """Two incidents at an unmarked step, and one at a `never` step of that topic."""
    kit.deploy(UNMARKED, NEVER)
    for process, element in (("p", "mail"), ("p", "mail"), ("q", "pay")):
        kit.start(process)
        kit.fail(element, "unknown")
    assert kit.incidents() == ["mail", "mail", "pay"]
    return kit


def test_a_declaration_covers_running_cases_but_no_step_that_says_never(failed):
    kit = failed
    assert repeating.declare_safe(kit.door, "mail", "Checked") == repeating.Declared(0, 2)
    kit.declare_safe("mail")
    assert (kit.incidents(), kit.available()) == (["pay"], ["mail", "mail"])
    kit.fail("mail", "unknown")
    kit.take("mail")
    kit.advance("PT10M")
    assert (kit.incidents(), kit.available()) == (["pay"], ["mail", "mail"])
    kit.start("q")
    kit.fail("pay", "unknown")
    assert kit.incidents() == ["pay", "pay"]


def test_it_can_be_withdrawn_and_both_are_recorded(failed):
    kit = failed
    with pytest.raises(Invalid, match="reason"):
        repeating.declare_safe(kit.door, "mail", " ")
    kit.declare_safe("mail")
    repeating.withdraw_safe(kit.door, "mail", "It sent two")
    with pytest.raises(Conflict, match="not declared"):
        repeating.withdraw_safe(kit.door, "mail", "Again")
    kit.fail("mail", "unknown")
    assert kit.incidents() == ["mail", "pay"]
    assert [(each.change, each.reason) for each in topics.changes(kit.door, 1).rows] == [
        ("safe_withdrawn", "It sent two"),
        ("declared_safe", "The test declares it."),
    ]


def test_a_deployment_names_each_undecided_topic_once(kit):
    def told():
        return [each.element for each in kit.deploy(UNMARKED).warnings if "repeated" in each.cause]

    assert told() == ["mail"]
    kit.declare_safe("mail")
    assert told() == []


def test_a_second_attempt_for_many_takes_their_count(failed):
    kit, resolution = failed, incidents.Resolution(Action.RETRY, "Checked", confirmed=True)
    keys = topics.explained_incidents(kit.door, "mail")
    for count in (None, 1, 3):
        with pytest.raises(NeedsConfirmation, match="2 steps"):
            incidents.resolve_many(kit.door, keys, resolution, count)
    assert incidents.resolve_many(kit.door, keys, resolution, 2) == [None, None]
    assert kit.incidents() == ["pay"]
