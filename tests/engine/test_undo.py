import pytest

from amends.engine.commands import (
    CompleteJob,
    CompleteTask,
    FailJob,
    ReportJobError,
    ResumeCase,
    SuspendCase,
    UndoCase,
    UndoLeftStanding,
)
from amends.engine.errors import Conflict, Invalid, NeedsConfirmation
from amends.engine.views import undo as undo_view
from amends.engine.views.export import export_case
from tests.engine.rows import details, entries, open_incidents
from tests.support.diagrams import (
    boundary,
    compensation,
    job,
    line,
    model,
    receive,
    start,
    sub,
    throw,
    timer,
    user,
)


def start_trip(kit, *more, **hotel):
    hotel = job("hotel", **{"undo": "undo_hotel", "repeat": "never"} | hotel)
    kit.deploy(model([start(), job("flight", undo="undo_flight"), hotel, user("confirm")], *more))
    case = kit.start("p")
    kit.complete("flight", {"reference": "F1"})
    return case


def time_out_the_hotel(kit, **hotel):
    start_trip(kit, boundary("late", "hotel", timer("PT1M")), **hotel)
    taken = kit.take("hotel")
    kit.advance("PT1M")
    assert kit.ended
    return taken


def incident_kinds(kit):
    return [row.kind for row in open_incidents(kit.engine, kit.first_case)]


def test_a_cancel_waits_for_a_held_job_and_undoes_it_first(kit):
    start_trip(kit)
    taken = kit.take("hotel")
    kit.cancel("undo")
    assert (kit.open(), kit.incidents()) == ([], [])
    kit.complete("hotel", {"reference": "H1"})
    undo = kit.take("undo_hotel")
    assert (undo.variables["reference"], undo.undoes_key) == ("H1", taken.idempotency_key)
    assert undo.idempotency_key != taken.idempotency_key
    kit.complete("undo_hotel")
    assert kit.sees("undo_flight")["reference"] == "F1"
    kit.complete("undo_flight")
    assert (kit.state, kit.steps()) == ("compensated", [])


@pytest.mark.parametrize(
    "answer",
    [lambda id_: FailJob(id_, "not-done", "Down."), lambda id_: ReportJobError(id_, "FULL")],
)
def test_a_cancel_goes_on_when_the_held_job_did_nothing(kit, answer):
    start_trip(kit)
    taken = kit.take("hotel")
    kit.cancel("undo")
    kit.execute(answer(taken.id))
    assert (kit.open(), kit.incidents()) == (["undo_flight"], [])


def test_a_cancel_asks_a_person_when_the_held_job_stays_silent(kit):
    start_trip(kit, repeat="safe")
    kit.take("hotel")
    kit.cancel("undo")
    kit.advance("PT5M")
    assert (kit.open(), incident_kinds(kit)) == ([], ["outcome_unknown"])
    with pytest.raises(Conflict, match="cannot run again"):
        kit.resolve("hotel", "retry")
    kit.resolve("hotel", "skip")
    kit.complete("undo_flight")
    assert kit.state == "compensated"


def test_a_job_that_was_taken_not_to_have_happened_is_still_undone_if_it_did(kit):
    start_trip(kit)
    kit.take("hotel")
    kit.cancel("undo")
    kit.advance("PT5M")
    kit.resolve("hotel", "skip")
    kit.complete("undo_flight")
    kit.complete("hotel", {"reference": "H1"})
    assert kit.sees("undo_hotel")["reference"] == "H1"


def test_a_cancel_asks_at_once_about_a_safe_job_between_attempts(kit):
    start_trip(kit, repeat="safe")
    kit.fail("hotel", "unknown")
    kit.cancel("undo")
    assert (kit.open(), kit.incidents()) == ([], ["hotel"])


def test_a_cancel_waits_for_a_started_handler_and_undoes_no_record_twice(kit):
    start_trip(kit, ["confirm", throw("throw", compensation()), user("after")])
    kit.complete("hotel")
    kit.complete("confirm")
    kit.take("undo_hotel")
    kit.cancel("undo")
    assert kit.open() == ["undo_hotel"]
    kit.complete("undo_hotel")
    kit.complete("undo_flight")
    assert (kit.state, kit.open(), kit.completed()["undo_hotel"]) == ("compensated", [], 1)


def test_a_point_of_no_return_in_doubt_blocks_a_cancel_until_a_lead_overrides(kit):
    case = start_trip(kit, undo=None, amends={"irreversible": "true"})
    kit.take("hotel")
    with pytest.raises(NeedsConfirmation, match="'hotel'"):
        kit.cancel("undo")
    with pytest.raises(Invalid, match="reason"):
        kit.execute(UndoCase(case, override=True))
    kit.execute(UndoCase(case, "lead", "Fraud.", override=True))
    [entry] = entries(kit.engine, case, "case_undo_started")
    assert (entry.actor, details(entry)) == ("lead", {"reason": "Fraud.", "overridden": ["hotel"]})
    kit.complete("hotel")
    assert (kit.open(), incident_kinds(kit)) == (["undo_flight"], ["done_too_late"])


def test_a_late_success_is_undone_after_the_case_has_ended(kit):
    time_out_the_hotel(kit, outputs={"room": "${reference}"})
    kit.complete("hotel", {"reference": "H1"})
    assert (kit.sees("undo_hotel")["room"], kit.variables["reference"]) == ("H1", "F1")
    kit.complete("undo_hotel")
    assert (kit.state, kit.steps()) == ("completed", [])


def test_a_late_success_with_no_handler_is_an_incident(kit):
    time_out_the_hotel(kit, undo=None)
    kit.complete("hotel")
    assert incident_kinds(kit) == ["done_too_late"]
    kit.resolve("hotel", "done")
    assert kit.steps() == []


def test_a_safe_step_with_no_handler_is_dropped(kit):
    taken = time_out_the_hotel(kit, undo=None, repeat="safe")
    assert kit.steps() == []
    assert not kit.execute(CompleteJob(taken.id))


def test_no_answer_within_the_lease_is_an_incident_and_done_runs_the_handler(kit):
    time_out_the_hotel(kit)
    kit.advance("PT3M59S")
    assert kit.incidents() == []
    kit.advance("PT1S")
    kit.resolve("hotel", "done", {"reference": "H1"})
    assert kit.sees("undo_hotel")["reference"] == "H1"
    kit.complete("hotel")
    assert (kit.open(), kit.incidents()) == (["undo_hotel"], [])


def test_skipping_a_job_in_doubt_keeps_the_doubt(kit):
    start_trip(kit)
    kit.take("hotel")
    kit.advance("PT1H")
    kit.resolve("hotel", "skip")
    assert (kit.open(), kit.incidents()) == (["confirm"], [])
    kit.complete("hotel")
    assert kit.open() == ["confirm", "undo_hotel"]


def test_a_cancel_without_undo_undoes_nothing_until_someone_asks(kit):
    start_trip(kit)
    kit.take("hotel")
    kit.cancel("stop")
    kit.complete("hotel")
    assert (kit.state, kit.steps()) == ("cancelled", [])
    kit.cancel("undo")
    kit.complete("undo_hotel")
    kit.complete("undo_flight")
    assert kit.state == "compensated"


def test_a_business_error_in_a_handler_pauses_the_undo(kit):
    case = start_trip(kit)
    kit.complete("hotel")
    kit.cancel("undo")
    kit.error("undo_hotel", "TOO_LATE")
    assert (kit.open(), kit.incidents()) == ([], ["undo_hotel"])
    kit.resolve("undo_hotel", "skip")
    kit.complete("undo_flight")
    records = export_case(kit.door, case)["undo_records"]
    assert [(each["element"], each["state"]) for each in records] == [
        ("flight", "undone"),
        ("hotel", "skipped"),
    ]


def test_the_history_pairs_each_undo_with_its_step(kit):
    case = start_trip(kit)
    kit.cancel("undo")
    kit.complete("undo_flight")
    completed = {row.element: row.step for row in entries(kit.engine, case, "step_completed")}
    [undone] = entries(kit.engine, case, "step_undone")
    assert (undone.element, undone.step) == ("flight", completed["flight"])
    assert details(undone) == {"handler": "undo_flight", "handler_step": completed["undo_flight"]}


def test_the_preview_lists_the_order_and_what_has_no_handler(kit):
    case = start_trip(kit, ["confirm", job("mail")])
    for step in ("hotel", "confirm", "mail"):
        kit.complete(step)
    preview = undo_view.preview(kit.door, case)
    assert [each.handler_label for each in preview.to_undo] == ["undo_hotel", "undo_flight"]
    assert [each.element for each in preview.without_handler] == ["mail"]
    assert (kit.state, kit.open()) == ("completed", [])


def test_steps_that_an_interrupted_subprocess_left_standing_can_be_undone_alone(kit):
    extras = sub("extras", line(job("seat", undo="undo_seat"), user("meal")))
    case = start_trip(
        kit, ["confirm", extras], [boundary("late", "extras", timer("PT1H")), user("after")]
    )
    for step in ("hotel", "confirm", "seat"):
        kit.complete(step)
    with pytest.raises(Conflict, match="no finished steps"):
        kit.execute(UndoLeftStanding(case))
    kit.advance("PT1H")
    assert [each.element for each in undo_view.preview(kit.door, case).left_standing] == ["seat"]
    kit.execute(UndoLeftStanding(case))
    kit.complete("undo_seat")
    assert (kit.state, kit.open()) == ("active", ["after"])
    assert [each.element for each in undo_view.preview(kit.door, case).to_undo] == [
        "hotel",
        "flight",
    ]


def test_a_suspended_case_stores_what_comes_and_moves_when_it_resumes(kit):
    kit.deploy(
        model(
            [start("start"), job("held", "never"), user("answered")],
            ["start", job("offered")],
            ["start", receive("wait", "report"), user("told")],
            ["start", user("work")],
            [boundary("late", "work", timer("PT1M")), user("overdue")],
        )
    )
    case = kit.start("p", "4711")
    kit.take("held")
    kit.execute(SuspendCase(case))
    kit.complete("held")
    assert kit.message("report", "4711").outcome == "delivered"
    kit.advance("PT1H")
    assert (kit.open(), kit.available()) == (["offered", "work"], [])
    [work] = [step for step in kit.steps() if step.kind == "task"]
    with pytest.raises(Conflict, match="suspended"):
        kit.execute(CompleteTask(case, work.step))
    kit.execute(ResumeCase(case))
    assert kit.open() == ["answered", "offered", "overdue", "told"]
    assert kit.available() == ["offered"]


def test_a_job_that_succeeds_while_suspended_is_undone_by_a_cancel(kit):
    case = start_trip(kit)
    kit.take("hotel")
    kit.execute(SuspendCase(case))
    kit.complete("hotel")
    kit.cancel("undo")
    assert kit.available() == ["undo_hotel"]


@pytest.mark.parametrize("how", ["undo", "stop"])
@pytest.mark.parametrize(("action", "kind"), [("retry", "done_twice"), ("skip", "done_too_late")])
def test_a_cancel_does_not_hide_a_success_that_no_undo_takes_back(kit, how, action, kind):
    case = start_trip(kit, undo=None)
    taken = [kit.take("hotel")]
    kit.advance("PT5M")
    if action == "retry":
        kit.resolve("hotel", "retry")
        taken.append(kit.take("hotel"))
    kit.execute(SuspendCase(case))
    if action == "skip":
        kit.resolve("hotel", "skip")
    for each in taken:
        kit.execute(CompleteJob(each.id))
    kit.cancel(how)
    assert incident_kinds(kit) == [kind]
    kit.resolve("hotel", "done")
    assert [step.element for step in kit.steps()] == (["undo_flight"] if how == "undo" else [])


def test_an_unknown_outcome_is_asked_about_anew_once_the_case_has_moved_past_it(kit):
    start_trip(kit, inputs={"room": "single"})
    kit.fail("hotel", "unknown")
    kit.cancel("undo")
    [row] = open_incidents(kit.engine, kit.first_case)
    assert (row.kind, row.cause) == (
        "outcome_unknown",
        "The case has moved on. The test lets it fail.",
    )
    assert details(row)["moved_past"]
    assert details(row)["variables"]["small"]["room"] == "single"
