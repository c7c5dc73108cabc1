"""The app factory."""

from flask import Flask
from flask_babel import Babel
from jinja2 import StrictUndefined

from amends.engine.engine import Engine
from amends.engine.operations.long_polls import JobPolls
from amends.webapp import (
    accounts,
    api,
    callbacks,
    camunda,
    context,
    errors,
    monitoring,
    rendering,
    security,
)
from amends.webapp.context import Demo
from amends.webapp.pages import (
    absence,
    account,
    cases,
    demo_controls,
    drafts,
    erasure,
    exports,
    groups,
    incidents,
    mail,
    messages,
    migrations,
    notes,
    overview,
    processes,
    sessions,
    status,
    steering,
    steps,
    task_holding,
    tasks,
    tokens,
    topics,
    trends,
    uploads,
    users,
    versions,
    webhooks,
)
from amends.webapp.presenting import formats, words

LOOPBACK_HOSTS = ["localhost", "127.0.0.1"]
_PAGES = (cases, incidents, messages, overview, processes, steering, tasks, topics, users)
_STAFF_PAGES = (absence, drafts, notes, status, task_holding)


def create_app(engine: Engine, *, demo: Demo | None = None) -> Flask:
    app = Flask("amends.webapp")
    app.secret_key = accounts.signing_key(engine.database)
    app.extensions.update({"amends.engine": engine, "amends.demo": demo})
    app.extensions["amends.polls"] = JobPolls(engine)
    app.url_map.converters.update(rendering.CONVERTERS)
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    Babel(app, locale_selector=formats.interface_locale, timezone_selector=formats.zone)
    app.jinja_env.filters.update(formats.FILTERS)
    app.jinja_env.globals.update(rendering.GLOBALS, visitor=context.visitor, words=words)
    security.protect(app)
    errors.register(app)
    sessions.register(app, engine)
    callbacks.register(app, engine)
    monitoring.register(app, engine)
    api.register(app)
    camunda.register(app)
    for page in (
        *_PAGES,
        *_STAFF_PAGES,
        account,
        erasure,
        exports,
        groups,
        steps,
        trends,
        uploads,
        versions,
        migrations,
        mail,
        tokens,
        webhooks,
    ):
        app.register_blueprint(page.blueprint)
    if demo is not None:
        # Anyone who reaches the demo can sign in, so no other site's name may be pointed at it.
        app.config["TRUSTED_HOSTS"] = LOOPBACK_HOSTS
        app.register_blueprint(demo_controls.blueprint)
    return app
