"""Signing in and out, the first admin, and the other ways into the app."""

import re
from ipaddress import IPv6Address, IPv6Network, ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from flask import Blueprint, abort, current_app, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from werkzeug import Response
from werkzeug.exceptions import TooManyRequests

from amends.engine.access.principals import Permission
from amends.engine.errors import Forbidden, Invalid
from amends.engine.operations import passwords, signing_in
from amends.webapp import oidc
from amends.webapp.context import door, end_session, engine, start_session, visitor, vouched
from amends.webapp.rendering import Submission
from amends.webapp.routes import public, signed_in
from amends.webapp.security import ask_to_sign_in

if TYPE_CHECKING:
    from amends.webapp.oidc_provider import Provider

_LOCAL_PATH = re.compile(r"/(?!/)[\w/.~%?=&+:,@!$'()*;-]{0,1000}", re.ASCII)
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")

blueprint = Blueprint("sessions", __name__)


def redirect_to_next() -> Response:
    return redirect(_local(request.values.get("next", "")), 303)


def _local(wanted: str) -> str:
    """Never another site."""
    return wanted if _LOCAL_PATH.fullmatch(wanted) else url_for("sessions.home")


def visitors_address() -> str:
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


def new_password() -> str:
    if (new := request.form.get("password", "")) != request.form.get("again"):
        raise Invalid(_("The two new passwords differ."))
    return new


def _provider() -> "Provider":
    settings = engine().settings.oidc
    return (oidc.provider() if settings and settings.client_id else None) or abort(404)


@blueprint.before_request
def _leave_it_to_the_host() -> ResponseReturnValue | None:
    """Where the host signs people in, Amends opens no second way in."""
    if vouched() is None or request.endpoint == "sessions.home":
        return None
    return redirect(url_for(".home"), 303) if visitor() else ask_to_sign_in()


@blueprint.get("/")
@signed_in
def home() -> ResponseReturnValue:
    if door().by.may(Permission.OVERSEE):
        return redirect(url_for("overview.show"))
    return redirect(
        url_for("tasks.index" if door().by.may(Permission.SEE_CASES) else "processes.index")
    )


@blueprint.route("/sign-in", methods=["GET", "POST"])
@public
def sign_in() -> ResponseReturnValue:
    submission, form = Submission(), request.form
    if request.method == "POST":
        with submission.trying():
            name, password = form.get("name", "").strip(), form.get("password", "")
            account = signing_in.with_password(engine(), name, password, visitors_address())
            if account is None:
                raise Forbidden(_("That name and password do not open these pages."))
            start_session(account)
            return redirect_to_next()
    return submission.render("sign_in.html")


@blueprint.get("/sign-in/oidc")
@public
def to_provider() -> ResponseReturnValue:
    provider, home = _provider(), urlsplit(engine().settings.public_url or "")
    if (
        home.hostname not in (None, urlsplit(request.host_url).hostname)
        and "moved" not in request.args
    ):
        # The provider sends them back to that host, so the sign-in's cookie must be made there.
        here = url_for(".to_provider", next=request.args.get("next"), moved=1)
        return redirect(f"{home.scheme}://{home.netloc}{here}")
    session["next"] = _local(request.args.get("next", ""))
    return provider.send_to_sign_in()


@blueprint.get(oidc.CALLBACK_PATH)
@public
def from_provider() -> ResponseReturnValue:
    submission = Submission()
    with submission.trying():
        account, wanted = _provider().person_who_came_back(), session.get("next", "")
        start_session(account)
        return redirect(_local(wanted), 303)
    return submission.render("sign_in.html")


@blueprint.post("/sign-out")
@public
def sign_out() -> ResponseReturnValue:
    end_session()
    return redirect(url_for(".sign_in"), 303)


@blueprint.route("/setup/<token>", methods=["GET", "POST"])
@public
def setup(token: str) -> ResponseReturnValue:
    submission = Submission()
    passwords.check_setup_link(engine(), token)
    if request.method == "POST":
        with submission.trying():
            name, password = request.form.get("name", ""), new_password()
            start_session(passwords.create_first_admin(engine(), token, name, password))
            return redirect(url_for("users.index"), 303)
    return submission.render("setup.html")


@blueprint.app_errorhandler(signing_in.TooManyFailures)
def _locked(_error: Exception) -> ResponseReturnValue:
    return current_app.handle_http_exception(TooManyRequests())
