"""Dead letters from a broker."""

from typing import Annotated

from flask import Response
from msgspec import Meta

from amends.engine.operations import broker_letters
from amends.engine.operations.broker_letters import SentAgain
from amends.engine.views.broker_letters import BrokerLetter, dead_letters, letter_body
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Paging, Serial, listing
from amends.webapp.api.webhooks import Count
from amends.webapp.context import door
from amends.webapp.rendering import as_download

routes = Routes("broker")


class BrokerLetters(Input):
    number: Annotated[Serial | None, Meta(description="Null for all of them.")]


@routes.get("/broker/dead-letters", dead_letters)
def letters(query: Paging) -> Listing[BrokerLetter]:
    """List the replies and inbox messages that could not be taken."""
    return listing(dead_letters(door(), query.cursor))


@routes.get("/broker/dead-letters/<serial:number>/body", letter_body)
def download(number: int) -> Response:
    """Download a dead letter's body, as it came."""
    return as_download(letter_body(door(), number))


@routes.post("/broker/dead-letters/send-again", broker_letters.send_again)
def send_again(body: BrokerLetters) -> SentAgain:
    """Take dead letters again, as if they had just arrived."""
    return broker_letters.send_again(door(), body.number)


@routes.post("/broker/dead-letters/discard", broker_letters.discard)
def discard(body: BrokerLetters) -> Count:
    """Discard dead letters."""
    return Count(broker_letters.discard(door(), body.number))
