"""Comments, attachments and the customer's status link."""

from flask import Response
from msgspec import Struct

from amends.engine.operations import notes
from amends.engine.views import cases
from amends.webapp import context
from amends.webapp.api.routing import Routes, refuse_field
from amends.webapp.api.shapes import Input, Listing
from amends.webapp.context import door
from amends.webapp.rendering import as_download, status_address

routes = Routes("notes")
_CASE = "/cases/<case:case_id>"


class Comment(Input):
    text: str


class Added(Struct):
    """The number of its entry in the case's history."""

    number: int


class StatusLink(Struct):
    url: str | None


@routes.post(f"{_CASE}/comments", notes.comment, status=201)
def comment(case_id: str, body: Comment) -> Added:
    """Comment on a case. Comments are read in its history."""
    return Added(notes.comment(door(), case_id, body.text))


@routes.get(f"{_CASE}/files", cases.files)
def files(case_id: str) -> Listing[cases.Attachment]:
    """List a case's attachments."""
    return Listing(cases.files(door(), case_id))


@routes.post(f"{_CASE}/files", notes.attach, status=201, takes_files=True)
def attach(case_id: str) -> Added:
    """Attach one file to a case."""
    if len(sent := context.files("")) != 1:
        refuse_field(["files"], "Send one file, as multipart/form-data.")
    return Added(notes.attach(door(), case_id, sent[0]))


@routes.get(f"{_CASE}/files/<serial:number>", cases.file)
def download(case_id: str, number: int) -> Response:
    """Download an attachment."""
    return as_download(cases.file(door(), case_id, number))


@routes.route("DELETE", f"{_CASE}/files/<serial:number>", notes.remove_file)
def remove(case_id: str, number: int) -> None:
    """Remove an attachment of one's own; as a lead, any."""
    notes.remove_file(door(), case_id, number)


@routes.post(f"{_CASE}/status-link", notes.make_status_link, status=201)
def create_link(case_id: str) -> StatusLink:
    """Make the link that shows a customer the status. The one before it stops working.

    The link is not stored, so a repeat under the same Idempotency-Key gives null for it.
    """
    token = notes.make_status_link(door(), case_id)
    return StatusLink(token and status_address(token))


@routes.route("DELETE", f"{_CASE}/status-link", notes.revoke_status_link)
def revoke_link(case_id: str) -> None:
    """Revoke the status link."""
    notes.revoke_status_link(door(), case_id)
