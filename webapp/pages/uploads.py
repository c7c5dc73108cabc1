"""Uploading models: a preview with every finding on the diagram, and then the deployment."""

from functools import partial

from flask import Blueprint, Response, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import Invalid
from amends.engine.operations import drafting, versions
from amends.engine.views import processes, uploads
from amends.engine.views.checks import Preview
from amends.webapp.context import door
from amends.webapp.rendering import Submission, go_to, preview, sent_files
from amends.webapp.routes import opens
from amends.webapp.security import MAX_UPLOAD_BYTES

blueprint = Blueprint("uploads", __name__, url_prefix="/processes")


@blueprint.route("/upload", methods=["GET", "POST"])
@opens(versions.deploy)
def upload() -> ResponseReturnValue:
    submission, action, deployed = Submission(), request.form.get("action", "check"), []
    drawn, marks = None, action == "mark" or "mark_executable" in request.form
    if request.method == "POST":
        files = sent_files()
        with submission.trying():
            drawn = uploads.preview_drawn(door(), files, mark_executable=marks)
            if action == "edit":
                return go_to(url_for("editor.edit", draft=drafting.add(door(), None, files)))
            if action == "deploy":
                if not drawn.preview.would_deploy:
                    raise Invalid(_("Nothing was deployed."))
                strangers = {e.key for s in drawn.sheets for e in s.replaces if e.is_stranger}
                if not strangers <= set(request.form.getlist("replaces")):
                    raise Invalid(_("Nothing was deployed. Say first whether to replace it."))
                deployment = versions.deploy(door(), files, mark_executable=marks)
                deployed = [("versions.show", each) for each in deployment.processes]
                deployed += [("decisions.show", each) for each in deployment.decisions]
    drawn = drawn or uploads.Drawn(
        Preview(would_deploy=True, findings=[], skipped=[]), [], is_unmarked=False
    )
    return (submission.render if deployed else partial(preview, submission))(
        "processes/upload.html",
        verdict=drawn.preview,
        sheets=drawn.sheets,
        is_unmarked=drawn.is_unmarked,
        deployed=deployed,
        has_decisions=drawn.has_decisions,
        replays=[] if deployed else drawn.replays,
        marks=marks,
        most_bytes=MAX_UPLOAD_BYTES,
    )


@blueprint.get("/element-templates")
@opens(processes.modeler_templates)
def templates() -> Response:
    attachment = {"Content-Disposition": "attachment; filename=amends.json"}
    return Response(
        processes.modeler_templates(door()), mimetype="application/json", headers=attachment
    )
