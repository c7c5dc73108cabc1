"""Messages and signals."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from amends.engine.operations import messages
from amends.engine.views import terms
from amends.engine.views.messages import KeptMessage, find
from amends.webapp.api.cases import ONE_CASE
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Name, Paging, Variables, listing
from amends.webapp.context import door

routes = Routes("messages")


class NewMessage(Input):
    name: Name
    key: Annotated[Name | None, Meta(description="A business key or correlation key.")] = None
    variables: Variables = {}
    id: Annotated[Name | None, Meta(description="A repeated id has no effect.")] = None
    keep: Annotated[bool, Meta(description="Keep it if it has a key and no taker yet.")] = True


class Receipt(Struct):
    outcome: Literal["delivered", "started", "kept", "repeated"]
    case_id: str | None


class CorrectedKey(Input):
    key: Name


class Delivery(Input):
    variables: Variables = {}


class NewSignal(Input):
    name: Name
    variables: Variables = {}


class SignalReceipt(Struct):
    listeners: int


@routes.post("/messages", messages.send)
def send(body: NewMessage) -> Receipt:
    """Send a message. It moves one waiting step, starts a case, or is kept."""
    return _receipt(
        messages.send(door(), body.name, body.key, body.variables, body.id, keep=body.keep)
    )


@routes.post(f"{ONE_CASE}/steps/<serial:step>/message", messages.record)
def deliver(case_id: str, step: int, body: Delivery) -> None:
    """Give one step the message that it waits for."""
    messages.record(door(), case_id, step, body.variables)


@routes.get("/messages", find)
def index(query: Paging) -> Listing[KeptMessage]:
    """List the messages that have found no case, newest first."""
    return listing(find(door(), query.cursor))


@routes.post("/messages/<serial:message_id>/redirect", messages.redirect)
def redirect(message_id: int, body: CorrectedKey) -> Receipt:
    """Send such a message again, under a corrected key."""
    return _receipt(messages.redirect(door(), message_id, body.key))


@routes.post("/messages/<serial:message_id>/dismiss", messages.dismiss)
def dismiss(message_id: int) -> None:
    """Delete such a message, or a request that was refused after its commit."""
    messages.dismiss(door(), message_id)


@routes.post("/signals", messages.signal)
def signal(body: NewSignal) -> SignalReceipt:
    """Send a signal to every listener."""
    return SignalReceipt(messages.signal(door(), body.name, body.variables))


def _receipt(receipt: terms.Receipt) -> Receipt:
    outcome: Any = receipt.outcome  # Only the library can get `pending`, so the API leaves it out.
    return Receipt(outcome, receipt.case_id)
