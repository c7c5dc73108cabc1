"""Webhooks, and the events that they did not take."""

from typing import Annotated

from msgspec import Meta, Struct

from amends.engine.operations import webhooks
from amends.engine.views.webhooks import Backlog, DeadLetter, backlogs, dead_letters
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Name, Paging, Serial, listing
from amends.webapp.context import door

routes = Routes("webhooks")


class LetterFilter(Paging):
    webhook: Name | None = None


class Letters(Input):
    webhook: Name
    number: Annotated[Serial | None, Meta(description="Null for all of the webhook's.")]


class Count(Struct):
    count: int


@routes.get("/webhooks", backlogs)
def index() -> Listing[Backlog]:
    """List the webhooks, with how many events wait and how many are dead."""
    return Listing(backlogs(door()))


@routes.get("/dead-letters", dead_letters)
def letters(query: LetterFilter) -> Listing[DeadLetter]:
    """List the events that a webhook did not take in all its attempts."""
    return listing(dead_letters(door(), query.webhook, query.cursor))


@routes.post("/dead-letters/send-again", webhooks.send_again)
def send_again(body: Letters) -> Count:
    """Send dead letters again."""
    return Count(webhooks.send_again(door(), body.webhook, body.number))


@routes.post("/dead-letters/discard", webhooks.discard)
def discard(body: Letters) -> Count:
    """Discard dead letters. The events stay in the feed."""
    return Count(webhooks.discard(door(), body.webhook, body.number))
