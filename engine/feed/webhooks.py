"""Delivers one webhook's events, at least once. Each webhook has threads of its own."""

import logging
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from msgspec.structs import replace
from sqlalchemy.exc import DBAPIError

from amends.client.values import encode
from amends.engine.engine import Engine
from amends.engine.feed.endpoint import Endpoint, Failure
from amends.engine.feed.events import Disclosure, event_id, events_of
from amends.engine.feed.following import Follower, is_of
from amends.engine.loop import Loop
from amends.engine.settings.receivers import length_of
from amends.engine.timing import parse_retry
from amends.engine.transactions.reader import Reader
from amends.engine.wakeups import News
from amends.engine.writing.saving import POLL_SECONDS
from amends.models.db.bulk import Writes
from amends.models.db.schema import Record
from amends.models.feed import deliveries, outbox
from amends.models.feed.deliveries import DeliveryKey, DeliveryRow

if TYPE_CHECKING:
    from amends.engine.feed.exchange import Exchange

log = logging.getLogger("amends.webhooks")

_CLAIMED_AT_ONCE = 128
_TURN = timedelta(seconds=10)
"""How long a node goes on starting requests for the events it claimed. It bounds the lease."""

_Outcomes = dict[int, Failure | None]
"""By position. None means that there is nothing left to send; what is missing was not tried."""


class WebhookSender(Loop):
    def __init__(self, engine: Engine, name: str) -> None:
        super().__init__(engine)
        self._name = name
        self._webhook = webhook = engine.settings.webhooks[name]
        self._endpoint: Endpoint | Exchange
        if webhook.is_broker:
            from amends.engine.feed import exchange  # Loads pika.

            self._endpoint = exchange.Exchange(engine, name, self.woken.set)
        else:
            self._endpoint = Endpoint(name, webhook)
        self._disclosure = Disclosure(webhook.variables, webhook.free_text)
        self._lease = 2 * _TURN + length_of(webhook.timeout)
        self._pool = ThreadPoolExecutor(webhook.concurrency, f"amends-webhook-{name}")
        self._follower = Follower(engine, f"webhook:{name}", webhook.kinds, self._queue)
        self._follower.enrol()

    def hear(self, news: News) -> None:
        if news.any_topic and news.agenda:  # Engine.wake. Commits are found by polling, in bulk.
            self.woken.set()

    def start(self) -> None:
        self._endpoint.open()
        super().start()

    def stop(self) -> None:
        super().stop()
        self.close()

    def close(self) -> None:
        self._pool.shutdown()
        self._endpoint.close()

    def round(self) -> float:
        more = self._follower.follow()
        now = self.engine.clock.now()
        leased_until = now + self._lease
        # While a broker is away, its events wait and use up no attempts.
        claimed = self._claim(now, leased_until) if self._endpoint.is_ready else []
        if claimed:
            outcomes = self._send(claimed)
            self._record(claimed, outcomes, leased_until)
            more = more or len(claimed) == _CLAIMED_AT_ONCE or len(outcomes) < len(claimed)
        return 0 if more else POLL_SECONDS

    def _queue(self, reader: Reader, entries: list[tuple[int, Record]]) -> Writes:
        elements = self._webhook.elements
        rows = [
            DeliveryRow(self._name, position, entry.case_id, entry.number, reader.now)
            for position, entry in entries
            if (not elements or entry.element in elements)
            and is_of(reader, entry, self._webhook.processes)
        ]
        return [(deliveries.ADD, rows)]

    def _claim(self, now: datetime, leased_until: datetime) -> list[DeliveryRow]:
        database = self.engine.database
        with database.read() as connection:
            if not deliveries.any_due(connection, self._name, now):
                return []
        with database.batch() as connection:
            rows = deliveries.lock_due(connection, self._name, now, _CLAIMED_AT_ONCE)
            leased = [replace(row, due_at=leased_until) for row in rows]
            database.dialect.write(connection, [(deliveries.SAVE, leased)])
        return rows

    def _send(self, claimed: list[DeliveryRow]) -> _Outcomes:
        """Cases side by side, and each case's events one after the other."""
        turn_ends = time.monotonic() + _TURN.total_seconds()
        outcomes: _Outcomes = {}
        by_case: dict[str, list[tuple[DeliveryRow, bytes]]] = defaultdict(list)
        for row, body in self._bodies(claimed):
            if isinstance(body, bytes):
                by_case[row.case_id].append((row, body))
            else:
                outcomes[row.position] = body

        def send_in_order(events: list[tuple[DeliveryRow, bytes]]) -> None:
            for row, body in events:
                if self.stopped.is_set() or (outcomes and time.monotonic() > turn_ends):
                    return
                if not self._endpoint.is_ready:
                    return
                outcomes[row.position] = self._endpoint.post(
                    event_id(row.case_id, row.number), body
                )

        list(self._pool.map(send_in_order, by_case.values()))
        return outcomes

    def _bodies(
        self, claimed: list[DeliveryRow]
    ) -> list[tuple[DeliveryRow, bytes | Failure | None]]:
        """In the feed's order. An event of an erased case has no body."""
        with self.engine.reading() as reader:
            spans = [(row.case_id, row.number, row.number) for row in claimed]
            entries = {(e.case_id, e.number): e for e in outbox.entries(reader.connection, spans)}
            return [
                (row, self._body(reader, entries.get((row.case_id, row.number))))
                for row in sorted(claimed, key=lambda row: row.position)
            ]

    def _body(self, reader: Reader, entry: Record | None) -> bytes | Failure | None:
        try:
            if entry is None:
                return None
            return encode(events_of(reader, [entry], self._disclosure)[0])
        except DBAPIError:
            raise
        except Exception:  # One case that cannot be read must not hold up the others.
            log.exception("An event for the webhook '%s' could not be built.", self._name)
            return Failure("The event could not be built. The server's log has the cause.")

    def _record(self, claimed: list[DeliveryRow], outcomes: _Outcomes, until: datetime) -> None:
        database, now = self.engine.database, self.engine.clock.now()
        done, kept = [], []
        with database.batch() as connection:
            positions = [row.position for row in claimed]
            ours = deliveries.lock_still_leased(connection, self._name, positions, until)
            for row in claimed:
                if row.position not in ours:
                    continue
                if row.position not in outcomes:
                    kept.append(row)
                elif failure := outcomes[row.position]:
                    kept.append(self._failed(row, failure, now))
                else:
                    done.append(DeliveryKey(self._name, row.position))
            database.dialect.write(connection, [(deliveries.REMOVE, done), (deliveries.SAVE, kept)])
        if failures := [failure.cause for failure in outcomes.values() if failure]:
            log.warning(
                "Webhook '%s': %d not delivered. %s", self._name, len(failures), failures[0]
            )

    def _failed(self, row: DeliveryRow, failure: Failure, now: datetime) -> DeliveryRow:
        waits = parse_retry(self._webhook.retry)
        due_at = None
        if row.attempts < len(waits) and not failure.is_final:
            due_at = now + max(waits[row.attempts], failure.retry_after)
        return replace(
            row, attempts=row.attempts + 1, due_at=due_at, failed_at=now, cause=failure.cause
        )
