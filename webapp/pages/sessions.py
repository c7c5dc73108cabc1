"""Signing in and out, the first admin, and the other ways into the app."""

import re
from typing import Any

from flask import Blueprint, Flask, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_limiter import Limiter
from werkzeug import Response

from amends.engine.errors import Forbidden, NotFound
from amends.webapp import accounts
from amends.webapp.context import engine, start_session, user
from amends.webapp.permissions import Permission, allows, needs
from amends.webapp.rendering import Submission

FAILURES_PER_NAME = "10 per 15 minutes"
FAILURES_PER_ADDRESS = "100 per 15 minutes"
_LOCAL_PATH = re.compile(r"/(?!/)[\w/.~%?=&+:,@!$'()*;-]*", re.ASCII)

blueprint = Blueprint("sessions", __name__)


def register(app: Flask) -> None:
    """Each app counts failures for itself, so its limits are put on here."""
    app.register_blueprint(blueprint)
    limiter = Limiter(lambda: request.remote_addr or "", app=app, storage_uri="memory://")
    view: Any = app.view_functions["sessions.sign_in"]
    for limit, key in ((FAILURES_PER_NAME, _typed_name), (FAILURES_PER_ADDRESS, None)):
        view = limiter.limit(
            limit,
            key_func=key,
            methods=["POST"],
            deduct_when=lambda response: response.status_code == 403,
        )(view)
    app.view_functions["sessions.sign_in"] = view


def redirect_to_next() -> Response:
    """Never to another site."""
    wanted = request.values.get("next", "")
    return redirect(wanted if _LOCAL_PATH.fullmatch(wanted) else url_for("sessions.home"), 303)


def _typed_name() -> str:
    return request.form.get("name", "").strip()[:256] or "?"


@blueprint.get("/healthz")
@needs(Permission.PUBLIC)
def health() -> ResponseReturnValue:
    with engine().database.read():
        return "ok\n", {"Content-Type": "text/plain"}


@blueprint.get("/")
@needs(Permission.USE_PAGES)
def home() -> ResponseReturnValue:
    if allows(user(), Permission.OVERSEE):
        return redirect(url_for("overview.show"))
    is_staff = allows(user(), Permission.SEE_CASES)
    return redirect(url_for("tasks.index" if is_staff else "processes.index"))


@blueprint.route("/sign-in", methods=["GET", "POST"])
@needs(Permission.PUBLIC)
def sign_in() -> ResponseReturnValue:
    submission = Submission()
    if request.method == "POST":
        with submission.trying():
            password = request.form.get("password", "")
            account = accounts.authenticate(engine().database, _typed_name(), password)
            if account is None or not allows(account, Permission.USE_PAGES):
                raise Forbidden(_("That name and password do not open these pages."))
            start_session(account)
            return redirect_to_next()
    return submission.render("sign_in.html")


@blueprint.post("/sign-out")
@needs(Permission.PUBLIC)
def sign_out() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for(".sign_in"), 303)


@blueprint.route("/setup/<token>", methods=["GET", "POST"])
@needs(Permission.PUBLIC)
def setup(token: str) -> ResponseReturnValue:
    database, submission = engine().database, Submission()
    if not accounts.is_setup_token(database, token):
        raise NotFound(_("This link has been used or replaced."))
    if request.method == "POST":
        with submission.trying():
            name, password = request.form.get("name", ""), request.form.get("password", "")
            start_session(accounts.create_first_admin(database, token, name, password))
            return redirect(url_for("users.index"), 303)
    return submission.render("setup.html", shortest=accounts.MIN_PASSWORD_LENGTH)
