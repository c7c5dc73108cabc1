"""Signing in and out, the first admin, and the other ways into the app."""

import re
from ipaddress import IPv6Address, IPv6Network, ip_address
from typing import TYPE_CHECKING

from flask import Blueprint, Flask, abort, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from werkzeug import Response

from amends.engine.engine import Engine
from amends.engine.errors import Forbidden, NotFound
from amends.webapp import accounts, oidc
from amends.webapp.accounts import signing_in
from amends.webapp.context import engine, start_session, user
from amends.webapp.permissions import Permission, allows, needs
from amends.webapp.rendering import Submission

if TYPE_CHECKING:
    from amends.webapp.oidc_provider import Provider

_LOCAL_PATH = re.compile(r"/(?!/)[\w/.~%?=&+:,@!$'()*;-]{0,1000}", re.ASCII)
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")

blueprint = Blueprint("sessions", __name__)


def register(app: Flask, engine: Engine) -> None:
    oidc.register(app, engine)
    app.register_blueprint(blueprint)


def redirect_to_next() -> Response:
    return redirect(_local(request.values.get("next", "")), 303)


def try_password(name: str, password: str) -> accounts.User | None:
    try:
        now = engine().clock.now()
        return signing_in.attempt(engine().database, name, password, _address(), now)
    except signing_in.TooManyFailures:
        abort(429)


def _local(wanted: str) -> str:
    """Never another site."""
    return wanted if _LOCAL_PATH.fullmatch(wanted) else url_for("sessions.home")


def _address() -> str:
    """As our outermost proxy saw it. What stands before that, the visitor may have written."""
    forwarded = ",".join(request.headers.getlist("X-Forwarded-For")).split(",")
    hops = [*filter(None, map(str.strip, forwarded)), request.remote_addr or ""]
    hop = hops[-min(len(hops), engine().settings.proxies + 1)]
    try:
        address = ip_address(_WITH_PORT.sub(r"\1\2", hop))
    except ValueError:
        return hop[:100]
    if isinstance(address, IPv6Address):  # One household has a whole /64.
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)


def _provider() -> "Provider":
    settings = engine().settings.oidc
    return (oidc.provider() if settings and settings.client_id else None) or abort(404)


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
    submission, form = Submission(), request.form
    if request.method == "POST":
        with submission.trying():
            account = try_password(form.get("name", "").strip(), form.get("password", ""))
            if account is None or not allows(account, Permission.USE_PAGES):
                raise Forbidden(_("That name and password do not open these pages."))
            start_session(account)
            return redirect_to_next()
    return submission.render("sign_in.html")


@blueprint.get("/sign-in/oidc")
@needs(Permission.PUBLIC)
def to_provider() -> ResponseReturnValue:
    provider = _provider()
    session["next"] = _local(request.args.get("next", ""))
    return provider.send_to_sign_in()


@blueprint.get(oidc.CALLBACK_PATH)
@needs(Permission.PUBLIC)
def from_provider() -> ResponseReturnValue:
    submission = Submission()
    with submission.trying():
        account, wanted = _provider().person_who_came_back(), session.get("next", "")
        start_session(account)
        return redirect(_local(wanted), 303)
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
    return submission.render("setup.html")
