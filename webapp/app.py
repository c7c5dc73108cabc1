"""The app factory."""

import pkgutil
from importlib import import_module

from flask import Flask
from flask_babel import Babel
from jinja2 import StrictUndefined

from amends.engine.engine import Engine
from amends.engine.operations import signing_in
from amends.engine.operations.long_polls import JobPolls
from amends.webapp import (
    api,
    callbacks,
    camunda,
    context,
    errors,
    monitoring,
    oidc,
    pages,
    rendering,
    repeats,
    security,
)
from amends.webapp.context import Demo
from amends.webapp.presenting import formats, words

LOOPBACK_HOSTS = ["localhost", "127.0.0.1"]


def create_app(engine: Engine, *, demo: Demo | None = None) -> Flask:
    app = Flask("amends.webapp")
    app.secret_key = signing_in.cookie_key(engine)
    app.extensions.update({"amends.engine": engine, "amends.demo": demo})
    app.extensions["amends.polls"] = JobPolls(engine)
    app.url_map.converters.update(rendering.CONVERTERS)
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    Babel(app, locale_selector=formats.interface_locale, timezone_selector=formats.zone)
    app.jinja_env.filters.update(formats.FILTERS)
    app.jinja_env.globals.update(
        rendering.GLOBALS, visitor=context.visitor, vouched=context.vouched, words=words
    )
    security.protect(app)
    repeats.protect(app)
    errors.register(app)
    oidc.register(app, engine)
    callbacks.register(app, engine)
    monitoring.register(app, engine)
    api.register(app)
    camunda.register(app)
    for module in pkgutil.iter_modules(pages.__path__, f"{pages.__name__}."):
        blueprint = getattr(import_module(module.name), "blueprint", None)
        if blueprint is not None and (demo is not None or blueprint.name != "demo"):
            app.register_blueprint(blueprint)
    if demo is not None:
        # Anyone who reaches the demo can sign in, so no other site's name may be pointed at it.
        app.config["TRUSTED_HOSTS"] = LOOPBACK_HOSTS
    return app
