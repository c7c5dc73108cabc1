"""Holds the services' records and the acknowledgements against what the database has at the end."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa

from amends.engine.runtime.names import split_attempt_id
from amends.models.cases.cases import cases
from amends.models.cases.history import history
from amends.models.cases.messages import messages
from amends.models.work.incidents import incidents
from tests.chaos.customers import TIMER_SECONDS

_BOOKINGS = {"declined": 0, "booked": 4, "other hotel": 4, "undone": 4}
_BOOKINGS |= dict.fromkeys(("failed", "overdue", "stuck"), 3)
_BOOKINGS |= dict.fromkeys(("approved", "rejected", "chased"), 1)
_UNDONE = {"failed", "overdue", "stuck", "undone", "rejected"}
_UNDOABLE = {"book-flight", "book-hotel", "set-reserve"}
_ESCALATIONS = {"chase_assessor": "wait_for_report", "follow_up": "record_decision"}


@dataclass
class Stored:
    id: str
    key: str
    state: str
    entries: list = field(default_factory=list)
    open_incidents: list = field(default_factory=list)

    def of_kind(self, kind):
        return [entry for entry in self.entries if entry.kind == kind]


def read_cases(connection):
    heads = connection.execute(sa.select(cases.c.id, cases.c.business_key, cases.c.state))
    stored = {row.id: Stored(*row) for row in heads}
    for entry in connection.execute(sa.select(history).order_by(history.c.number)):
        stored[entry.case_id].entries.append(entry)
    for row in connection.execute(sa.select(incidents).where(incidents.c.resolved_at.is_(None))):
        stored[row.case_id].open_incidents.append(row)
    return stored


def check(connection, stored, customers, requests, completed_jobs):
    """Yields a sentence for each thing that is wrong."""
    yield from (f"A request failed: {error}" for error in customers.errors)
    for key, times in Counter(case.key for case in stored.values()).items():
        if times > 1:
            yield f"{key}: started {times} times."
    for plan in customers.plans.values():
        if (case := stored.get(plan.case_id)) is None:
            yield f"{plan.key}: its start {'is lost' if plan.case_id else 'was not acknowledged'}."
            continue
        for rule in (_end, _acknowledged, _payment, _undo, _timers):
            for problem in rule(plan, case, requests[plan.key]):
                yield f"{plan.key} ({plan.story}): {problem}"
    for case_id, step, _ in map(split_attempt_id, completed_jobs):
        if case_id not in stored or _completions(stored[case_id], step) != 1:
            yield f"{case_id}: the acknowledged answer to step {step} did not count once."
    for key in connection.scalars(sa.select(messages.c.key)):
        yield f"{key}: a message is left over."
    yield from _feed(stored, customers.feed)


def _completions(case, step):
    return sum(entry.step == step for entry in case.of_kind("step_completed"))


def _end(plan, case, _requests):
    """An incident is in order only for a payment in doubt, and an undo that was refused."""
    stops = {(each.element, each.kind) for each in case.open_incidents}
    if plan.story == "stuck":
        if stops != {("cancel_second_flight", "uncaught_error")}:
            yield f"its refused undo shows as {stops or 'no incident'}."
    elif stops - {("pay_claim", "outcome_unknown")}:
        yield f"it is stopped at {stops}."
    elif not stops and case.state != ("compensated" if plan.story == "undone" else "completed"):
        yield f"it is {case.state}, with no incident."


def _acknowledged(plan, case, _requests):
    if (received := len(case.of_kind("message_received"))) != plan.has_report:
        yield f"{plan.has_report:d} messages were acknowledged, and {received} received."
    for step in plan.completed_tasks:
        if _completions(case, step) != 1:
            yield f"the acknowledged completion of task {step} did not count once."


def _payment(plan, case, requests):
    paid, owed = sum(r.topic == "pay-claim" for r in requests), plan.story in ("approved", "chased")
    if paid > 1:
        yield f"its payment was requested {paid} times."
    elif paid != owed and (paid or not case.open_incidents):
        yield "it was paid wrongly." if paid else "it was not paid."


def _undo(plan, _case, requests):
    """A service acts on the first request under each idempotency key."""
    effects = list(dict.fromkeys(each for each in requests if not each.is_refused))
    booked = [each.key for each in effects if each.topic in _UNDOABLE]
    undone = [each.undoes_key for each in effects if each.undoes_key]
    expected = booked[::-1] if plan.story in _UNDONE else []
    if len(booked) != _BOOKINGS[plan.story]:
        yield f"it has made {len(booked)} bookings."
    if undone != (expected[:1] if plan.story == "stuck" else expected):
        yield f"it has booked {booked}, and undone {undone}."
    if undone and any(each.topic in _UNDOABLE for each in effects[-len(undone) :]):
        yield "it has booked after its undo began."


def _timers(plan, case, _requests):
    fired = [entry for entry in case.of_kind("task_opened") if entry.element in _ESCALATIONS]
    if len(fired) > 1 or (not fired and plan.story in ("chased", "overdue")):
        yield f"its timer fired {len(fired)} times."
    for escalation in fired:
        waits = [e.since for e in case.entries if e.element == _ESCALATIONS[escalation.element]]
        if any(escalation.at - at < timedelta(seconds=TIMER_SECONDS) for at in waits if at):
            yield "its timer fired early."


def _feed(stored, feed):
    read = defaultdict(list)
    for case_id, number in feed:
        read[case_id].append(number)
    for case_id in read.keys() | stored.keys():
        written = [entry.number for entry in stored[case_id].entries] if case_id in stored else []
        if read[case_id] != written:
            yield f"{case_id}: the feed gave entries {read[case_id]}, of {written}."
