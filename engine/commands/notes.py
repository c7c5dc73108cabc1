"""What people add to a case without moving it: comments, files and a link for the customer."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath
from typing import TypeVar

from amends.engine.commands.base import CaseCommand, Command
from amends.engine.commands.callers import Wrapper
from amends.engine.commands.cases import Started
from amends.engine.errors import Conflict, Forbidden, Invalid, NotFound, Phrase
from amends.engine.forms.documents import MAX_FILE_BYTES, MAX_FILE_MB, MAX_FILES, Upload
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import checked_name
from amends.engine.transactions.batch import Batch
from amends.models.cases import attachments, status_links

MAX_COMMENT_LENGTH = 10_000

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
        name = _file_name(self.name)
        comment = checked_comment(self.comment) if self.comment else None
        if not 0 < (size := len(self.content)) <= MAX_FILE_BYTES:
            raise Invalid(
                Phrase("A file must not be empty, or larger than %(most)s MB.", most=MAX_FILE_MB)
            )
        _check_room(batch, case.id, 1)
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


def _file_name(sent: str) -> str:
    return checked_name("A file's name", PureWindowsPath(sent).name)


def _check_room(batch: Batch, case_id: str | None, more: int) -> None:
    unsaved = [row for row in batch.rows[attachments.ADD] if _is_of(row, case_id)]
    saved = attachments.of_case(batch.connection, case_id) if case_id else ()
    if len(saved) + len(unsaved) + more > MAX_FILES:
        raise Conflict(Phrase("A case may have at most %(most)s files.", most=MAX_FILES))


class _WithFiles(Wrapper[R], frozen=True):
    case_id: str | None
    by: str
    files: Sequence[Upload]

    def prepare(self, batch: Batch) -> Callable[[], R]:
        names = [_file_name(each.name) for each in self.files]
        action = self.command.prepare(batch)

        def apply() -> R:
            _check_room(batch, self.case_id, len(self.files))
            result, case_id = action(), self.case_id
            if isinstance(result, Started) and result.is_new:
                case_id = result.case_id
            if case_id is not None:
                with batch.changing(case_id, as_it_is=True) as case:
                    for name, each in zip(names, self.files, strict=True):
                        AttachFile(case_id, self.by, name, each.content).change(case, batch)
            return result

        return apply


def with_files(
    command: Command[R], case_id: str | None, by: str, files: Sequence[Upload]
) -> Command[R]:
    """The files of a form are attached in the commit that takes the form. A start has no id."""
    return _WithFiles(command, case_id, by, files) if files else command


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
        rows[:] = [row for row in rows if not _is_of(row, case.id)]
        rows.append(status_links.LinkRow(case.id, self.digest))
        return self.digest


def _is_of(row: object, case_id: str | None) -> bool:
    return getattr(row, "case_id", None) == case_id
