"""HTTP steps: jobs on their service's topic, which carry the call that is to be made."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from amends.engine.expressions import Expression, compile_juel, to_text
from amends.engine.expressions.values import describe
from amends.engine.runtime.specs.element import Parameters
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.values import Values
from amends.engine.runtime.work import Fault, JobWork

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

RESPONSE = "response"
CALLBACK_TIMEOUT = timedelta(days=1)
MAX_PATH_LENGTH = 4000
# Some servers decode a path before they resolve it, take \ for /, or drop what follows a ;.
_DOT_SEGMENT = re.compile(r"[/\\]\.\.?(?:[/\\;]|\Z)")


def topic_of(service: str) -> str:
    return f"http:{service}"


def has_dot_segment(path: str) -> bool:
    return bool(_DOT_SEGMENT.search(unquote(path.partition("?")[0])))


@dataclass(frozen=True)
class Request:
    method: str
    path: Sequence[str | Expression]

    def path_for(self, token: Token) -> str:
        path = "".join(
            part if isinstance(part, str) else _encoded(part, token) for part in self.path
        )
        if len(path) > MAX_PATH_LENGTH:
            raise Fault(f"The request's path is longer than {MAX_PATH_LENGTH:,} characters.")
        if has_dot_segment(path):
            raise Fault(f"The path {path} is not sent: its '.' or '..' could lead elsewhere.")
        return path


def _encoded(expression: Expression, token: Token) -> str:
    value = expression.evaluate(token)
    if isinstance(value, list | dict) or not (text := to_text(value)):
        raise Fault(
            f"{expression.source} in the request's path gives {describe(value)}. "
            "It must give a number, or text that is not empty."
        )
    return quote(text, safe="")


@dataclass(frozen=True)
class Call:
    service: str
    method: str
    path: str
    inputs: Sequence[str]
    """The variables that make up the body."""
    errors: Mapping[int, str]
    needs_response: bool
    safe_to_repeat: bool


class HttpTask(JobTask):
    service: str
    request: Request
    errors: Mapping[int, str]

    def begin(self, token: Token) -> None:
        path = self.request.path_for(token)
        super().begin(token)
        token.work_as(JobWork).path = path

    def map_inputs(self, token: Token) -> None:
        """Work out the path together with the body, so one idempotency key means one request."""
        super().map_inputs(token)
        if isinstance(token.work, JobWork):
            token.work.path = self.request.path_for(token)

    def call(self, token: Token) -> Call:
        return Call(
            self.service,
            self.request.method,
            token.work_as(JobWork).path,
            [name for name, _ in self.input_parameters],
            self.errors,
            bool(self.output_parameters or self.on_leave),
            self.safe_to_repeat,
        )

    def complete(
        self, token: Token, results: Values, by: str | None = None, **details: Any
    ) -> None:
        token.set_own(RESPONSE, None)  # Make it local first, so that it is not stored in the case.
        super().complete(token, results, by, **details)
        if given := self._given_outputs(results):
            token.store(given, past_own=True)
            if self.handler is not None:
                token.case.ledger.add_outputs(token)

    def late_outputs(self, results: Values) -> Parameters:
        given = self._given_outputs(results)
        mapped = [each for each in self.output_parameters if each[0] not in given]
        return mapped if RESPONSE in results else [(RESPONSE, compile_juel("${null}")), *mapped]

    def describe(self, token: Token) -> dict[str, Any]:
        details = super().describe(token)
        if isinstance(token.work, JobWork):
            details["request"] = f"{self.request.method} {token.work.path}"
        return details

    def _given_outputs(self, results: Values) -> Values:
        """Outputs that a person gave when marking the step done. They override the mappings."""
        names = {name for name, _ in self.output_parameters} - {RESPONSE}
        return {name: value for name, value in results.items() if name in names}
