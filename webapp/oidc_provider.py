"""The OpenID Connect provider: people who sign in through it, and services with its tokens."""

import logging
import threading
import time
from collections.abc import Mapping
from typing import Any, cast

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Flask
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from requests import RequestException
from werkzeug import Response
from werkzeug.exceptions import BadGateway

from amends.engine.engine import Engine
from amends.engine.errors import Forbidden, Phrase
from amends.engine.settings.oidc import Oidc
from amends.engine.settings.receivers import from_environment
from amends.webapp.accounts import Role, User, claims
from amends.webapp.accounts.signing_in import vouched_for
from amends.webapp.oidc import CALLBACK_PATH

log = logging.getLogger("amends.webapp")

KEYS_LAST_SECONDS = 3600
ASK_AGAIN_SECONDS = 10
_LEEWAY_SECONDS = 60
# Public-key algorithms only: with HS256, the published key would do as the secret.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_SIGNATURES = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_SILENT = "The identity provider did not answer. Try again in a moment."


class Provider:
    def __init__(self, app: Flask, engine: Engine, settings: Oidc) -> None:
        self._engine, self._settings = engine, settings
        variable = settings.client_secret_env
        self._client: Any = OAuth(app).register(
            "oidc",
            client_id=settings.client_id,
            client_secret=variable and from_environment(variable, "Signing in through [oidc]"),
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": settings.scope,
                "code_challenge_method": "S256",
                "default_timeout": 10,
            },
        )
        self._lock = threading.Lock()
        self._keys: KeySet | None = None
        self._fetched_at = self._asked_at = float("-inf")

    def send_to_sign_in(self) -> Response:
        """Authlib keeps the state, the nonce and the PKCE verifier in the browser's session."""
        back_to = f"{self._engine.settings.public_url}".rstrip("/") + CALLBACK_PATH
        try:
            return cast("Response", self._client.authorize_redirect(back_to))
        except RequestException as error:
            log.error("%s %s", _SILENT, error)
            raise BadGateway(_SILENT) from None

    def person_who_came_back(self) -> User:
        settings = self._settings
        required = {
            "iss": {"essential": True, "value": settings.issuer},
            "aud": {"essential": True, "value": settings.client_id},
        }
        try:
            token = self._client.authorize_access_token(
                claims_options=required, leeway=_LEEWAY_SECONDS
            )
        except RequestException as error:
            log.error("%s %s", _SILENT, error)
            raise BadGateway(_SILENT) from None
        except AuthlibBaseError as error:
            log.warning("A sign-in through the identity provider failed: %r", str(error)[:500])
            token = {}
        if not (said := token.get("userinfo")):
            raise Forbidden(
                Phrase("The identity provider did not confirm this sign-in. Try again.")
            )
        return vouched_for(
            self._engine.database,
            settings.issuer,
            said["sub"],
            claims.name(settings, said),
            claims.roles(settings, said),
            claims.groups(settings, said),
        )

    def service_with(self, access_token: str) -> User | None:
        """Only a subject that the settings name: a person's token is no way round their account."""
        if not self._settings.services:
            return None
        try:
            subject = self._verified(access_token)["sub"]
        except (JoseError, ValueError, TypeError) as error:
            log.info("A JWT was refused: %r", str(error)[:200])
            return None
        for name, service in self._settings.services.items():
            if service.subject == subject:
                return User(
                    f"{name} (service)",
                    (Role(service.role),),
                    groups=(),
                    disabled=False,
                    has_password=False,
                    stamp="",
                    processes=frozenset(service.processes or ()) or None,
                    topics=frozenset(service.topics or ()) or None,
                    credential=f"oidc/{name}",
                    is_person=False,
                )
        return None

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
        except RequestException as error:
            log.error("%s %s", _SILENT, error)
        finally:
            self._asked_at = time.monotonic()
