"""Deployments, processes and their versions."""

from datetime import datetime

from flask import Response, abort, make_response, request
from msgspec import Struct

from amends.engine.bpmn import Finding, ModelRefused
from amends.engine.deployment.archives import Unpacked, unpack
from amends.engine.deployment.checking import Verdict
from amends.engine.deployment.deploying import Deployment
from amends.engine.deployment.files import File
from amends.engine.errors import NotFound
from amends.models.db.schema import Record
from amends.models.versions import processes
from amends.webapp.api.routing import Routes, refuse_field
from amends.webapp.api.shapes import Listing, listing
from amends.webapp.api.writes import write_outside_cases
from amends.webapp.context import engine, user
from amends.webapp.errors import problem
from amends.webapp.pages.versions import download
from amends.webapp.permissions import Permission
from amends.webapp.previews import preview
from amends.webapp.visibility import within_limit

routes = Routes("processes")


class Version(Struct):
    process: str
    version: int
    name: str
    file_name: str
    sha256: str
    deployed_at: datetime
    deployed_by: str | None


class Marking(Struct, forbid_unknown_fields=True):
    mark_executable: bool = False
    """Run the processes of a file that marks none as executable."""


class Preview(Struct):
    would_deploy: bool
    findings: list[Finding]
    skipped: list[str]
    """What the zip files held besides models and forms."""


@routes.post("/deployments", Permission.DEPLOY, keeps_limits=True, status=201, takes_files=True)
def deploy(query: Marking) -> Deployment:
    """Deploy models, forms and zip files: all of them or none.

    A file that has not changed makes no new version. A refusal lists its `findings`.
    """

    def change() -> Deployment:
        files, me = _sent().files, user()
        return engine().deploy(files, me.name, me.limits, mark_executable=query.mark_executable)

    try:
        return write_outside_cases(change, Deployment)
    except ModelRefused as refused:
        abort(problem(422, str(refused), code="model-refused", findings=refused.findings))


@routes.post("/deployments/check", Permission.DEPLOY, keeps_limits=True, takes_files=True)
def check(query: Marking) -> Preview:
    """Check files as a deployment would, and deploy nothing.

    It also warns of topics without a worker, unknown groups and processes that are not deployed.
    """
    try:
        sent = _sent()
    except ModelRefused as refused:
        return Preview(would_deploy=False, findings=refused.findings, skipped=[])
    findings = preview(sent.files, mark_executable=query.mark_executable).findings
    return Preview(Verdict.of(findings).would_deploy, findings, sent.skipped)


def _sent() -> Unpacked:
    if not (sent := request.files.getlist("files")):
        refuse_field(["files"], "Send one or more files, as multipart/form-data.")
    return unpack(File(each.filename or "model.bpmn", each.read()) for each in sent)


@routes.get("/processes", Permission.SEE_MODELS, keeps_limits=True)
def index() -> Listing[Version]:
    """List the processes, each in its current version."""
    with engine().reading() as reader:
        rows = processes.current_versions(reader.connection)
    return listing(_version(row) for row in rows if within_limit(user(), row.process_key))


@routes.get("/processes/<key>/versions", Permission.SEE_MODELS, keeps_limits=True)
def versions(key: str) -> Listing[Version]:
    """List a process's versions, newest first."""
    with engine().reading() as reader:
        rows = processes.versions_of(reader.connection, key)
    if not (rows and within_limit(user(), key)):
        raise NotFound(f"There is no process {key!r:.80}.")
    return listing(map(_version, rows))


@routes.get(
    "/processes/<key>/versions/<version:number>/file", Permission.SEE_MODELS, keeps_limits=True
)
def file(key: str, number: int) -> Response:
    """Download a version's file, as it was deployed."""
    with engine().reading() as reader:
        version_id = processes.version_id(reader.connection, key, number)
        if version_id is None or not within_limit(user(), key):
            raise NotFound(f"There is no version {number} of {key!r:.80}.")
    return make_response(download(version_id))


def _version(row: Record) -> Version:
    return Version(
        row.process_key,
        row.number,
        row.name,
        row.file_name,
        row.file_digest,
        row.deployed_at,
        row.deployed_by,
    )
