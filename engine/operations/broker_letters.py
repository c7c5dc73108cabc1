"""Deciding on the dead letters from a broker: one by its number, or all of them."""

from msgspec import Struct

from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.errors import NotFound, Phrase
from amends.engine.services.intake import Intake, Kind, Letter
from amends.models.feed import broker_letters


class SentAgain(Struct):
    taken: int
    refused: int
    """These stay, each with its new cause."""


@needs(Permission.STEER, unlimited=True)
def send_again(door: Door, number: int | None = None) -> SentAgain:
    """Oldest first, each as if it had just arrived. It needs no broker."""
    database, intake, counts = door.engine.database, Intake(door.engine), SentAgain(0, 0)
    with database.read() as connection:
        numbers = broker_letters.numbers(connection, number)
    for each in numbers:
        with database.read() as connection:
            row = broker_letters.find(connection, each)
        if row is None:
            continue
        [cause] = intake.take(
            [Letter(Kind(row.kind), row.source, row.reference.decode(), row.body)]
        )
        if cause is None:
            with database.write() as connection:
                counts.taken += broker_letters.discard(connection, each)
        else:
            counts.refused += 1

    def conclude(_viewer: object) -> SentAgain:
        _at_least_one(len(numbers))
        return counts

    return door.write(conclude, SentAgain)


@needs(Permission.STEER, unlimited=True)
def discard(door: Door, number: int | None = None) -> int:
    return door.write(
        lambda viewer: _at_least_one(broker_letters.discard(viewer.connection, number)), int
    )


def _at_least_one(count: int) -> int:
    if not count:
        raise NotFound(Phrase("There is no such dead letter. Someone may have been first."))
    return count
