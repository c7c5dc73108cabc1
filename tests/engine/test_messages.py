import pytest
import sqlalchemy as sa

from amends.engine.commands import (
    CompleteJob,
    RedirectMessage,
    ResolveIncident,
    ResumeCase,
    SendMessage,
    StartCase,
    SuspendCase,
)
from amends.engine.errors import Conflict, NotFound
from amends.models.cases.messages import messages
from tests.engine.rows import open_incidents
from tests.support.diagrams import (
    boundary,
    catch,
    end,
    event_sub,
    first_of,
    job,
    line,
    message,
    model,
    parallel,
    receive,
    start,
    sub,
    terminate,
    timer,
    user,
)

WAITS = model(line(receive("wait", "report"), user("next")))


def stored(kit):
    with kit.engine.database.read() as connection:
        return connection.execute(sa.select(messages)).all()


def test_a_message_that_could_move_two_steps_or_none_is_refused(kit):
    kit.deploy(WAITS)
    with pytest.raises(NotFound, match="Nothing waits for the message 'report'"):
        kit.message("report")
    kit.start("p", "1")
    kit.start("p", "2")
    with pytest.raises(Conflict, match="Give it a key"):
        kit.message("report")
    assert (kit.open(), stored(kit)) == (["wait", "wait"], [])


def test_a_repeated_id_has_no_effect(kit):
    kit.deploy(model([start(), receive("wait", "report"), "wait"]))
    case = kit.start("p", "1")
    receipts = [kit.message("report", "1", message_id="mail-1") for _ in range(2)]
    assert receipts == [("delivered", case), ("repeated", case)]
    assert kit.completed()["wait"] == 1


def test_kept_messages_are_delivered_oldest_first_and_one_to_a_step(kit):
    kit.deploy(WAITS)
    for number in (1, 2):
        assert kit.message("report", "4711", {"number": number}).outcome == "kept"
    kit.start("p", "4711")
    assert (kit.variables["number"], len(stored(kit))) == (1, 1)


def test_a_kept_message_comes_before_a_deadline_that_has_already_passed(kit):
    late = [boundary("late", "wait", timer("PT0S")), user("chase")]
    kit.deploy(model(line(receive("wait", "report"), user("next")), late))
    kit.message("report", "4711")
    kit.start("p", "4711")
    assert kit.open() == ["next"]


def test_a_message_expires_after_seven_days_and_a_lead_can_still_redirect_it(kit):
    kit.deploy(WAITS)
    kit.message("report", "4117", {"damage": 800})
    kit.advance("P7D")
    kit.start("p", "4711")
    kit.start("p", "4117")
    [row] = stored(kit)
    assert (row.state, kit.open()) == ("expired", ["wait", "wait"])
    assert kit.execute(RedirectMessage(row.id, "4711")).outcome == "delivered"
    assert (kit.variables["damage"], stored(kit)) == (800, [])


def test_a_message_sees_the_commands_before_it_in_its_batch(engine):
    engine.deploy([WAITS])
    started, first, second = engine.execute_all([StartCase("p"), *[SendMessage("report")] * 2])
    assert (first, type(second)) == (("delivered", started.case_id), NotFound)


def test_a_thrown_message_that_nobody_can_take_is_kept_for_a_lead_to_see(kit):
    kit.deploy(model([start(), end("tell", message("report"))]))
    kit.start("p")
    [row] = stored(kit)
    assert (kit.ended, row.state, "Nothing waits" in row.refusal) == (True, "refused", True)


@pytest.mark.parametrize("key", [None, "4711"])
def test_a_message_that_loses_a_race_in_a_suspended_case_goes_to_the_next_taker(kit, key):
    first = [
        start(),
        first_of("race"),
        catch("a", message("a")),
        receive("then", "b"),
        user("next"),
    ]
    kit.deploy(model(first, ["race", catch("b", message("b")), end()]))
    case = kit.start("p", key)
    kit.execute(SuspendCase(case))
    kit.message("a", key)
    kit.message("b", key, {"damage": 900})
    kit.execute(ResumeCase(case))
    assert kit.sees("next") == {"damage": 900}
    assert stored(kit) == []


def suspended_at_payment(kit, *paths, key=None):
    kit.deploy(model(*paths))
    case, taken = kit.start("p", key), kit.take("pay")
    kit.execute(SuspendCase(case))
    return case, taken


def payment():
    return job("pay", "never", undo="refund")


def stop_at(host, interrupting=True):
    return [boundary("b", host, message("stop"), interrupting=interrupting), user("stopped")]


@pytest.mark.parametrize("key", [None, "4711"])
@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (lambda: [line(payment(), user("next")), stop_at("pay")], ["refund", "stopped"]),
        (lambda: [line(payment(), user("next")), stop_at("pay", False)], ["next", "stopped"]),
        (lambda: [line(sub("s", line(payment()))), stop_at("s")], ["refund", "stopped"]),
        (
            lambda: [line(payment()), event_sub("e", message("stop"), user("stopped"))],
            ["refund", "stopped"],
        ),
    ],
    ids=["boundary", "non-interrupting", "around it", "event subprocess"],
)
def test_in_a_suspended_case_an_answer_comes_after_an_earlier_message(kit, paths, expected, key):
    case, taken = suspended_at_payment(kit, *paths(), key=key)
    kit.message("stop", key, {"why": "fraud"})
    assert kit.execute(CompleteJob(taken.id))
    assert kit.open() == []
    kit.execute(ResumeCase(case))
    assert (sorted(kit.open()), kit.variables["why"], stored(kit)) == (expected, "fraud", [])


def test_nor_does_it_overtake_a_message_for_another_branch(kit):
    paying = [start(), parallel("both"), payment(), end("all", terminate)]
    case, taken = suspended_at_payment(kit, paying, ["both", receive("wait", "report"), end()])
    kit.message("report", None, {"damage": 900})
    kit.execute(CompleteJob(taken.id))
    kit.execute(ResumeCase(case))
    assert (kit.ended, kit.completed()["wait"], kit.variables["damage"]) == (True, 1, 900)


@pytest.mark.parametrize(("key", "state"), [("4711", "kept"), (None, "refused")])
@pytest.mark.parametrize("cancels", [False, True])
def test_a_stored_message_outlasts_its_step_but_not_its_case(kit, key, state, cancels):
    case, _ = suspended_at_payment(kit, line(payment(), user("next")), stop_at("pay"), key=key)
    kit.message("stop", key)
    kit.start("p")  # Its step is none for a message that the first case has taken.
    if cancels:
        kit.cancel("stop")
    else:
        kit.advance("PT5M")
        [row] = open_incidents(kit.engine, case)
        kit.execute(ResolveIncident(case, row.step, row.number, "done", "It was paid."))
    assert [row.state for row in stored(kit)] == ([] if cancels else [state])
    assert "stopped" not in kit.open()
