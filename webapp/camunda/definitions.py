"""Deployments and process definitions: what a modeler's Deploy and Run buttons call."""

from collections.abc import Mapping, Sequence
from typing import Any

from flask import Blueprint, Response, request

from amends.engine.errors import NotFound
from amends.engine.operations import cases as starting
from amends.engine.operations import versions
from amends.engine.views import cases, decisions, processes
from amends.engine.views.processes import Version
from amends.engine.views.queries import VERSIONS
from amends.engine.views.rows import Model, Paged
from amends.engine.views.terms import Criterion, File, Finding, ModelRefused
from amends.webapp.camunda import instances, queries, wire
from amends.webapp.camunda.decisions import present
from amends.webapp.camunda.queries import Query, among, equal, like, number, switch, version
from amends.webapp.camunda.variables import TypedVariables, date_text, read_all, sending, write_all
from amends.webapp.context import door
from amends.webapp.routes import opens

PROTOCOL_VERSION = "7.22.0"

blueprint = Blueprint("definitions", __name__)


def _id(row: Version) -> str:
    return wire.definition_id(row.process, row.version, row.version_id)


def _definition(row: Version, models: Mapping[int, Model]) -> dict[str, Any]:
    return {
        "id": _id(row),
        "key": row.process,
        "name": row.name,
        "version": row.version,
        "resource": row.file_name,
        "deploymentId": str(row.version_id),
        "suspended": False,
        "startableInTasklist": models[row.version_id].is_startable_in_lists,
        **dict.fromkeys(
            ("category", "description", "diagram", "tenantId", "versionTag", "historyTimeToLive")
        ),
    }


def _deployment(row: Version | decisions.DecisionVersion, _models: object = None) -> dict[str, Any]:
    """Each version stands for a deployment of its own."""
    return {
        "links": [],
        "id": str(row.version_id),
        "name": row.file_name,
        "source": None,
        "deploymentTime": date_text(row.deployed_at),
        "tenantId": None,
    }


_DEFINITIONS = Query(
    VERSIONS,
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
        "startableInTasklist": switch(Criterion("startable", "is", True)),
        "notStartableInTasklist": switch(Criterion("startable", "is", False)),
    },
    {"id": "id", "key": "process_key", "name": "name", "version": "number"},
    _definition,
)
_DEPLOYMENTS = Query(
    VERSIONS,
    queries.NO_TENANTS
    | {
        "id": equal("id", version),
        "before": queries.before("deployed_at"),
        "after": queries.after("deployed_at"),
    },
    {"id": "id", "name": "file_name", "deploymentTime": "deployed_at"},
    _deployment,
)
_DEFINITIONS.serve(blueprint, "/process-definition")
_DEPLOYMENTS.serve(blueprint, "/deployment")


@blueprint.get("/version")
@opens(VERSIONS.view)
def protocol_version() -> Response:
    return wire.reply({"version": PROTOCOL_VERSION})


@blueprint.post("/deployment/create")
@opens(versions.deploy)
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
        deployment = versions.deploy(door(), files)
    except ModelRefused as refused:
        # The modeler knows a refused model by these first words.
        message = f"ENGINE-09005 Could not parse BPMN process. Errors: \n{refused}"
        details = _by_file(refused.findings)
        return wire.reply(wire.error("ParseException", message, details=details), 400)
    ids = [str(each.version_id) for each in deployment.processes]
    page = _DEFINITIONS.rows({"processDefinitionIdIn": ids}) if ids else Paged([])
    rows = page.rows
    decided = [decisions.version(door(), each.key, each.number) for each in deployment.decisions]
    definitions = [_definition(row, page.models) for row in rows]
    created = (
        _deployment(rows[0])
        if rows
        else _deployment(decided[0]) | {"id": present(decided[0])["deploymentId"]}
    )
    return wire.reply(
        created
        | {
            "name": request.form.get("deployment-name"),
            "source": request.form.get("deployment-source"),
            "deployedProcessDefinitions": {each["id"]: each for each in definitions} or None,
            "deployedCaseDefinitions": None,
            "deployedDecisionDefinitions": {e["id"]: e for e in map(present, decided)} or None,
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


def _find(definition: str | None, key: str | None) -> tuple[Version, Mapping[int, Model]]:
    by_id = {"processDefinitionId": definition}
    page = _DEFINITIONS.rows(by_id if key is None else {"key": key, "latestVersion": True})
    # An id from another engine may end in a number too.
    if not page.rows or definition not in (None, _id(page.rows[0])):
        raise NotFound(f"There is no process definition {definition or key!r:.80}.")
    return page.rows[0], page.models


@blueprint.get("/process-definition/<definition>")
@blueprint.get("/process-definition/key/<key>")
@opens(VERSIONS.view)
def show(definition: str | None = None, key: str | None = None) -> Response:
    return wire.reply(_definition(*_find(definition, key)))


@blueprint.get("/process-definition/<definition>/xml")
@blueprint.get("/process-definition/key/<key>/xml")
@opens(processes.xml)
def xml(definition: str | None = None, key: str | None = None) -> Response:
    row, _ = _find(definition, key)
    return wire.reply(
        {"id": _id(row), "bpmn20Xml": processes.xml(door(), row.process, row.version)}
    )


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
@opens(starting.start)
def start(definition: str | None = None, key: str | None = None) -> Response:
    sent, version_number = wire.body(_Start), None
    wire.refuse(
        startInstructions=sent.start_instructions,
        caseInstanceId=sent.case_instance_id,
        skipCustomListeners=sent.skip_custom_listeners,
        skipIoMappings=sent.skip_io_mappings,
    )
    if key is None:
        model = processes.to_start(door(), wire.version_id_in(definition or ""))
        # An id from another engine may end in a number too.
        if definition != wire.of_definition(model)["processDefinitionId"]:
            raise NotFound(f"There is no process definition {definition!r:.80}.")
        key, version_number = model.key, model.number
    new = starting.NewCase(key, sent.business_key, read_all(sent.variables), version=version_number)
    case_id = starting.start(sending(sent.variables), new).case_id
    instance = instances.present(cases.show(door(), case_id))
    if sent.with_variables_in_return:
        instance["variables"] = write_all(
            cases.typed_variables(door(), case_id), deserialized=False
        )
    return wire.reply(instance)
