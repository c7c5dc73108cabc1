from datetime import timedelta
from functools import partial

import pytest

from amends.client.values import decode
from amends.engine.commands import (
    ClaimJobs,
    CompleteJob,
    ExtendLease,
    FailJob,
    PauseTopic,
    ReportJobError,
    ResolveIncident,
    ResumeTopic,
)
from amends.engine.errors import Conflict, Invalid, NeedsConfirmation, NotFound
from amends.engine.views.explanations import explain
from tests.engine.rows import details, entries, open_incidents
from tests.support.diagrams import (
    boundary,
    error,
    job,
    line,
    model,
    start,
    tag,
    user,
)


def start_case(kit, *more, variables=None, repeat=None, **keywords):
    kit.deploy(model(line(job("pay", repeat, **keywords), user("next")), *more))
    return kit.start("p", variables=variables)


def incident(kit):
    [row] = open_incidents(kit.engine, kit.first_case)
    return row


def test_a_step_that_does_not_say_is_never_repeated(kit):
    start_case(kit)
    kit.fail("pay", "unknown")
    kit.advance("P30D")
    assert (kit.available(), incident(kit).kind) == ([], "outcome_unknown")


def test_the_default_is_five_attempts_that_back_off_with_jitter(kit):
    start_case(kit, repeat="safe")
    for seconds in (10, 20, 40, 80):
        kit.fail("pay", "unknown")
        wait = kit.steps()[0].available_at - kit.clock.now()
        assert 0.8 * seconds <= wait.total_seconds() <= 1.2 * seconds
        kit.advance(wait)
    kit.fail("pay", "unknown")
    assert incident(kit).kind == "attempts_exhausted"
    assert len(entries(kit.engine, kit.first_case, "attempt_failed")) == 5


def test_a_camunda_retry_cycle_sets_the_waits_but_makes_nothing_safe(kit):
    start_case(kit, extensions=tag("camunda:failedJobRetryTimeCycle", "R3/PT7M"))
    kit.fail("pay", "not-done")
    assert kit.steps()[0].available_at == kit.clock.now() + timedelta(minutes=7)
    kit.advance("PT7M")
    kit.fail("pay", "unknown")
    assert incident(kit).kind == "outcome_unknown"


def test_attempts_share_an_idempotency_key_and_runs_do_not(kit):
    kit.deploy(model([start(), job("pay"), "pay"]))
    kit.start("p")
    first = kit.take("pay")
    kit.advance("PT1H")
    second = kit.take("pay")
    kit.execute(CompleteJob(second.id))
    next_run = kit.take("pay")
    assert first.id != second.id
    assert first.idempotency_key == second.idempotency_key != next_run.idempotency_key


def test_heartbeats_keep_a_lease_until_the_time_out(kit):
    start_case(kit, amends={"timeout": "PT10M"})
    taken = kit.take("pay")
    for _ in range(2):
        kit.advance("PT4M")
        assert kit.execute(ExtendLease(taken.id))
    kit.advance("PT1M59S")
    assert kit.incidents() == []
    kit.advance("PT1S")
    assert "time-out" in incident(kit).cause
    assert kit.execute(ExtendLease(taken.id)) is None


def test_a_repeated_answer_has_no_effect(kit):
    start_case(kit)
    taken = kit.take("pay")
    assert kit.execute(CompleteJob(taken.id, {"reference": 1}))
    assert not kit.execute(CompleteJob(taken.id, {"reference": 2}))
    assert not kit.execute(FailJob(taken.id, "unknown", "Sent after all."))
    assert not kit.execute(ReportJobError(taken.id, "REFUSED"))
    assert (kit.open(), kit.incidents(), kit.variables["reference"]) == (["next"], [], 1)


def test_a_repeated_failure_counts_once(kit):
    start_case(kit, amends={"retry": "PT1M"})
    taken = kit.take("pay")
    assert kit.execute(FailJob(taken.id, "not-done", "Down."))
    assert not kit.execute(FailJob(taken.id, "not-done", "Down."))
    assert kit.incidents() == []


@pytest.mark.parametrize("outcome", ["unknown", "not-done"])
def test_an_earlier_attempts_failure_leaves_the_later_one_alone(kit, outcome):
    start_case(kit, repeat="safe")
    earlier = kit.take("pay")
    kit.advance("PT1H")
    later = kit.take("pay")
    kit.execute(FailJob(earlier.id, outcome, "Too slow."))
    kit.advance("PT1M")
    assert kit.available() == []
    assert kit.execute(CompleteJob(later.id))


def test_not_done_after_the_lease_settles_the_doubt(kit):
    start_case(kit, amends={"retry": "PT1M"})
    taken = kit.take("pay")
    kit.advance("PT1H")
    kit.execute(FailJob(taken.id, "not-done", "Could not connect."))
    kit.advance("PT1M")
    assert (kit.available(), kit.incidents()) == (["pay"], [])


def test_a_business_error_after_the_lease_takes_the_error_path(kit):
    start_case(kit, [boundary("refused", "pay", error()), user("mend")])
    taken = kit.take("pay")
    kit.advance("PT1H")
    kit.execute(ReportJobError(taken.id, "NO_FUNDS", variables={"why": "closed"}))
    assert (kit.open(), kit.incidents(), kit.variables["why"]) == (["mend"], [], "closed")


def test_a_service_can_delay_a_retry_but_not_hasten_it(kit):
    start_case(kit, amends={"retry": "PT1M,PT1M"})
    for asked, waited in ((600, 600), (1, 60)):
        kit.execute(FailJob(kit.take("pay").id, "not-done", "Busy.", timedelta(seconds=asked)))
        assert kit.steps()[0].available_at == kit.clock.now() + timedelta(seconds=waited)
        kit.advance("PT10M")


def test_sending_a_never_step_again_needs_a_confirmation_and_a_reason(kit):
    case = start_case(kit)
    kit.fail("pay", "unknown")
    where = case, incident(kit).step, incident(kit).number
    with pytest.raises(NeedsConfirmation):
        kit.execute(ResolveIncident(*where, "retry", "The bank has no record."))
    with pytest.raises(Invalid, match="reason"):
        kit.execute(ResolveIncident(*where, "retry", " ", confirmed=True))
    assert kit.available() == []
    kit.execute(ResolveIncident(*where, "retry", "The bank has no record.", confirmed=True))
    assert kit.available() == ["pay"]


def test_a_confirmation_does_not_carry_over_to_the_next_incident(kit):
    case = start_case(kit)
    kit.fail("pay", "unknown")
    retry = ResolveIncident(
        case, incident(kit).step, incident(kit).number, "retry", "Checked.", confirmed=True
    )
    kit.execute(retry)
    kit.fail("pay", "unknown")
    with pytest.raises(Conflict, match="already resolved"):
        kit.execute(retry)


@pytest.mark.parametrize(("repeat", "expected"), [("never", ["pay"]), ("safe", [])])
def test_a_second_success_is_an_incident_even_after_the_case_has_ended(kit, repeat, expected):
    start_case(kit, repeat=repeat)
    first = kit.take("pay")
    kit.advance("PT1H")
    if repeat == "never":
        kit.resolve("pay", "retry")
    kit.execute(CompleteJob(kit.take("pay").id))
    kit.complete("next")
    assert kit.ended
    kit.execute(CompleteJob(first.id))
    assert (kit.incidents(), kit.completed()["pay"]) == (expected, 1)
    if expected:
        assert incident(kit).kind == "done_twice"
        kit.resolve("pay", "done")
    assert kit.steps() == []


@pytest.mark.parametrize(("action", "left"), [("skip", []), ("done", ["done_twice"])])
def test_a_second_attempt_stays_in_doubt_when_the_first_succeeds(kit, action, left):
    start_case(kit, undo="refund")
    first = kit.take("pay")
    kit.advance("PT1H")
    kit.resolve("pay", "retry")
    kit.take("pay")
    kit.execute(CompleteJob(first.id))
    assert kit.open() == ["next"]
    kit.cancel("undo")
    kit.advance("PT5M")
    assert (kit.open(), incident(kit).kind) == ([], "outcome_unknown")
    assert "sent once more" in explained(kit, str)
    kit.resolve("pay", action)
    assert kit.open() == ["refund"]
    assert [row.kind for row in open_incidents(kit.engine, kit.first_case)] == left


def marked_done(kit, repeat="never"):
    start_case(kit, repeat=repeat, undo="refund", amends={"retry": "R1/PT1M"})
    taken = kit.take("pay")
    kit.advance("PT1H")
    kit.resolve("pay", "done", {"reference": "by hand"})
    return taken


def late_results(kit):
    late = entries(kit.engine, kit.first_case, "late_success")
    return [details(row)["variables"]["small"]["reference"] for row in late]


@pytest.mark.parametrize(("repeat", "expected"), [("never", ["pay"]), ("safe", [])])
def test_a_success_after_marking_done_is_kept_and_may_be_a_second_payment(kit, repeat, expected):
    taken = marked_done(kit, repeat)
    kit.complete("next")
    assert (kit.ended, kit.steps()) == (True, [])
    answer = CompleteJob(taken.id, {"reference": "real"})
    assert [kit.execute(answer), kit.execute(answer)] == [True, False]
    assert (late_results(kit), kit.variables["reference"]) == (["real"], "by hand")
    assert (kit.incidents(), kit.open(), kit.completed()["pay"]) == (expected, [], 1)
    if expected:
        assert incident(kit).kind == "done_twice"
        assert "may be the same run" in explained(kit, str)
        kit.resolve("pay", "done")
    assert kit.steps() == []


@pytest.mark.parametrize(
    "refusal",
    [
        partial(ReportJobError, code="NO_FUNDS"),
        partial(FailJob, outcome="not-done", cause="NO_FUNDS"),
    ],
)
def test_a_refusal_after_marking_done_is_in_the_history(kit, refusal):
    answer = refusal(marked_done(kit).id)
    assert [kit.execute(answer), kit.execute(answer)] == [True, False]
    _expired, refused = map(details, entries(kit.engine, kit.first_case, "attempt_failed"))
    assert (refused["outcome"], "NO_FUNDS" in refused["cause"]) == ("not-done", True)
    assert (kit.open(), kit.incidents()) == (["next"], [])


def test_a_success_that_a_lead_has_confirmed_is_kept_and_not_undone_again(kit):
    start_case(kit, undo="refund")
    taken = kit.take("pay")
    kit.advance("PT1H")
    kit.resolve("pay", "skip")
    kit.advance("PT5M")
    kit.resolve("pay", "done", {"reference": "confirmed"})
    kit.complete("refund")
    answer = CompleteJob(taken.id, {"reference": "real"})
    assert [kit.execute(answer), kit.execute(answer)] == [True, False]
    assert (late_results(kit), kit.open(), kit.incidents()) == (["confirmed", "real"], ["next"], [])


def test_a_retry_maps_the_inputs_from_the_corrected_variables(kit):
    inputs = {"to": "${account}", "amount": "${amount}"}
    start_case(kit, inputs=inputs, variables={"account": "wrong", "amount": 1})
    kit.error("pay", "NO_ACCOUNT")
    kit.resolve("pay", "retry", {"account": "right", "amount": 2})
    sent = kit.take("pay").variables
    assert (sent["to"], sent["amount"], kit.variables["amount"]) == ("right", 2, 2)


def test_a_fault_after_the_payment_does_not_send_it_again(kit):
    start_case(kit, outputs={"net": "${gross - fee}"})
    kit.complete("pay", {"gross": 10})
    assert (incident(kit).kind, "fee" in incident(kit).cause) == ("model_fault", True)
    kit.resolve("pay", "retry", {"fee": 1})
    assert (kit.open(), kit.variables["net"], kit.completed()["pay"]) == (["next"], 9, 1)


def test_an_incident_can_be_resolved_as_a_business_error(kit):
    start_case(kit, [boundary("refused", "pay", error()), user("mend")])
    kit.fail("pay", "unknown")
    kit.resolve("pay", "error", code="NO_FUNDS")
    kit.advance("P1D")
    assert (kit.open(), kit.incidents()) == (["mend"], [])


def test_an_incident_keeps_its_input_and_says_what_is_known(kit):
    start_case(kit, variables={"amount": 800})
    taken = kit.take("pay")
    kit.advance("PT1H")
    kit.set({"amount": 1})
    kept = details(incident(kit))
    assert kept["variables"] == {"small": {"amount": 800}}
    assert kept["idempotency_key"] == taken.idempotency_key
    words = explained(kit, lambda moment: f"{moment:%H:%M}")
    assert words.startswith("“Pay” was sent at 09:00 and no clear answer came")


def test_any_text_can_be_a_cause(kit):
    start_case(kit)
    kit.execute(FailJob(kit.take("pay").id, "unknown", "a\0b\ud800c" + "x" * 100_000))
    assert incident(kit).cause.startswith("a\ufffdb?c")


def test_a_paused_topic_offers_no_jobs(kit):
    start_case(kit)
    kit.execute(PauseTopic("pay", "The bank is down."))
    assert kit.execute(ClaimJobs(["pay"], "worker")) == []
    kit.execute(ResumeTopic("pay"))
    assert [each.attempt for each in kit.execute(ClaimJobs(["pay"], "worker"))] == [1]


@pytest.mark.parametrize("job_id", ["", "x", "{case}.999.1", "{case}.3.7", "{case}.1.1", "a\0.1.1"])
def test_an_answer_to_a_job_that_never_was_is_refused(kit, job_id):
    case = start_case(kit)
    kit.take("pay")
    with pytest.raises(NotFound):
        kit.execute(CompleteJob(job_id.format(case=case)))


def test_an_error_that_nothing_catches_does_not_spare_a_retry_its_confirmation(kit):
    case = start_case(kit)
    kit.fail("pay", "unknown")
    kit.resolve("pay", "error", code="MISTYPED")
    row = incident(kit)
    assert (row.kind, details(row)["needs_confirmation"]) == ("uncaught_error", True)
    with pytest.raises(NeedsConfirmation):
        kit.execute(ResolveIncident(case, row.step, row.number, "retry", "Try again."))


def explained(kit, format_time):
    row = incident(kit)
    return explain(row.kind, decode(row.details), "Pay", format_time)
