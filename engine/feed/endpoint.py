"""One signed request to a webhook, as in Standard Webhooks."""

import base64
import hmac
import time
from dataclasses import dataclass
from datetime import timedelta

import httpx

from amends.engine.errors import Invalid
from amends.engine.outbound import NoReply, Outbound, Reply
from amends.engine.settings.receivers import Webhook, from_environment, length_of

CONTENT_TYPE = "application/cloudevents+json; charset=utf-8"
_MIN_KEY_BYTES = 24
_MAX_REPLY_BYTES = 64 * 1024
"""The body is ignored, but reading it lets the connection be used again."""
_MAX_RETRY_AFTER_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Failure:
    cause: str
    retry_after: timedelta = timedelta(0)
    is_final: bool = False


class Endpoint:
    is_ready = True

    def __init__(self, name: str, webhook: Webhook) -> None:
        variable = webhook.secret_env or ""
        secrets = from_environment(variable, f"The webhook '{name}'")
        self._keys = [_key(secret, variable) for secret in secrets.split()]
        self._url = httpx.URL(webhook.url)
        self._timeout = length_of(webhook.timeout).total_seconds()
        self._outbound = Outbound(self._timeout, _MAX_REPLY_BYTES, use_proxy=True)

    def open(self) -> None:
        """A request connects by itself."""

    def close(self) -> None:
        self._outbound.close()

    def post(self, event_id: str, body: bytes) -> Failure | None:
        # The receiver compares it with its own clock, so it is never the engine's virtual time.
        timestamp = str(int(time.time()))
        signed = f"{event_id}.{timestamp}.".encode() + body
        digests = (hmac.digest(key, signed, "sha256") for key in self._keys)
        headers = {
            "content-type": CONTENT_TYPE,
            "accept": "*/*",
            "webhook-id": event_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": " ".join(f"v1,{base64.b64encode(d).decode()}" for d in digests),
        }
        request = httpx.Request("POST", self._url, content=body, headers=headers)
        try:
            reply = self._outbound.send(request, may_reuse=True)
        except NoReply as error:
            if error.timed_out:
                return Failure(f"No answer within {self._timeout:g} s.")
            return Failure(f"The request failed: {error!s:.200}")
        return None if httpx.codes.is_success(reply.status) else _refusal(reply)


def _refusal(reply: Reply) -> Failure:
    asked = reply.headers.get("retry-after", "")
    seconds = int(asked[:18]) if asked.isdecimal() else 0
    return Failure(
        f"It answered {reply.status}."
        + (" Redirects are not followed." if httpx.codes.is_redirect(reply.status) else ""),
        timedelta(seconds=min(seconds, _MAX_RETRY_AFTER_SECONDS)),
        is_final=reply.status == httpx.codes.GONE,
    )


def _key(secret: str, variable: str) -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < _MIN_KEY_BYTES:
        raise Invalid(
            f"{variable} must be whsec_ and at least {_MIN_KEY_BYTES} random bytes in base64. "
            'Make one with: echo "whsec_$(openssl rand -base64 32)"'
        )
    return key
