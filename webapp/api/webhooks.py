"""Webhooks, and the events that they did not take."""

from typing import Annotated

from msgspec import Meta, Struct

from amends.engine.feed import dead_letters
from amends.engine.feed.dead_letters import DeadLetter, Standing
from amends.models.feed import deliveries
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Name, Paging, Serial, listing
from amends.webapp.api.writes import write_outside_cases
from amends.webapp.context import engine
from amends.webapp.permissions import Permission

routes = Routes("webhooks")


class LetterFilter(Paging):
    webhook: Name | None = None


class Letters(Input):
    webhook: Name
    number: Annotated[Serial | None, Meta(description="Null for all of the webhook's.")]


class Count(Struct):
    count: int


@routes.get("/webhooks", Permission.OVERSEE)
def index() -> Listing[Standing]:
    """List the webhooks, with how many events wait and how many are dead."""
    with engine().reading() as reader:
        return listing(dead_letters.standings(reader))


@routes.get("/dead-letters", Permission.OVERSEE)
def letters(query: LetterFilter) -> Listing[DeadLetter]:
    """List the events that a webhook did not take in all its attempts."""
    with engine().reading() as reader:
        page = deliveries.dead_letters(reader.connection, query.webhook, query.cursor)
        return listing((dead_letters.described(reader, row) for row in page.rows), page)


@routes.post("/dead-letters/send-again", Permission.STEER)
def send_again(body: Letters) -> Count:
    """Send dead letters again."""
    return write_outside_cases(
        lambda: Count(dead_letters.send_again(engine(), body.webhook, body.number)), Count
    )


@routes.post("/dead-letters/discard", Permission.STEER)
def discard(body: Letters) -> Count:
    """Discard dead letters. The events stay in the feed."""
    return write_outside_cases(
        lambda: Count(dead_letters.discard(engine(), body.webhook, body.number)), Count
    )
