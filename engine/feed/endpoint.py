"""One signed request to a webhook, as in Standard Webhooks."""

import base64
import hmac
import time
from dataclasses import dataclass
from datetime import timedelta

import httpx

from amends.engine.errors import Invalid
from amends.engine.settings.receivers import Webhook, from_environment, length_of

_MIN_KEY_BYTES = 24
_MAX_RETRY_AFTER_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Failure:
    cause: str
    retry_after: timedelta = timedelta(0)
    is_final: bool = False


class Endpoint:
    def __init__(self, name: str, webhook: Webhook) -> None:
        secrets = from_environment(webhook.secret_env, f"The webhook '{name}'")
        self._keys = [_key(secret, webhook.secret_env) for secret in secrets.split()]
        self._url = webhook.url
        self._timeout = length_of(webhook.timeout).total_seconds()
        self._client = httpx.Client(timeout=self._timeout, follow_redirects=False)

    def close(self) -> None:
        self._client.close()

    def post(self, event_id: str, body: bytes) -> Failure | None:
        # The receiver compares it with its own clock, so it is never the engine's virtual time.
        timestamp = str(int(time.time()))
        signed = f"{event_id}.{timestamp}.".encode() + body
        digests = (hmac.digest(key, signed, "sha256") for key in self._keys)
        headers = {
            "content-type": "application/cloudevents+json; charset=utf-8",
            "user-agent": "Amends",
            "webhook-id": event_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": " ".join(f"v1,{base64.b64encode(d).decode()}" for d in digests),
        }
        give_up_at = time.monotonic() + self._timeout
        try:
            with self._client.stream("POST", self._url, content=body, headers=headers) as response:
                # The body is dropped. Reading to its end lets the connection be used again.
                for _ in response.iter_raw():
                    if time.monotonic() > give_up_at:
                        break
        except httpx.TimeoutException:
            return Failure(f"No answer within {self._timeout:g} s.")
        except httpx.HTTPError as error:
            return Failure(f"The request failed: {str(error) or type(error).__name__!s:.200}")
        return None if response.is_success else _refusal(response)


def _refusal(response: httpx.Response) -> Failure:
    asked = response.headers.get("retry-after", "")
    seconds = int(asked[:18]) if asked.isdecimal() else 0
    return Failure(
        f"It answered {response.status_code}."
        + (" Redirects are not followed." if response.is_redirect else ""),
        timedelta(seconds=min(seconds, _MAX_RETRY_AFTER_SECONDS)),
        is_final=response.status_code == httpx.codes.GONE,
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
