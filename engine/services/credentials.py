"""The bearer token for a service: from the environment, or by OAuth2 client credentials."""

import os
import re
import threading
from base64 import b64encode
from collections import deque
from datetime import datetime, timedelta
from typing import Annotated
from urllib.parse import quote_plus

import httpx
import msgspec

from amends.client import NotDone
from amends.engine.clock import Clock
from amends.engine.errors import Invalid
from amends.engine.outbound import NoReply, Outbound
from amends.engine.settings.services import OAuth, Service

_FITS_A_HEADER = r"^[!-~]+\Z"
_EARLIER_TOKENS_HIDDEN = 8


class Credentials:
    """A fixed bearer token, or none."""

    def __init__(self, token: str = "") -> None:
        self._token = token

    def token(self) -> str:
        return self._token

    def refused(self, token: str) -> None:
        """The service has answered 401 to this token."""

    def secrets(self) -> list[str]:
        return [self._token]


class _Grant(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(pattern=_FITS_A_HEADER)]
    expires_in: Annotated[float, msgspec.Meta(ge=0)] = 300


class _Refusal(msgspec.Struct):
    error: Annotated[str, msgspec.Meta(pattern=r"^[a-z_]{1,40}\Z")]


class ClientCredentials(Credentials):
    def __init__(
        self, oauth: OAuth, secret: str, outbound: Outbound, clock: Clock, wait: float
    ) -> None:
        super().__init__()
        self._oauth, self._secret, self._outbound, self._clock = oauth, secret, outbound, clock
        self._wait = wait
        pair = f"{quote_plus(oauth.client_id)}:{quote_plus(secret)}"
        self._basic = b64encode(pair.encode()).decode()
        self._renew_at: datetime | None = None
        self._granted: deque[str] = deque(maxlen=_EARLIER_TOKENS_HIDDEN)
        self._renewing = threading.Lock()

    def token(self) -> str:
        if not self._renewing.acquire(timeout=self._wait):
            raise NotDone("The token endpoint is slow to answer.")
        try:
            now = self._clock.now()
            if self._renew_at is None or self._renew_at <= now:
                grant = self._ask()
                self._token = grant.access_token
                self._granted.append(self._token)
                self._renew_at = now + timedelta(seconds=0.8 * min(grant.expires_in, 86400))
            return self._token
        finally:
            self._renewing.release()

    def refused(self, token: str) -> None:
        if token == self._token:
            self._renew_at = None

    def secrets(self) -> list[str]:
        return [self._secret, self._basic, *self._granted.copy()]

    def _ask(self) -> _Grant:
        try:
            reply = self._outbound.send(self._request(), may_reuse=False)
        except NoReply as cause:
            raise NotDone(f"The token endpoint did not answer: {cause}.") from None
        try:
            if reply.status == 200:
                return msgspec.json.decode(reply.body, type=_Grant, strict=False)
            detail = msgspec.json.decode(reply.body, type=_Refusal).error
        except (msgspec.MsgspecError, UnicodeError, RecursionError):
            detail = "no usable token"
        raise NotDone(f"The token endpoint answered {reply.status} ({detail}).")

    def _request(self) -> httpx.Request:
        oauth, headers = self._oauth, {}
        form = {
            "grant_type": "client_credentials",
            "scope": oauth.scope,
            "audience": oauth.audience,
        }
        if oauth.secret_in == "body":
            form |= {"client_id": oauth.client_id, "client_secret": self._secret}
        else:
            headers["Authorization"] = f"Basic {self._basic}"
        given = {name: value for name, value in form.items() if value}
        return httpx.Request("POST", oauth.token_url, data=given, headers=headers)


def credentials_for(name: str, service: Service, outbound: Outbound, clock: Clock) -> Credentials:
    """Raises Invalid if a secret is missing."""
    if service.oauth:
        secret = _from_environment(name, service.oauth.client_secret_env)
        return ClientCredentials(service.oauth, secret, outbound, clock, service.seconds)
    if service.token_env is None:
        return Credentials()
    token = _from_environment(name, service.token_env)
    if not re.match(_FITS_A_HEADER, token):
        raise Invalid(
            f"The token in {service.token_env} must be ASCII without spaces. "
            "Give the token alone, without the word Bearer."
        )
    return Credentials(token)


def _from_environment(service: str, variable: str) -> str:
    if secret := os.environ.get(variable, "").strip():
        return secret
    raise Invalid(
        f"The service '{service}' takes its secret from the environment variable {variable}, "
        "which is not set."
    )
