"""Uploading models: a preview with every finding on the diagram, and then the deployment."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.bpmn import Finding, ModelRefused
from amends.engine.bpmn.drawing import Drawing, draw
from amends.engine.bpmn.element_templates import element_templates
from amends.engine.deployment.archives import unpack
from amends.engine.deployment.checking import Checked, Verdict
from amends.engine.deployment.deploying import Deployed
from amends.engine.deployment.files import File
from amends.engine.errors import Invalid
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.previews import preview
from amends.webapp.rendering import Submission
from amends.webapp.security import MAX_UPLOAD_BYTES

blueprint = Blueprint("uploads", __name__, url_prefix="/processes")

_MOST_DRAWN = 25


@dataclass
class Sheet:
    """One file, as the page shows it."""

    name: str
    findings: list[Finding] = field(default_factory=list)
    processes: list[str] = field(default_factory=list)
    labels: dict[str | None, str] = field(default_factory=dict)
    drawing: Drawing | None = None


@dataclass
class Outcome:
    checked: Checked = field(default_factory=Checked)
    skipped: list[str] = field(default_factory=list)
    deployed: list[Deployed] = field(default_factory=list)


@blueprint.route("/upload", methods=["GET", "POST"])
@needs(Permission.DEPLOY)
def upload() -> ResponseReturnValue:
    submission, outcome = Submission(), Outcome()
    action = request.form.get("action", "check")
    marks = action == "mark" or "mark_executable" in request.form
    if request.method == "POST":
        with submission.trying():
            _receive(outcome, deploys=action == "deploy", marks=marks)
    findings = outcome.checked.findings
    return submission.render(
        "processes/upload.html",
        outcome=outcome,
        sheets=_sheets(outcome.checked),
        verdict=Verdict.of(findings),
        marks=marks,
        most_bytes=MAX_UPLOAD_BYTES,
    )


def _receive(outcome: Outcome, *, deploys: bool, marks: bool) -> None:
    sent = request.files.getlist("files")
    try:
        unpacked = unpack(File(each.filename, each.read()) for each in sent if each.filename)
        outcome.skipped = unpacked.skipped
        outcome.checked = preview(unpacked.files, mark_executable=marks)
        if deploys and Verdict.of(outcome.checked.findings).would_deploy:
            deployment = engine().deploy(
                unpacked.files, user().name, user().limits, mark_executable=marks
            )
            outcome.deployed = deployment.processes
    except ModelRefused as refused:
        outcome.checked.outside_models += [f for f in refused.findings if f.severity == "error"]
    if deploys and not outcome.deployed:
        raise Invalid(_("Nothing was deployed."))


def _sheets(checked: Checked) -> Sequence[Sheet]:
    """Files with errors come first, and within a file its errors."""
    sheets: list[Sheet] = []
    for file, model in checked.models:
        sheet = Sheet(file.name, model.findings, [each.name for each in model.processes])
        named = (model.document.by_id.get(each.element or "") for each in sheet.findings)
        sheet.labels = {node.id: node.label for node in named if node}
        if len(sheets) < _MOST_DRAWN or (sheet.findings and len(sheets) < 2 * _MOST_DRAWN):
            sheet.drawing = draw(model.document)
        sheets.append(sheet)
    by_name = {sheet.name: sheet for sheet in sheets}
    for finding in checked.outside_models:
        if finding.file not in by_name:
            sheets.append(by_name.setdefault(finding.file, Sheet(finding.file)))
        by_name[finding.file].findings.append(finding)
    for sheet in sheets:
        sheet.findings.sort(key=lambda each: each.severity)
    return sorted(sheets, key=lambda sheet: Verdict.of(sheet.findings).would_deploy)


@blueprint.get("/element-templates")
@needs(Permission.SEE_MODELS)
def templates() -> Response:
    attachment = {"Content-Disposition": "attachment; filename=amends.json"}
    content = element_templates(engine().settings.services, engine().settings.calendars)
    return Response(content, mimetype="application/json", headers=attachment)
