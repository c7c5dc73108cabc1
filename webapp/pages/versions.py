"""The versions of a process."""

from io import BytesIO

from flask import Blueprint, abort, render_template, send_file
from flask.typing import ResponseReturnValue

from amends.models import processes
from amends.webapp import diagrams
from amends.webapp.context import engine
from amends.webapp.permissions import Permission, needs

blueprint = Blueprint("versions", __name__, url_prefix="/processes/versions")


@blueprint.get("/<version:version_id>")
@needs(Permission.SEE_MODELS)
def show(version_id: int) -> ResponseReturnValue:
    with engine().reading() as reader:
        process = reader.version(version_id)
        versions = processes.versions_of(reader.connection, process.key)
    return render_template("versions/show.html", process=process, versions=versions)


@blueprint.get("/<version:version_id>/diagram")
@needs(Permission.SEE_MODELS)
def diagram(version_id: int) -> ResponseReturnValue:
    with engine().reading() as reader:
        return diagrams.response(reader, version_id)


@blueprint.get("/<version:version_id>/file")
@needs(Permission.SEE_MODELS)
def download(version_id: int) -> ResponseReturnValue:
    with engine().reading() as reader:
        row = processes.version_with_file(reader.connection, version_id) or abort(404)
    name = f"{row.process_key}-{row.number}.bpmn"
    return send_file(
        BytesIO(row.content), "application/octet-stream", as_attachment=True, download_name=name
    )
