"""Drafts, and the editor for their processes, decisions and forms."""

from contextlib import suppress
from typing import Any, cast, get_args

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import NeedsConfirmation, NotFound
from amends.engine.operations import drafting
from amends.engine.trials import saved_tests
from amends.engine.views import decisions, drafts, processes, uploads
from amends.engine.views.terms import File
from amends.webapp.context import door
from amends.webapp.rendering import Submission, as_download, notify, sent_files
from amends.webapp.routes import opens, repeatable

blueprint = Blueprint("editor", __name__, url_prefix="/processes/drafts")


def to_draft(draft: str, file: str | None = None) -> ResponseReturnValue:
    return redirect(url_for("editor.edit", draft=draft, file=file), 303)


@blueprint.route("", methods=["GET", "POST"])
@opens(drafts.every_one)
def index() -> ResponseReturnValue:
    """With `?draft`, what is created or uploaded goes into that draft."""
    submission, into = Submission(), request.args.get("draft")
    if request.method == "POST":
        with submission.trying():
            if (kind := request.form.get("kind")) is None:
                replace = "replace" in request.form
                return to_draft(drafting.add(door(), into, sent_files(), replace=replace))
            if kind not in get_args(drafts.Kind):
                abort(400)
            key = request.form.get("key", "").strip()
            return to_draft(*drafting.create(door(), into, cast("drafts.Kind", kind), key))
    return submission.render("editor/index.html", into=into, drafts=drafts.every_one(door()))


@blueprint.post("/from/<any(process, decision):kind>/<version:version_id>")
@opens(drafting.add)
def from_version(kind: str, version_id: int) -> ResponseReturnValue:
    if kind == "process":
        model = processes.model_with_id(door(), version_id)
        key, files = model.key, processes.files(door(), model.key, model.number)
    else:
        version = decisions.version_with_id(door(), version_id)
        key, files = version.decision, decisions.files(door(), version.decision, version.version)
    submission = Submission()
    with submission.trying():
        return to_draft(drafting.add(door(), key, files, replace="replace" in request.form))
    can_replace = isinstance(submission.rejection, NeedsConfirmation)
    return submission.render("editor/differs.html", draft=key, can_replace=can_replace)


@blueprint.get("/edit/<path:draft>")
@opens(drafts.show)
def edit(draft: str) -> ResponseReturnValue:
    shown, submission, text = drafts.show(door(), draft), Submission(), None
    if not shown.models:
        return redirect(url_for("editor.index", draft=draft))
    file = shown.file(request.args.get("file"))
    with submission.trying():
        text = drafts.editable(file)
    return render_template(
        "editor/edit.html",
        draft=shown,
        file=file,
        text=text,
        refusal=submission.refusal,
        choices=drafts.choices(door(), shown),
    )


@blueprint.post("/save/<path:draft>")
@opens(drafting.save)
@repeatable
def save(draft: str) -> tuple[dict[str, Any], int]:
    submission, revision = Submission(), request.form["revision"]
    file = File(request.args["file"], request.files["content"].read())
    with submission.trying():
        revision = drafting.save(door(), draft, file, revision)
    if submission.status == 409:  # With the colleague's revision, they can choose to replace it.
        revision = ""
        with suppress(NotFound):
            revision = drafts.show(door(), draft).file(file.name).revision
    return {"revision": revision, "refusal": submission.refusal}, submission.status


@blueprint.post("/verify/<path:draft>")
@opens(drafts.altered)
@repeatable
def verify(draft: str) -> list[str]:
    file = drafts.show(door(), draft).file(request.args["file"])
    return drafts.altered(door(), file, request.files["content"].read())


@blueprint.get("/findings/<path:draft>")
@opens(uploads.preview)
def findings(draft: str) -> ResponseReturnValue:
    files, submission, found = drafts.show(door(), draft).files, Submission(), []
    with submission.trying():
        found = uploads.preview(door(), files).findings
    return render_template(
        "editor/findings.html", draft=draft, findings=found, labels={}, refusal=submission.refusal
    )


@blueprint.post("/remove/<path:draft>")
@opens(drafting.remove)
def remove(draft: str) -> ResponseReturnValue:
    name = request.form["file"]
    drafting.remove(door(), draft, name, request.form["revision"])
    notify(_("%(name)s is removed from the draft.", name=name))
    if name.startswith(drafts.TESTS) or not any(e.name == draft for e in drafts.every_one(door())):
        return redirect(url_for("editor.index"), 303)
    return to_draft(draft)


@blueprint.get("/download/<path:draft>")
@opens(saved_tests.archive)
def download(draft: str) -> Response:
    """With `?file`, that one. Otherwise all, with the tests."""
    if (name := request.args.get("file")) is None:
        return as_download(saved_tests.archive(door(), draft))
    file = drafts.show(door(), draft).file(name)
    return as_download(File(file.name, file.content))
