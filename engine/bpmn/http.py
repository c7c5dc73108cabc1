"""Reads the properties that make a job an HTTP step."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from amends.engine.bpmn.nodes import Node
from amends.engine.expressions import compile_juel
from amends.engine.expressions.juel.syntax import split
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.http import HttpTask, Request, has_dot_segment, topic_of
from amends.engine.runtime.specs.scope import ScopeSpec

if TYPE_CHECKING:
    from amends.engine.bpmn.properties import Properties

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_NOT_IN_A_PATH = re.compile(r"[^A-Za-z0-9._~!$&'()*+,;=:@/?%-]|%(?![0-9A-Fa-f]{2})")
_ERROR_ENTRY = re.compile(r"\s*([45][0-9][0-9])\s*=(.*)")


def parse_request(text: str) -> Request:
    method, _, target = text.strip().partition(" ")
    parts = split(target.strip())
    if method not in _METHODS or not parts[0].startswith("/") or parts[0].startswith("//"):
        raise ValueError(
            f"Write one of {', '.join(_METHODS)} and a path below the service's address, "
            "such as POST /claims/${claimId}/payout."
        )
    for plain in parts[::2]:
        if found := _NOT_IN_A_PATH.search(plain):
            raise ValueError(f"A path cannot hold {found[0]!r}. Percent-encode it.")
    if has_dot_segment("x".join(parts[::2])):
        raise ValueError("A path cannot have '.' or '..' as a segment.")
    return Request(
        method, [compile_juel(f"${{{part}}}") if n % 2 else part for n, part in enumerate(parts)]
    )


def parse_errors(text: str) -> dict[int, str]:
    errors: dict[int, str] = {}
    for entry in text.split(","):
        if not (found := _ERROR_ENTRY.fullmatch(entry)):
            raise ValueError(
                f"'{entry.strip()}' does not give an error code to a status from 400 to 599. "
                "Write it like 409=FULL,422=REFUSED."
            )
        if int(found[1]) in errors:
            raise ValueError(f"The status {found[1]} is listed twice.")
        errors[int(found[1])] = checked_name("An error code", found[2])
    return errors


def http_task(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> HttpTask | None:
    """None for a job with no `amends.request`, even if its scope sets a default service."""
    service, request = properties.get("service"), properties.get("request")
    errors = properties.get("errorOn", {})
    if request is None:
        if properties.has_own("service") or properties.has_own("errorOn"):
            node.refuse(
                "An HTTP step needs a valid amends.request, such as POST /payouts.",
                "Set it to a method and a path.",
            )
        return None
    if service is None:
        node.refuse(
            "An HTTP step needs amends.service, the name of a configured service.",
            "Set it here, or on the process.",
        )
        return None
    task = HttpTask(scope, name, node.id)
    task.service, task.request, task.errors = service, request, errors
    task.topic = compile_juel(topic_of(service))
    return task


def parse_service(text: str) -> str:
    if "{" in text:
        raise ValueError("A service is named in plain text, not by an expression.")
    return checked_name("A service's name", text)
