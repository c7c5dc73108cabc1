"""What services answer after a 202, or over a broker. Any node can check its signature."""

import hmac
import re
from codecs import BOM_UTF8
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any

import msgspec

from amends.engine.commands import (
    Command,
    CompleteJob,
    FailJob,
    FailWithStatus,
    Outcome,
    ReportJobError,
)
from amends.engine.engine import Engine
from amends.engine.errors import Forbidden, Invalid
from amends.engine.runtime.specs.http import RESPONSE
from amends.engine.services.hiding import HIDDEN, UNREADABLE, Hide, cleaned, hiding
from amends.models.people import users

PATH = "/callbacks"
ADDRESS_HEADER = "Amends-Callback"
SIGNATURE_HEADER = "Amends-Signature"
_KEY_NAME = "callback_key"


class _Report(msgspec.Struct, tag_field="outcome", forbid_unknown_fields=True):
    pass


class _Done(_Report, tag="done"):
    response: Any = None


class _Error(_Report, tag="error"):
    code: str
    message: str = ""


class _Failure(_Report):
    message: str = ""
    status: Annotated[int, msgspec.Meta(ge=400, le=599)] | None = None


class _NotDone(_Failure, tag=Outcome.NOT_DONE.value):
    pass


class _Unknown(_Failure, tag=Outcome.UNKNOWN.value):
    pass


_read_report = msgspec.json.Decoder(_Done | _Error | _NotDone | _Unknown, float_hook=Decimal).decode


class Callbacks:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def address(self, job_id: str) -> str | None:
        base = self._engine.settings.public_url
        return base and f"{base.rstrip('/')}{PATH}/{job_id}"

    def sign(self, job_id: str, token: str) -> str:
        """Includes a fingerprint of the bearer token, so any node can hide it in a callback."""
        fingerprint = f"{len(token)}.{self._mac('token', token)[:16]}"
        return f"{fingerprint}.{self._mac(job_id, fingerprint)}"

    def is_signed(self, job_id: str, signature: str) -> bool:
        fingerprint, _, given = signature.rpartition(".")
        return hmac.compare_digest(given.encode(), self._mac(job_id, fingerprint).encode())

    def receive(self, job_id: str, signature: str, body: bytes) -> bool:
        """False if the answer has no effect, as when it is repeated."""
        if not self.is_signed(job_id, signature):
            raise Forbidden(f"Send back the {SIGNATURE_HEADER} header of this attempt's request.")
        return self._engine.execute(self.answer(job_id, signature, body))

    def answer(self, job_id: str, signature: str, body: bytes) -> Command[bool]:
        """What a body says whose signature has been checked. Raises Invalid."""
        try:
            report = _read_report(body.removeprefix(BOM_UTF8))
        except UNREADABLE as error:
            raise Invalid(f"The body cannot be read: {error}") from None
        return _answer(job_id, report, self._hiding(signature))

    def _hiding(self, signature: str) -> Hide:
        length, mark, _ = signature.split(".")
        candidates = re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=%20))(?=([!-~]{{{length}}}))")

        def hide(text: str) -> str:
            text = text.replace(signature, HIDDEN)
            for found in candidates.finditer(text) if int(length) else ():
                if self._mac("token", found[1]).startswith(mark):
                    return hiding([found[1]])(text)
            return text

        return hide

    def _mac(self, *parts: str) -> str:
        return hmac.digest(self._key, msgspec.json.encode(parts), "sha256").hex()

    @cached_property
    def _key(self) -> bytes:
        database = self._engine.database
        with database.write() as connection:
            return users.lasting_secret(connection, database.dialect, _KEY_NAME).encode()


def _answer(job_id: str, report: _Done | _Error | _NotDone | _Unknown, hide: Hide) -> Command[bool]:
    if isinstance(report, _Done):
        return CompleteJob(job_id, {RESPONSE: cleaned(report.response, hide)})
    if isinstance(report, _Error):
        return ReportJobError(job_id, hide(report.code), hide(report.message))
    outcome = Outcome.NOT_DONE if isinstance(report, _NotDone) else Outcome.UNKNOWN
    if report.status is None:
        return FailJob(job_id, outcome, hide(report.message) or "The service reported a failure.")
    cause = hide(report.message) or f"The service reported the status {report.status}."
    return FailWithStatus(job_id, outcome, cause, status=report.status)
