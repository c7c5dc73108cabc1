"""Background work. Each sweep gives the number of things that it did."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from math import inf
from typing import Any

import msgspec

from amends.client.values import decode
from amends.engine.commands.base import Command
from amends.engine.commands.events import DeliverEvent, Route
from amends.engine.commands.promises import (
    CommittedAnswer,
    Promise,
    PromisedCompletion,
    PromisedMessage,
    PromisedStart,
)
from amends.engine.commands.signals import StartAtEvent
from amends.engine.commands.throws import ThrowAgain
from amends.engine.errors import Rejected
from amends.engine.runtime.case import Case
from amends.engine.runtime.projection import NEXT_TURN
from amends.engine.runtime.reminders import remind, split_timer_step
from amends.engine.runtime.specs.triggers import TimerTrigger
from amends.engine.runtime.values import admit_all
from amends.engine.runtime.work import TimerWait
from amends.engine.transactions.arrivals import stamp_of
from amends.engine.transactions.batch import Again, Batch
from amends.models.cases import follow_ups, messages, signals
from amends.models.db.schema import Record
from amends.models.versions import processes
from amends.models.work import steps

LIMIT = 200
_DELIVERING_SECONDS = 0.04
"""Where each case does much with what it gets, the rest wait for the next sweep."""
_SIGNAL_BYTES = 1024 * 1024
"""The most that one sweep copies of signals' small variables into their listeners."""
_Promised = PromisedStart | PromisedMessage | PromisedCompletion | CommittedAnswer
_read_follow_up = msgspec.json.Decoder(
    DeliverEvent | StartAtEvent | ThrowAgain | _Promised, float_hook=Decimal
).decode


class Sweep(Command[int], frozen=True):
    picks_its_cases = True

    def prepare(self, batch: Batch) -> Callable[[], int]:
        # A second one in the same batch would find the rows that the first has not yet removed.
        if type(self) in batch.swept:
            raise Again
        batch.swept.add(type(self))
        return self.find_work(batch)

    def find_work(self, batch: Batch) -> Callable[[], int]:
        raise NotImplementedError


def _reach(batch: Batch) -> int:
    return LIMIT + len(batch.left_out)


def _not_left_out(batch: Batch, chores: dict[str, Record]) -> dict[str, Record]:
    return {name: row for name, row in chores.items() if name not in batch.left_out}


def _look_at(batch: Batch, rows: Iterable[Record]) -> list[str]:
    """Gives their cases. All are looked at before any runs, so that they share their queries."""
    by_case = defaultdict(list)
    for row in rows:
        by_case[row.case_id].append(row.step)
    for case_id, waiting in by_case.items():
        with batch.changing(case_id, as_it_is=True) as case:
            batch.arrivals.look_at(case, waiting)
    return list(by_case)


def _deliver(batch: Batch, rows: Sequence[Record], deliver: Callable[[Case], object]) -> int:
    held, before = batch.lock_free(row.case_id for row in rows), batch.arrivals.delivered
    case_ids = _look_at(batch, (row for row in rows if row.case_id in held))
    until = time.monotonic() + _DELIVERING_SECONDS
    for case_id in case_ids:
        with batch.changing(case_id, as_it_is=True) as case:
            deliver(case)
        if time.monotonic() > until and batch.arrivals.delivered > before:
            break
    return batch.arrivals.delivered - before


class FireDue(Sweep, frozen=True):
    """Timers and leases that have run out, in due order, and cases that have more to run."""

    def find_work(self, batch: Batch) -> Callable[[], int]:
        def apply() -> int:
            rows = steps.lock_due(batch.connection, batch.now, LIMIT, batch.left_out)
            batch.adopt(rows)
            _look_at(batch, (row for row in rows if row.step > NEXT_TURN))
            others, before = 0, batch.arrivals.delivered
            for row in rows:
                token_id, is_reminder = split_timer_step(row.step)
                with batch.changing(row.case_id, as_it_is=True) as case:
                    token = None if row.step == NEXT_TURN else case.token(token_id)
                    if token and not is_reminder and isinstance(token.work, TimerWait):
                        batch.arrivals.fire(token)
                        continue
                    others += 1
                    if token:
                        (remind if is_reminder else case.time_is_up)(token)
                    case.run()
            return others + batch.arrivals.delivered - before

        return apply


class FireStartTimers(Sweep, frozen=True):
    def find_work(self, batch: Batch) -> Callable[[], int]:
        def apply() -> int:
            due = processes.lock_due_starts(batch.connection, batch.now, _reach(batch))
            rows = _not_left_out(batch, {f"start {r.process_key}/{r.element}": r for r in due})
            for name, row in rows.items():
                with batch.chore(name):
                    event: Any = batch.version(row.version_id).elements[row.element]
                    timer: TimerTrigger = event.trigger
                    due_at = timer.following(row.name, row.since, batch)
                    StartAtEvent(row.version_id, row.element, caused_at=row.due_at).prepare(batch)()
                moved = processes.NextStart(row.process_key, row.element, due_at)
                batch.rows[processes.MOVE_STARTS].append(moved)
            return len(rows)

        return apply


class DeliverKept(Sweep, frozen=True):
    def find_work(self, batch: Batch) -> Callable[[], int]:
        def apply() -> int:
            rows = messages.deliverable(batch.connection, batch.now, LIMIT, batch.left_out)
            return _deliver(batch, rows, batch.arrivals.catch_up)

        return apply


class DeliverSignals(Sweep, frozen=True):
    """Signals share the sweep, so that a large broadcast does not hold up a small one."""

    def find_work(self, batch: Batch) -> Callable[[], int]:
        batch.note_signals()

        def apply() -> int:
            connection, left_out = batch.connection, batch.left_out
            removed = signals.remove_heard(connection, batch.database.dialect, batch.now, left_out)
            unheard = signals.unheard(connection, LIMIT, left_out)
            most = min(LIMIT, _SIGNAL_BYTES // (1 + sum(row.size for row in unheard)))
            by_name, rows = {row.name: row for row in unheard}, list[Record]()
            for signal in by_name.values():
                rows += signals.owed(connection, signal, most // len(by_name) or 1, left_out)
            return removed + _deliver(batch, rows, batch.arrivals.hear_signals)

        return apply


class RouteThrown(Sweep, frozen=True):
    """Delivers each message that a case has thrown, starts a case with it, or keeps it."""

    def find_work(self, batch: Batch) -> Callable[[], int]:
        found = messages.thrown(batch.connection, _reach(batch))
        routes = {
            name: (row, Route(batch, row.name, row.key, row.only_for))
            for name, row in _not_left_out(batch, {f"message {r.id}": r for r in found}).items()
        }

        def apply() -> int:
            locked = messages.lock_free(batch.connection, (row.id for row, _ in routes.values()))
            settled: list[messages.Settled] = []
            held_up: set[str | None] = set()
            done = 0
            for name, (row, route) in routes.items():
                # Where one must wait, so must the later ones from its sender, or to its key.
                ends = {row.sender, row.key} - {None}
                with batch.chore(name):
                    message = locked.get(row.id) if held_up.isdisjoint(ends) else None
                    if message is not None and self._route(batch, message, route, settled):
                        done += 1
                    else:
                        held_up |= ends
            # At once: the batch's one statement could not both change and remove a row.
            batch.database.dialect.write(batch.connection, [(messages.SETTLE, settled)])
            return done

        return apply

    @staticmethod
    def _route(batch: Batch, row: Record, route: Route, settled: list[messages.Settled]) -> bool:
        if row.id in batch.arrivals.taken or row.state != "thrown":
            return True
        try:
            receipt = route.take(admit_all(decode(row.variables)), None, stamp_of(row), keep=True)
        except Again:
            return False
        except Rejected as refusal:
            # The sender cannot be told any more, so list the message as refused for a lead.
            settled.append(messages.Settled(row.id, "refused", None, str(refusal)))
        else:
            if receipt.outcome == "kept":
                settled.append(messages.Settled(row.id, "kept", row.expires_at, None))
            else:
                batch.arrivals.take(row.id)
        return True


class ExpireMessages(Sweep, frozen=True):
    def find_work(self, batch: Batch) -> Callable[[], int]:
        return lambda: messages.expire(batch.connection, batch.now, LIMIT)


class RunFollowUps(Sweep, frozen=True):
    """Each follow-up runs once, because the commit that runs it also deletes its row."""

    def find_work(self, batch: Batch) -> Callable[[], int]:
        found = follow_ups.lock_ready(batch.connection, _reach(batch), batch.left_out)
        prepared = {}

        @cache
        def first_held_elsewhere() -> float:
            ready = follow_ups.ready_ids(batch.connection, _reach(batch), batch.left_out)
            return min(set(ready) - {row.id for row in found}, default=inf)

        for name, row in _not_left_out(batch, {f"follow-up {r.id}": r for r in found}).items():
            with batch.chore(name):
                command = _read_follow_up(row.command)
                if isinstance(command, Promise) and row.id > first_held_elsewhere():
                    batch.news.agenda = True  # It may not overtake what another node is running.
                else:
                    prepared[name] = row.id, command, command.prepare(batch)

        def apply() -> int:
            removed = batch.rows[follow_ups.REMOVE]
            held_up: set[str | None] = set()
            for name, (follow_up, command, action) in prepared.items():
                # Where one must wait, so must the later ones for its key.
                keys = {command.key} if isinstance(command, Promise) else set()
                if not held_up.isdisjoint(keys):
                    continue
                with batch.chore(name):
                    try:
                        with suppress(Rejected):  # Nobody is left to tell.
                            action()
                        removed.append(messages.ById(follow_up))
                    except Again:
                        held_up |= keys
            return len(removed)

        return apply
