"""Deployments, processes and their versions."""

from collections.abc import Iterator

from flask import Response
from msgspec import Struct

from amends.engine.operations.versions import deploy as deploy_files
from amends.engine.views import processes, uploads
from amends.engine.views.checks import Preview
from amends.engine.views.terms import Deployment, File
from amends.webapp.api.routing import Routes, refuse_field
from amends.webapp.api.shapes import Listing
from amends.webapp.context import door, files
from amends.webapp.rendering import as_download

routes = Routes("processes")


class Marking(Struct, forbid_unknown_fields=True):
    mark_executable: bool = False
    """Run the processes of a file that marks none as executable."""


@routes.post("/deployments", deploy_files, status=201, takes_files=True)
def deploy(query: Marking) -> Deployment:
    """Deploy models, decisions, forms and zip files: all of them or none.

    A file that has not changed makes no new version. A refusal lists its `findings`.
    """
    return deploy_files(door(), sent_files(), mark_executable=query.mark_executable)


@routes.post("/deployments/check", uploads.preview, takes_files=True)
def check(query: Marking) -> Preview:
    """Check files as a deployment would, and deploy nothing.

    It also warns of topics without a worker, unknown groups and processes that are not deployed.
    """
    return uploads.preview(door(), sent_files(), mark_executable=query.mark_executable)


def sent_files() -> Iterator[File]:
    if not (sent := files("model.bpmn")):
        refuse_field(["files"], "Send one or more files, as multipart/form-data.")
    return iter(sent)


@routes.get("/processes", processes.current)
def index() -> Listing[processes.Version]:
    """List the processes, each in its current version."""
    return Listing(processes.current(door()))


@routes.get("/processes/<key>/versions", processes.lineage)
def versions(key: str) -> Listing[processes.Version]:
    """List a process's versions, newest first."""
    return Listing(processes.lineage(door(), key).versions)


@routes.get("/processes/<key>/versions/<version:number>/file", processes.files)
def file(key: str, number: int) -> Response:
    """Download a version's file, as it was deployed."""
    return as_download(
        File(f"{key}-{number}.bpmn", processes.files(door(), key, number)[0].content)
    )
