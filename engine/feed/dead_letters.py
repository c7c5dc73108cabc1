"""Events that a webhook did not take in all its attempts. They wait for a person."""

from datetime import datetime

from msgspec import Struct

from amends.engine.engine import Engine
from amends.engine.errors import Conflict, NotFound
from amends.engine.feed.events import event_id
from amends.engine.runtime.event_types import event_type
from amends.engine.runtime.names import checked_name
from amends.engine.transactions.reader import Reader
from amends.models.db.schema import Record
from amends.models.feed import deliveries


class DeadLetter(Struct):
    webhook: str
    number: int
    event_id: str
    type: str
    case_id: str
    business_key: str | None
    element_name: str | None
    attempts: int
    failed_at: datetime
    cause: str


class Standing(Struct):
    webhook: str
    is_configured: bool
    waiting: int = 0
    dead: int = 0


def standings(reader: Reader) -> list[Standing]:
    """Of each webhook that is in the settings, or that was and has left events behind."""
    found = {name: Standing(name, True) for name in reader.settings.webhooks}
    for row in deliveries.tally(reader.connection):
        found[row.webhook] = Standing(row.webhook, row.webhook in found, row.waiting, row.dead)
    return [found[name] for name in sorted(found)]


def described(reader: Reader, row: Record) -> DeadLetter:
    """A row of `deliveries.dead_letters`."""
    return DeadLetter(
        row.webhook,
        row.position,
        event_id(row.case_id, row.number),
        event_type(row.kind),
        row.case_id,
        row.business_key,
        row.element and reader.version(row.version_id).label(row.element),
        row.attempts,
        row.failed_at,
        row.cause,
    )


def send_again(engine: Engine, webhook: str, number: int | None = None) -> int:
    """One dead letter, or all of a webhook's, with a full set of attempts. Gives how many."""
    if webhook not in engine.settings.webhooks:
        raise Conflict(
            f"The webhook {webhook!r:.80} is not in the settings, so nothing would send."
        )
    now = engine.clock.now()
    with engine.database.write() as connection:
        count = deliveries.revive(connection, webhook, number, now)
    engine.wake()
    return _at_least_one(count, webhook, number)


def discard(engine: Engine, webhook: str, number: int | None = None) -> int:
    """The events stay in the feed."""
    webhook = checked_name("A webhook's name", webhook)
    with engine.database.write() as connection:
        return _at_least_one(deliveries.discard(connection, webhook, number), webhook, number)


def _at_least_one(count: int, webhook: str, number: int | None) -> int:
    if not count:
        which = "dead letters" if number is None else f"dead letter {number}"
        raise NotFound(f"The webhook {webhook!r:.80} has no {which}.")
    return count
