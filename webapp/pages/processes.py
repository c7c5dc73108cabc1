"""Processes: their list, and starting a case."""

import hashlib
import secrets

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.client.values import encode
from amends.engine.commands import StartCase
from amends.engine.errors import Invalid, NotFound
from amends.engine.expressions import to_text
from amends.engine.expressions.standalone import Standalone
from amends.models.versions import processes
from amends.webapp import corrections, drafts, forms
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, allows, needs
from amends.webapp.rendering import Submission
from amends.webapp.visibility import may_see_process, visible_processes, within_limit

blueprint = Blueprint("processes", __name__, url_prefix="/processes")


@blueprint.get("")
@needs(Permission.USE_PAGES)
def index() -> ResponseReturnValue:
    with engine().reading() as reader:
        theirs = visible_processes(reader, user())
        sees_all = allows(user(), Permission.SEE_MODELS)
        shown = processes.current_versions(reader.connection) if sees_all else theirs
        return render_template(
            "processes/index.html",
            processes=[row for row in shown if within_limit(user(), row.process_key)],
            startable={row.id for row in theirs if allows(user(), Permission.WORK)},
            version=reader.version,
        )


@blueprint.route("/<path:key>/start", methods=["GET", "POST"])
@needs(Permission.WORK)
def start(key: str) -> ResponseReturnValue:
    me, submission = user(), Submission()
    with engine().reading() as reader:
        process, now = reader.process(key, None), reader.now
    if process is None or not may_see_process(me, process):
        raise NotFound(_("There is no such process."))
    form = next((event.form for event in process.spec.default_starts() if event.form), None)
    inputs = forms.inputs_of(form, Standalone({}, now))
    key_field = form.business_key if form else None
    takes_any_data = form is None and allows(me, Permission.STEER)
    request_id = request.form.get("request_id") or secrets.token_hex(16)
    if request.method == "POST":
        with submission.trying():
            variables = corrections.read({}) if takes_any_data else forms.read(inputs)
            business_key = to_text(variables.get(key_field)) if key_field else _typed_key()
            if process.unique_key == "ever" and not business_key:
                raise Invalid(_("Each case of this process needs a key of its own."))
            # A form that the Back button brings again may have been filled in for another case.
            sent = hashlib.sha256(encode([request_id, business_key, variables])).hexdigest()
            started = engine().execute(StartCase(key, business_key, variables, me.name, sent))
            drafts.forget(request.path)
            return redirect(url_for("cases.show", case_id=started.case_id), 303)
    return submission.render(
        "processes/start.html",
        process=process,
        inputs=inputs,
        asks_for_key=key_field is None,
        rows=corrections.typed_rows() if takes_any_data else [],
        request_id=request_id,
    )


def _typed_key() -> str:
    return request.form.get("business_key", "").strip()
