"""The OpenID Connect provider: people who sign in through it, and services with its tokens."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlencode

import httpx
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import (
    FrameworkIntegration,
    MismatchingStateError,
    OAuth2Mixin,
    OAuthError,
    OpenIDMixin,
)
from authlib.oauth2 import ClientAuth, OAuth2Client
from flask import redirect, request, session
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from werkzeug import Response
from werkzeug.exceptions import BadGateway

from amends.engine.access.principals import Account, Principal
from amends.engine.engine import Engine
from amends.engine.errors import Forbidden, Phrase
from amends.engine.operations import signing_in
from amends.engine.outbound import NoReply, Outbound
from amends.engine.settings.oidc import Oidc
from amends.engine.settings.receivers import from_environment
from amends.webapp.oidc import CALLBACK_PATH

log = logging.getLogger("amends.webapp")

KEYS_LAST_SECONDS = 3600
ASK_AGAIN_SECONDS = 10
_LEEWAY_SECONDS = 60
_CALL_SECONDS = 10
_MAX_REPLY_BYTES = 1024 * 1024
# Public-key algorithms only: with HS256, the published key would do as the secret.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_SIGNATURES = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_SILENT = "The identity provider did not answer. Try again in a moment."


class _Session(OAuth2Client[Any, httpx.Response]):
    """Sends Authlib's requests through `Outbound`.

    Authlib's own Flask client needs `requests`, and its httpx client warns when it is imported.
    """

    def __init__(self, outbound: Outbound, **options: Any) -> None:
        super().__init__(self, **options)
        self._outbound = outbound
        self.headers: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        pass

    def request(self, method: str, url: str, **_options: object) -> httpx.Response:
        return self._send(httpx.Request(method, url, headers=self.headers))

    def post(
        self, url: str, data: dict[str, str], headers: dict[str, str], auth: ClientAuth
    ) -> httpx.Response:
        url, signed, body = auth.prepare("POST", url, dict(headers), urlencode(data))
        return self._send(httpx.Request("POST", url, headers=signed, content=body))

    def _send(self, sent: httpx.Request) -> httpx.Response:
        """Raises BadGateway unless the answer is a JSON object."""
        try:
            reply = self._outbound.send(sent, may_reuse=False)
        except NoReply as error:
            cause = str(error)
        else:
            response = httpx.Response(reply.status, content=reply.body, request=sent)
            # The token endpoint refuses a code with a 4xx, whose body Authlib reads.
            if response.is_success or (sent.method == "POST" and response.is_client_error):
                with suppress(ValueError, RecursionError):
                    if isinstance(response.json(), dict):
                        return response
            cause = f"status {reply.status}, and the body {reply.flaw or 'cannot be used'}"
        log.error("%s %s: %s", _SILENT, sent.url, cause)
        raise BadGateway(_SILENT)


class _Client(OAuth2Mixin[httpx.Response], OpenIDMixin):
    client_cls = _Session


class Provider:
    def __init__(self, engine: Engine, settings: Oidc) -> None:
        self._engine, self._settings = engine, settings
        variable = settings.client_secret_env
        self._callback_url = f"{engine.settings.public_url}".rstrip("/") + CALLBACK_PATH
        self._sign_ins = FrameworkIntegration("oidc")
        self._client = _Client(
            self._sign_ins,
            client_id=settings.client_id,
            client_secret=variable and from_environment(variable, "Signing in through [oidc]"),
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": settings.scope,
                "code_challenge_method": "S256",
                "outbound": Outbound(_CALL_SECONDS, _MAX_REPLY_BYTES, use_proxy=True),
            },
        )
        self._lock = threading.Lock()
        self._keys: KeySet | None = None
        self._fetched_at = self._asked_at = float("-inf")

    def send_to_sign_in(self) -> Response:
        """The state, the nonce and the PKCE verifier are kept in the browser's session."""
        asked = self._client.create_authorization_url(self._callback_url)
        url, state = asked.pop("url"), asked.pop("state")
        self._sign_ins.set_state_data(session, state, asked)
        return redirect(url)

    def person_who_came_back(self) -> Account:
        try:
            said = self._redeem_code()
        except AuthlibBaseError as error:
            log.warning("A sign-in through the identity provider failed: %r", str(error)[:500])
            said = None
        if not said:
            raise Forbidden(
                Phrase("The identity provider did not confirm this sign-in. Try again.")
            )
        return signing_in.with_id_token(self._engine, self._settings, said)

    def service_with(self, access_token: str) -> Principal | None:
        if not self._settings.services:
            return None
        try:
            subject = self._verified(access_token)["sub"]
        except (JoseError, ValueError, TypeError) as error:
            log.info("A JWT was refused: %r", str(error)[:200])
            return None
        return signing_in.with_subject(self._settings, subject)

    def _redeem_code(self) -> Mapping[str, Any] | None:
        """The checked claims of the ID token that the provider gives for the request's code."""
        given = request.args
        if "error" in given:
            raise OAuthError(given["error"], given.get("error_description"))
        if (asked := self._sign_ins.get_state_data(session, given.get("state"))) is None:
            raise MismatchingStateError
        self._sign_ins.clear_state_data(session, given["state"])
        token = self._client.fetch_access_token(
            self._callback_url,
            grant_type="authorization_code",
            code=given.get("code"),
            code_verifier=asked["code_verifier"],
        )
        return self._client.parse_id_token(
            token,
            asked["nonce"],
            claims_options={
                "iss": {"essential": True, "value": self._settings.issuer},
                "aud": {"essential": True, "value": self._settings.client_id or ""},
            },
            leeway=_LEEWAY_SECONDS,
        )

    def _verified(self, access_token: str) -> Mapping[str, Any]:
        try:
            token = jwt.decode(access_token, lambda _: self._key_set(), registry=_SIGNATURES)
        except InvalidKeyIdError:  # The provider may have begun to sign with a new key.
            token = jwt.decode(access_token, self._key_set(afresh=True), registry=_SIGNATURES)
        jwt.JWTClaimsRegistry(
            leeway=_LEEWAY_SECONDS,
            iss={"essential": True, "value": self._settings.issuer},
            aud={"essential": True, "value": self._settings.audience or ""},
            exp={"essential": True},
            sub={"essential": True},
        ).validate(token.claims)
        return token.claims

    def _key_set(self, *, afresh: bool = False) -> KeySet:
        """While the provider is down, the keys that it last published go on serving."""
        is_wanted = afresh or time.monotonic() - self._fetched_at > KEYS_LAST_SECONDS
        # One request asks. The others wait for it only if they have no key to go on with.
        if is_wanted and self._lock.acquire(blocking=afresh or self._keys is None):
            try:
                if time.monotonic() - self._asked_at >= ASK_AGAIN_SECONDS:
                    self._fetch_keys()
            finally:
                self._lock.release()
        if self._keys is None:
            raise BadGateway(_SILENT)
        return self._keys

    def _fetch_keys(self) -> None:
        try:
            self._keys = KeySet.import_key_set(self._client.fetch_jwk_set(force=True))
            self._fetched_at = time.monotonic()
        except BadGateway:
            pass  # The session has logged why.
        finally:
            self._asked_at = time.monotonic()
