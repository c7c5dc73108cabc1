"""Messages and signals."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from amends.engine import commands
from amends.engine.commands import DeliverEvent, RedirectMessage, SendMessage, SendSignal
from amends.models.cases import message_lists
from amends.webapp.api import held_to_forms
from amends.webapp.api.cases import ONE_CASE
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Name, Paging, Variables, from_row, listing
from amends.webapp.api.writes import write
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission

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


class KeptMessage(Struct):
    id: int
    name: str
    key: str | None
    state: Literal["kept", "expired", "refused"]
    sent_at: datetime
    sent_by: str | None
    expires_at: datetime | None
    refusal: str | None


class CorrectedKey(Input):
    key: Name


class Delivery(Input):
    variables: Variables = {}


class NewSignal(Input):
    name: Name
    variables: Variables = {}


class SignalReceipt(Struct):
    listeners: int


@routes.post("/messages", Permission.SEND_DATA, keeps_limits=True)
def send(body: NewMessage) -> Receipt:
    """Send a message. It moves one waiting step, starts a case, or is kept."""
    command = SendMessage(body.name, body.key, body.variables, user().name, body.id, body.keep)
    return Receipt(*write(command, commands.Receipt))


@routes.post(f"{ONE_CASE}/steps/<serial:step>/message", Permission.WORK, keeps_limits=True)
def deliver(case_id: str, step: int, body: Delivery) -> None:
    """Give one step the message that it waits for."""
    variables = held_to_forms.at_step(case_id, step, body.variables)
    write(DeliverEvent(case_id, step, variables, user().name))


@routes.get("/messages", Permission.OVERSEE)
def index(query: Paging) -> Listing[KeptMessage]:
    """List the messages that have found no case, newest first."""
    with engine().reading() as reader:
        page = message_lists.newest(reader.connection, query.cursor)
    return listing((from_row(KeptMessage, row) for row in page.rows), page)


@routes.post("/messages/<serial:message_id>/redirect", Permission.STEER)
def redirect(message_id: int, body: CorrectedKey) -> Receipt:
    """Send such a message again, under a corrected key."""
    return Receipt(*write(RedirectMessage(message_id, body.key, user().name), commands.Receipt))


@routes.post("/signals", Permission.SIGNAL)
def signal(body: NewSignal) -> SignalReceipt:
    """Send a signal to every listener."""
    return SignalReceipt(write(SendSignal(body.name, body.variables, user().name), int))
