"""What only the demo has: sign-in with one click, and a clock that can be moved."""

from datetime import timedelta
from typing import Any

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from amends.engine.access.principals import Account
from amends.webapp.context import Demo, demo, engine, start_session
from amends.webapp.pages.sessions import redirect_to_next
from amends.webapp.routes import public, signed_in

LEAPS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "ten_days": timedelta(days=10)}

blueprint = Blueprint("demo", __name__, url_prefix="/demo")


def _demo() -> Demo:
    return demo() or abort(404)


def _offered() -> dict[str, Account]:
    return {each.name: each for each in _demo().accounts}


@blueprint.app_context_processor
def _for_templates() -> dict[str, Any]:
    return {"demo_users": _offered}


@blueprint.post("/sign-in")
@public
def sign_in() -> ResponseReturnValue:
    start_session(_offered().get(request.form["name"]) or abort(404))
    return redirect(url_for("sessions.home"), 303)


@blueprint.post("/clock")
@signed_in
def move_clock() -> ResponseReturnValue:
    _demo().move_clock(LEAPS.get(request.form["by"]) or abort(400))
    engine().wake()
    return redirect_to_next()
