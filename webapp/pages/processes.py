"""Processes: their list, and starting a case."""

import hashlib
import secrets

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from amends.client.values import encode
from amends.engine.access.principals import Permission
from amends.engine.operations import cases
from amends.engine.views import processes
from amends.webapp import corrections, forms
from amends.webapp.context import door
from amends.webapp.rendering import Submission, to_case
from amends.webapp.routes import opens

blueprint = Blueprint("processes", __name__, url_prefix="/processes")


@blueprint.get("")
@opens(processes.on_offer)
def index() -> ResponseReturnValue:
    return render_template("processes/index.html", offers=processes.on_offer(door()))


@blueprint.route("/<path:key>/start", methods=["GET", "POST"])
@opens(cases.start)
def start(key: str) -> ResponseReturnValue:
    submission, start_form = Submission(), processes.start_form(door(), key)
    form, inputs = start_form.form, forms.Filling(start_form.form, start_form.context)
    takes_any_data = form is None and door().by.may(Permission.SEND_DATA)
    if request.method == "POST":
        with submission.trying():
            entered = corrections.read_rows({}) if takes_any_data else inputs.entered()
            # A form that the Back button brings again may have been filled in for another case.
            filled = [inputs.typed, corrections.typed_rows(), *forms.file_digests(entered)]
            sent = hashlib.sha256(encode([_request_id(), *filled]))
            new = cases.NewCase(key, request.form.get("business_key"), entered, sent.hexdigest())
            started = cases.start(door(), new)
            forms.forget_autosave()
            return to_case(started.case_id)
    inputs.mark_faults(submission.rejection)
    return submission.render(
        "processes/start.html",
        process=start_form.model,
        inputs=inputs,
        asks_for_key=not (form and form.business_key),
        needs_key=start_form.needs_key,
        rows=corrections.typed_rows() if takes_any_data else [],
        request_id=_request_id(),
    )


def _request_id() -> str:
    return request.form.get("request_id") or secrets.token_hex(16)
