"""Webhooks, and the events that they did not take."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import ngettext

from amends.engine.operations import webhooks
from amends.engine.views.webhooks import backlogs, dead_letters
from amends.webapp.context import door
from amends.webapp.rendering import notify, page_number
from amends.webapp.routes import opens

blueprint = Blueprint("webhooks", __name__, url_prefix="/webhooks")


@blueprint.get("")
@opens(backlogs)
def index() -> ResponseReturnValue:
    page = dead_letters(door(), None, page_number())
    return render_template(
        "webhooks.html", standings=backlogs(door()), page=page, letters=page.rows
    )


@blueprint.post("/<webhook>/send-again")
@blueprint.post("/<webhook>/<serial:number>/send-again")
@opens(webhooks.send_again)
def send_again(webhook: str, number: int | None = None) -> ResponseReturnValue:
    count = webhooks.send_again(door(), webhook, number)
    notify(
        ngettext("%(num)d event will be sent again.", "%(num)d events will be sent again.", count)
    )
    return redirect(url_for(".index"), 303)


@blueprint.post("/<webhook>/discard")
@blueprint.post("/<webhook>/<serial:number>/discard")
@opens(webhooks.discard)
def discard(webhook: str, number: int | None = None) -> ResponseReturnValue:
    count = webhooks.discard(door(), webhook, number)
    notify(ngettext("%(num)d event was discarded.", "%(num)d events were discarded.", count))
    return redirect(url_for(".index"), 303)
