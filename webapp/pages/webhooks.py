"""Webhooks, and the events that they did not take."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import ngettext

from amends.engine.feed import dead_letters
from amends.models.feed import deliveries
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import notify, page_number
from amends.webapp.visibility import require_no_limit

blueprint = Blueprint("webhooks", __name__, url_prefix="/webhooks")


@blueprint.get("")
@needs(Permission.OVERSEE)
def index() -> ResponseReturnValue:
    require_no_limit(user())
    with engine().reading() as reader:
        standings = dead_letters.standings(reader)
        page = deliveries.dead_letters(reader.connection, None, page_number())
        letters = [dead_letters.described(reader, row) for row in page.rows]
    return render_template("webhooks.html", standings=standings, page=page, letters=letters)


@blueprint.post("/<webhook>/send-again")
@blueprint.post("/<webhook>/<serial:number>/send-again")
@needs(Permission.STEER)
def send_again(webhook: str, number: int | None = None) -> ResponseReturnValue:
    require_no_limit(user())
    count = dead_letters.send_again(engine(), webhook, number)
    notify(
        ngettext("%(num)d event will be sent again.", "%(num)d events will be sent again.", count)
    )
    return redirect(url_for(".index"), 303)


@blueprint.post("/<webhook>/discard")
@blueprint.post("/<webhook>/<serial:number>/discard")
@needs(Permission.STEER)
def discard(webhook: str, number: int | None = None) -> ResponseReturnValue:
    require_no_limit(user())
    count = dead_letters.discard(engine(), webhook, number)
    notify(ngettext("%(num)d event was discarded.", "%(num)d events were discarded.", count))
    return redirect(url_for(".index"), 303)
