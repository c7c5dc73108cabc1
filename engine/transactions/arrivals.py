"""Gives a case its messages, signals and deadlines in the order in which they came.

They wait in three tables, and a sweep for each finds the cases. Whatever reaches a case first,
a sweep or a new message, begins by delivering all that came before it.

Messages are in order by their ids, and so are signals. A message knows the signal before it. Only
a deadline is compared with them by the clock.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from heapq import heappop, heappush
from typing import TYPE_CHECKING, NamedTuple, cast

from amends.client.values import decode
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import ValueRow
from amends.engine.runtime.specs.events import Awaiting, awaited_by
from amends.engine.runtime.token import Token, number_of, part_of
from amends.engine.runtime.values import admit_all
from amends.engine.runtime.watchers import signals_watched
from amends.engine.runtime.work import CaseState, Chain, Subscription, TimerWait
from amends.engine.transactions.lookup import Lookup
from amends.engine.transactions.unheard_signals import Signal, chain_in
from amends.models.cases import messages, signals
from amends.models.db.schema import Record

if TYPE_CHECKING:
    from amends.engine.transactions.batch import Batch

MOST_AT_ONCE = 200
"""One call delivers no more to one case, so that other cases get their turn."""
_TICK = timedelta(microseconds=1)


class Stamp(NamedTuple):
    """When a message was acknowledged, and after which others."""

    at: datetime
    after_signal: int
    message: int = 2**63
    """Its id. One that is not stored comes after all that are."""
    chain: Chain | None = None


def stamp_of(message: Record) -> Stamp:
    return Stamp(message.sent_at, message.after_signal, message.id, chain_in(message))


class _Waits:
    """The waits of one case for which something has come: three heaps, earliest first."""

    def __init__(self) -> None:
        self.timers: list[tuple[datetime, datetime, int, int]] = []
        self.signals: list[tuple[int, int, int, Signal]] = []
        self.messages: list[tuple[int, int, int]] = []
        self.unasked: list[Token] = []
        """They wait for a message, and the database may have kept one."""
        self.known: set[int] = set()
        self.parts: set[int] = set()
        self.has_instances = False
        self.armed = 0


class Arrivals:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._waits: dict[str, _Waits] = {}
        self._next_kept = Lookup(self._lock_next_kept)
        self._locked: dict[int, Record] = {}
        self._last_taken: dict[tuple[str, str | None], int] = {}
        self.taken: set[int] = set()
        """The stored messages that this batch has delivered."""
        self.delivered = 0

    def now(self) -> Stamp:
        return Stamp(self._batch.now, self._batch.signals.newest)

    def want(self, name: str, key: str) -> None:
        """So that one query finds the kept messages for the whole batch."""
        self._next_kept.want(self._address(name, key))

    def look_at(self, case: Case, steps: Iterable[int]) -> None:
        """Has `catch_up` cover these steps, and the waits around them.

        The instances of a large activity run side by side, so none waits for the others.
        """
        waits, parts, found = self._waits.setdefault(case.id, _Waits()), {0}, []
        for step in steps:
            if part_of(step) and (token := case.token(step)):
                parts.update(each.part for each in token.upwards())
            elif not waits.has_instances:
                waits.has_instances = True
                found += self._instances_behind(case)
        for part in parts - waits.parts:
            found += case.parts[part].values()
        waits.parts |= parts
        self._note(waits, found)

    def forget_waits(self) -> None:
        self._waits.clear()

    def catch_up(self, case: Case, until: Stamp | None = None) -> bool:
        """Delivers what came before `until`, or by now. False if some is left for later."""
        return self._deliver_until(case, until or self.now(), lambda: False)

    def hear_signals(self, case: Case) -> None:
        """Delivers the signals that the case is owed, and whatever came before them."""
        waits = self._waits[case.id]
        self._deliver_until(case, self.now(), lambda: not waits.signals)

    def before_a_change(self, case: Case) -> None:
        """A signal that was acknowledged is heard before an answer can end the wait for it."""
        names = signals_watched(case) if case.heard is None else ()
        if any(self._batch.signals.next_after(name, 0) for name in names):
            self.look_at(case, [case.task_tree.id])
            self.hear_signals(case)

    def fire(self, token: Token) -> None:
        """Fires a timer that is due, after all that came before it."""
        work, now = token.work_as(TimerWait), self.now()
        if (due_at := work.due_at) is not None and due_at <= now.at:
            self._deliver_until(
                token.case,
                now._replace(at=max(now.at, _falls_due(work, due_at))),
                lambda: work.due_at != due_at or awaited_by(token) is None,
            )

    def _deliver_until(self, case: Case, until: Stamp, is_done: Callable[[], bool]) -> bool:
        waits, is_busy = self._waits[case.id], False
        for _ in range(MOST_AT_ONCE):
            self._note(waits, case.armed[waits.armed :])
            waits.armed = len(case.armed)
            if is_done():
                return True
            self._ask_for_messages(waits)
            at, last_signal, deliver = until.at, until.after_signal, None
            if waits.messages and waits.messages[0][0] < until.message:
                if (message := self._locked.get(waits.messages[0][0])) is None:
                    return False  # Another transaction has it.
                at, last_signal, deliver = message.sent_at, message.after_signal, self._message
            if waits.signals and waits.signals[0][0] <= last_signal:
                at, deliver = waits.signals[0][-1].sent_at, self._signal
            if waits.timers and waits.timers[0][0] <= at:
                deliver = self._timer
            if deliver is None or is_busy:
                return deliver is None
            if token := deliver(case, waits):
                self.delivered += 1
                case.run()
                is_busy = case.heard is not None  # It has yet to reach its next wait.
                self._note_again(waits, token)
        return False

    def _timer(self, case: Case, waits: _Waits) -> Token | None:
        moment, due_at, _, step = heappop(waits.timers)
        token = case.token(step)
        work = token and awaited_by(token)
        if not (token and isinstance(work, TimerWait) and work.due_at == due_at):
            return None
        case.act_on(max(work.heard, self._batch.signals.last_before(moment)), None)
        case.time_is_up(token)
        return token

    def _signal(self, case: Case, waits: _Waits) -> Token | None:
        *_, step, signal = heappop(waits.signals)
        token = case.token(step)
        work = token and awaited_by(token)
        if not (token and isinstance(work, Subscription) and work.heard < signal.id):
            return None
        work.heard = signal.id
        token.touch()
        if signal.sender != case.id:  # Its own listeners heard it when it was thrown.
            self._batch.effects.values.extend(
                ValueRow(case.id, digest, b"", signal.id)
                for digest in signal.variables.large.values()
            )
            case.act_on(signal.id, signal.chain)
            cast("Awaiting", token.task_spec).accept(
                token, signal.variables.unpack(), signal.sent_by
            )
        return token

    def _message(self, case: Case, waits: _Waits) -> Token | None:
        message_id, _, step = heappop(waits.messages)
        token, message = case.token(step), self._locked[message_id]
        work = token and awaited_by(token)
        if not (token and isinstance(work, Subscription)):
            return None
        self._last_taken[message.name, message.key] = max(
            message_id, self._last_taken.get((message.name, message.key), 0)
        )
        if message_id in self.taken or (work.name, work.key) != (message.name, message.key):
            waits.unasked.append(token)
            return None
        self.take(message_id)
        act_on_message(token, stamp_of(message))
        variables = admit_all(decode(message.variables))
        cast("Awaiting", token.task_spec).accept(token, variables, message.sent_by)
        return token

    def take(self, message_id: int) -> None:
        self.taken.add(message_id)
        self._batch.rows[messages.REMOVE].append(messages.ById(message_id))

    def _note_again(self, waits: _Waits, token: Token) -> None:
        waits.known.discard(token.id)
        self._note(waits, [token])

    def _note(self, waits: _Waits, tokens: Iterable[Token]) -> None:
        for token in tokens:
            if token.id in waits.known or (work := awaited_by(token)) is None:
                continue
            waits.known.add(token.id)
            step = number_of(token.id), token.id
            if isinstance(work, TimerWait):
                is_stopped = token.case.state is CaseState.SUSPENDED
                if (due_at := work.due_at) and due_at <= self._batch.now and not is_stopped:
                    heappush(waits.timers, (_falls_due(work, due_at), due_at, *step))
            elif work.kind == "signal":
                if signal := self._batch.signals.next_after(work.name, work.heard):
                    heappush(waits.signals, (signal.id, *step, signal))
            elif work.key is not None:
                self.want(work.name, work.key)
                waits.unasked.append(token)

    def _ask_for_messages(self, waits: _Waits) -> None:
        for token in waits.unasked:
            work = token.work_as(Subscription)
            if message_id := self._next_kept.get(self._address(work.name, work.key or "")):
                heappush(waits.messages, (message_id, number_of(token.id), token.id))
        waits.unasked.clear()

    def _address(self, name: str, key: str) -> str:
        return messages.address(name, key, self._last_taken.get((name, key), 0))

    def _lock_next_kept(self, addresses: Iterable[str]) -> dict[str, int]:
        connection = self._batch.connection
        if found := messages.next_ids(connection, addresses, self._batch.now):
            self._locked |= messages.lock_free(connection, found.values())
        return found

    def _instances_behind(self, case: Case) -> list[Token]:
        """Of those that are saved in rows of their own, and may not be loaded."""
        if not any(token.task_spec.has_parts(token) for token in case.parts[0].values()):
            return []
        steps = signals.steps_behind(self._batch.connection, case.id, self._batch.now)
        return list(filter(None, map(case.token, steps)))


def act_on_message(token: Token, stamp: Stamp) -> None:
    """A message that was kept counts from when its step began to wait."""
    since = token.work.heard if isinstance(token.work, Subscription) else 0
    token.case.act_on(max(since, stamp.after_signal), stamp.chain)


def _falls_due(work: TimerWait, due_at: datetime) -> datetime:
    """A timer that was set for the past comes after all that was there when it was set."""
    return max(due_at, work.start + _TICK)
