"""An app's OpenID Connect provider. Its libraries are loaded only if the settings name one."""

from typing import TYPE_CHECKING, cast

from flask import Flask, current_app

from amends.engine.engine import Engine

if TYPE_CHECKING:
    from amends.webapp.oidc_provider import Provider

CALLBACK_PATH = "/sign-in/oidc/callback"


def register(app: Flask, engine: Engine) -> None:
    if settings := engine.settings.oidc:
        from amends.webapp.oidc_provider import Provider

        app.extensions["amends.oidc"] = Provider(engine, settings)


def provider() -> "Provider | None":
    return cast("Provider | None", current_app.extensions.get("amends.oidc"))
