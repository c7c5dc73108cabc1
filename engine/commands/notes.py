"""What people add to a case without moving it: comments, files and a link for the customer."""

import hashlib
from pathlib import PureWindowsPath
from typing import TypeVar

from amends.engine.commands.base import CaseCommand
from amends.engine.errors import Conflict, Forbidden, Invalid, NotFound, Phrase
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import checked_name
from amends.engine.transactions.batch import Batch
from amends.models.cases import attachments, status_links

MAX_COMMENT_LENGTH = 10_000
MAX_FILE_MB = 10
MAX_FILE_BYTES = MAX_FILE_MB * 2**20
MAX_FILES = 100

R = TypeVar("R")


class _Note(CaseCommand[R], frozen=True):
    by: str


class AddComment(_Note[int], frozen=True):
    """Answers with the number of its entry in the history."""

    text: str

    def change(self, case: Case, batch: Batch) -> int:
        text = checked_comment(self.text)
        return case.note(Happened.CASE_COMMENTED, by=self.by, comment=text).number


def checked_comment(text: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_COMMENT_LENGTH:
        raise Invalid(Phrase("A comment has 1 to %(most)s characters.", most=MAX_COMMENT_LENGTH))
    return storable(text, MAX_COMMENT_LENGTH)


class AttachFile(_Note[int], frozen=True):
    """Answers with the attachment's number."""

    name: str
    content: bytes
    comment: str | None = None

    def change(self, case: Case, batch: Batch) -> int:
        name = checked_name("A file's name", PureWindowsPath(self.name).name)
        comment = checked_comment(self.comment) if self.comment else None
        if not 0 < (size := len(self.content)) <= MAX_FILE_BYTES:
            raise Invalid(
                Phrase("A file must not be empty, or larger than %(most)s MB.", most=MAX_FILE_MB)
            )
        unsaved = [row for row in batch.rows[attachments.ADD] if _is_of(row, case)]
        if len(attachments.of_case(batch.connection, case.id)) + len(unsaved) >= MAX_FILES:
            raise Conflict(Phrase("A case may have at most %(most)s files.", most=MAX_FILES))
        digest = hashlib.sha256(self.content).hexdigest()
        entry = case.note(
            Happened.CASE_FILE_ATTACHED, by=self.by, file=name, sha256=digest, comment=comment
        )
        batch.rows[attachments.ADD].append(
            attachments.AttachmentRow(
                case.id, entry.number, name, size, digest, self.by, entry.at, self.content
            )
        )
        return entry.number


class RemoveFile(_Note[None], frozen=True):
    number: int
    only_own: bool = True

    def change(self, case: Case, batch: Batch) -> None:
        key = attachments.AttachmentKey(case.id, self.number)
        files = {row.number: row for row in attachments.of_case(batch.connection, case.id)}
        if self.number not in files or key in batch.rows[attachments.REMOVE]:
            raise NotFound(Phrase("There is no such file."))
        if self.only_own and files[self.number].actor != self.by:
            raise Forbidden(Phrase("A file is removed by whoever attached it, or by a lead."))
        case.note(Happened.CASE_FILE_REMOVED, by=self.by, file=files[self.number].name)
        batch.rows[attachments.REMOVE].append(key)


class SetStatusLink(_Note[str | None], frozen=True):
    """The case's earlier link stops working."""

    digest: str | None
    """None leaves the case without a link."""

    def change(self, case: Case, batch: Batch) -> str | None:
        case.note(
            Happened.CASE_LINK_CREATED if self.digest else Happened.CASE_LINK_REVOKED, by=self.by
        )
        # One statement cannot write a row twice.
        rows = batch.rows[status_links.SAVE]
        rows[:] = [row for row in rows if not _is_of(row, case)]
        rows.append(status_links.LinkRow(case.id, self.digest))
        return self.digest


def _is_of(row: object, case: Case) -> bool:
    return getattr(row, "case_id", None) == case.id
