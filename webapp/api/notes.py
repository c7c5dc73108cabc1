"""Comments, attachments and the customer's status link."""

from datetime import datetime

from flask import Response, request
from msgspec import Struct

from amends.engine.commands import AddComment, AttachFile, RemoveFile, SetStatusLink
from amends.engine.commands.notes import MAX_FILE_BYTES
from amends.models.cases import attachments
from amends.webapp import status_links
from amends.webapp.api.routing import Routes, refuse_field
from amends.webapp.api.shapes import Input, Listing, listing
from amends.webapp.api.writes import write, write_is_first
from amends.webapp.context import engine, user
from amends.webapp.pages.notes import download as download_file
from amends.webapp.permissions import Permission, allows
from amends.webapp.visibility import require_case, visible_case

routes = Routes("notes")
_CASE = "/cases/<case:case_id>"


class Comment(Input):
    text: str


class Added(Struct):
    """The number of its entry in the case's history."""

    number: int


class Attachment(Struct):
    number: int
    name: str
    size: int
    sha256: str
    by: str
    at: datetime


class StatusLink(Struct):
    url: str | None


@routes.post(f"{_CASE}/comments", Permission.WORK, keeps_limits=True, status=201)
def comment(case_id: str, body: Comment) -> Added:
    """Comment on a case. Comments are read in its history."""
    require_case(case_id)
    return Added(write(AddComment(case_id, user().name, body.text), int))


@routes.get(f"{_CASE}/files", Permission.SEE_CASES, keeps_limits=True)
def files(case_id: str) -> Listing[Attachment]:
    """List a case's attachments."""
    with engine().reading() as reader:
        visible_case(reader, user(), case_id)
        rows = attachments.of_case(reader.connection, case_id)
    return listing(Attachment(r.number, r.name, r.size, r.sha256, r.actor, r.at) for r in rows)


@routes.post(f"{_CASE}/files", Permission.WORK, keeps_limits=True, status=201, takes_files=True)
def attach(case_id: str) -> Added:
    """Attach one file to a case."""
    require_case(case_id)
    if len(sent := request.files.getlist("files")) != 1:
        refuse_field(["files"], "Send one file, as multipart/form-data.")
    content = sent[0].read(MAX_FILE_BYTES + 1)
    sent[0].seek(0)  # An Idempotency-Key's fingerprint reads it again.
    return Added(write(AttachFile(case_id, user().name, sent[0].filename or "", content), int))


@routes.get(f"{_CASE}/files/<serial:number>", Permission.SEE_CASES, keeps_limits=True)
def download(case_id: str, number: int) -> Response:
    """Download an attachment."""
    return download_file(case_id, number)


@routes.route("DELETE", f"{_CASE}/files/<serial:number>", Permission.WORK, keeps_limits=True)
def remove(case_id: str, number: int) -> None:
    """Remove an attachment of one's own; as a lead, any."""
    require_case(case_id)
    write(RemoveFile(case_id, user().name, number, not allows(user(), Permission.STEER)))


@routes.post(f"{_CASE}/status-link", Permission.WORK, keeps_limits=True, status=201)
def create_link(case_id: str) -> StatusLink:
    """Make the link that shows a customer the status. The one before it stops working.

    The link is not stored, so a repeat under the same Idempotency-Key gives null for it.
    """
    require_case(case_id)
    command, address = status_links.new_link(case_id)
    return StatusLink(address if write_is_first(command) else None)


@routes.route("DELETE", f"{_CASE}/status-link", Permission.WORK, keeps_limits=True)
def revoke_link(case_id: str) -> None:
    """Revoke the status link."""
    require_case(case_id)
    write(SetStatusLink(case_id, user().name, None))
