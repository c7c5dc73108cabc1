"""The app factory."""

from flask import Flask

from amends.engine.engine import Engine
from amends.webapp import accounts, security
from amends.webapp.context import Demo

LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]


def create_app(engine: Engine, *, demo: Demo | None = None) -> Flask:
    app = Flask("amends.webapp")
    app.secret_key = accounts.signing_key(engine.database)
    app.extensions.update({"amends.engine": engine, "amends.demo": demo})
    security.protect(app)
    return app
