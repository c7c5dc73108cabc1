"""Dead letters from a broker."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext, ngettext

from amends.engine.operations import broker_letters
from amends.engine.views.broker_letters import dead_letters, letter_body
from amends.webapp.context import door
from amends.webapp.rendering import as_download, notify, page_number
from amends.webapp.routes import opens

blueprint = Blueprint("broker", __name__, url_prefix="/broker")


@blueprint.get("")
@opens(dead_letters)
def index() -> ResponseReturnValue:
    return render_template("broker.html", page=dead_letters(door(), page_number()))


@blueprint.get("/<serial:number>/body")
@opens(letter_body)
def download(number: int) -> ResponseReturnValue:
    return as_download(letter_body(door(), number))


@blueprint.post("/send-again")
@blueprint.post("/<serial:number>/send-again")
@opens(broker_letters.send_again)
def send_again(number: int | None = None) -> ResponseReturnValue:
    sent = broker_letters.send_again(door(), number)
    notify(
        gettext("Taken: %(taken)d. Refused again: %(left)d.", taken=sent.taken, left=sent.refused)
    )
    return redirect(url_for(".index"), 303)


@blueprint.post("/discard")
@blueprint.post("/<serial:number>/discard")
@opens(broker_letters.discard)
def discard(number: int | None = None) -> ResponseReturnValue:
    count = broker_letters.discard(door(), number)
    notify(
        ngettext(
            "%(num)d dead letter was discarded.", "%(num)d dead letters were discarded.", count
        )
    )
    return redirect(url_for(".index"), 303)
