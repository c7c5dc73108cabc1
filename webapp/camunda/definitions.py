"""Deployments and process definitions: what a modeler's Deploy and Run buttons call."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, Response, request

from amends.engine.bpmn import Finding, ModelRefused
from amends.engine.commands import StartCase
from amends.engine.deployment.files import File
from amends.engine.errors import NotFound
from amends.engine.transactions.reader import Reader
from amends.models.cases import case_lists
from amends.models.db.schema import Record
from amends.models.work import queryables
from amends.models.work.queries import Criterion
from amends.webapp.camunda import instances, queries, wire
from amends.webapp.camunda.queries import Query, among, equal, like, number, switch, version
from amends.webapp.camunda.variables import TypedVariables, date_text, read_all, write_all
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import diagrams
from amends.webapp.visibility import require_process

PROTOCOL_VERSION = "7.22.0"

blueprint = Blueprint("definitions", __name__)


def _definition(reader: Reader, row: Record) -> dict[str, Any]:
    return {
        "id": wire.definition_id(row.process_key, row.number, row.id),
        "key": row.process_key,
        "name": row.name,
        "version": row.number,
        "resource": row.file_name,
        "deploymentId": str(row.id),
        "suspended": False,
        "startableInTasklist": True,
        **dict.fromkeys(
            ("category", "description", "diagram", "tenantId", "versionTag", "historyTimeToLive")
        ),
    }


def _deployment(reader: Reader, row: Record) -> dict[str, Any]:
    """Each version stands for a deployment of its own."""
    return {
        "links": [],
        "id": str(row.id),
        "name": row.file_name,
        "source": None,
        "deploymentTime": date_text(row.deployed_at),
        "tenantId": None,
    }


_DEFINITIONS = Query(
    queryables.VERSIONS,
    queries.NO_TENANTS
    | {
        "processDefinitionId": equal("id", version),
        "processDefinitionIdIn": among("id", version),
        "deploymentId": equal("id", version),
        "key": equal("process_key"),
        "keysIn": among("process_key"),
        "keyLike": like("process_key"),
        "name": equal("name"),
        "nameLike": like("name"),
        "version": equal("number", number),
        "resourceName": equal("file_name"),
        "latestVersion": switch(Criterion("is_current", "is", True)),
        "active": switch(),
        "startableInTasklist": switch(),
    },
    {"id": "id", "key": "process_key", "name": "name", "version": "number"},
    _definition,
    are_models=True,
)
_DEPLOYMENTS = Query(
    queryables.VERSIONS,
    queries.NO_TENANTS
    | {
        "id": equal("id", version),
        "before": queries.before("deployed_at"),
        "after": queries.after("deployed_at"),
    },
    {"id": "id", "name": "file_name", "deploymentTime": "deployed_at"},
    _deployment,
    are_models=True,
)
queries.serve(blueprint, "/process-definition", Permission.SEE_MODELS, _DEFINITIONS)
queries.serve(blueprint, "/deployment", Permission.SEE_MODELS, _DEPLOYMENTS)


@blueprint.get("/version")
@needs(Permission.SEE_MODELS, keeps_limits=True)
def protocol_version() -> Response:
    return wire.reply({"version": PROTOCOL_VERSION})


@blueprint.post("/deployment/create")
@needs(Permission.DEPLOY, keeps_limits=True)
def deploy() -> Response:
    wire.refuse(
        **{
            name: request.form.get(name) or None
            for name in ("tenant-id", "deployment-activation-time")
        }
    )
    files = [
        File(each.filename or field, each.read()) for field, each in request.files.items(multi=True)
    ]
    try:
        deployment = engine().deploy(files, user().name, user().limits)
    except ModelRefused as refused:
        # The modeler knows a refused model by these first words.
        message = f"ENGINE-09005 Could not parse BPMN process. Errors: \n{refused}"
        details = _by_file(refused.findings)
        return wire.reply(wire.error("ParseException", message, details=details), 400)
    with engine().reading() as reader:
        ids = [str(each.version_id) for each in deployment.processes]
        rows = _DEFINITIONS.rows(reader, {"processDefinitionIdIn": ids})
        definitions = [_definition(reader, row) for row in rows]
        created = _deployment(reader, rows[0])
    return wire.reply(
        created
        | {
            "name": request.form.get("deployment-name"),
            "source": request.form.get("deployment-source"),
            "deployedProcessDefinitions": {each["id"]: each for each in definitions},
            "deployedCaseDefinitions": None,
            "deployedDecisionDefinitions": None,
            "deployedDecisionRequirementsDefinitions": None,
            "details": _by_file(deployment.warnings),
        }
    )


def _by_file(findings: Sequence[Finding]) -> dict[str, dict[str, list[Any]]]:
    details: dict[str, dict[str, list[Any]]] = {}
    for each in findings:
        details.setdefault(each.file, {"errors": [], "warnings": []})[f"{each.severity}s"].append(
            {
                "message": each.message,
                "line": each.line or 0,
                "column": 0,
                "mainElementId": each.element,
                "elementIds": [each.element] if each.element else [],
            }
        )
    return details


def _find(reader: Reader, definition: str | None, key: str | None) -> Record:
    by_id = {"processDefinitionId": definition}
    rows = _DEFINITIONS.rows(reader, by_id if key is None else {"key": key, "latestVersion": True})
    # An id from another engine may end in a number too.
    if not rows or definition not in (None, _definition(reader, rows[0])["id"]):
        raise NotFound(f"There is no process definition {definition or key!r:.80}.")
    return rows[0]


@blueprint.get("/process-definition/<definition>")
@blueprint.get("/process-definition/key/<key>")
@needs(Permission.SEE_MODELS, keeps_limits=True)
def show(definition: str | None = None, key: str | None = None) -> Response:
    with engine().reading() as reader:
        return wire.reply(_definition(reader, _find(reader, definition, key)))


@blueprint.get("/process-definition/<definition>/xml")
@blueprint.get("/process-definition/key/<key>/xml")
@needs(Permission.SEE_MODELS, keeps_limits=True)
def xml(definition: str | None = None, key: str | None = None) -> Response:
    with engine().reading() as reader:
        row = _find(reader, definition, key)
        text = diagrams.as_text(reader, row.id)
        return wire.reply({"id": _definition(reader, row)["id"], "bpmn20Xml": text})


class _Start(wire.Body):
    business_key: str | None = None
    variables: TypedVariables = None
    with_variables_in_return: bool | None = None
    start_instructions: Any = None
    case_instance_id: Any = None
    skip_custom_listeners: Any = None
    skip_io_mappings: Any = None


@blueprint.post("/process-definition/<definition>/start")
@blueprint.post("/process-definition/key/<key>/start")
@needs(Permission.SEND_DATA, keeps_limits=True)
def start(definition: str | None = None, key: str | None = None) -> Response:
    sent, version_number = wire.body(_Start), None
    wire.refuse(
        startInstructions=sent.start_instructions,
        caseInstanceId=sent.case_instance_id,
        skipCustomListeners=sent.skip_custom_listeners,
        skipIoMappings=sent.skip_io_mappings,
    )
    with engine().reading() as reader:
        if key is None:
            row = _find(reader, definition, None)
            key, version_number = row.process_key, row.number
        require_process(reader, user(), key)
    values = read_all(sent.variables)
    started = wire.execute(
        StartCase(key, sent.business_key, values, user().name, version=version_number)
    )
    with engine().reading() as reader:
        case = case_lists.head(reader.connection, started.case_id)
        assert case is not None
        instance = instances.present(reader, case)
    if sent.with_variables_in_return:
        instance["variables"] = write_all(engine().variables(case.id), deserialized=False)
    return wire.reply(instance)
