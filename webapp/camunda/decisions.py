"""Decision definitions: listing them, finding one, and evaluating it."""

from typing import Any

from flask import Blueprint, Response

from amends.engine.errors import NotFound
from amends.engine.views import decisions
from amends.engine.views.decisions import DecisionVersion
from amends.engine.views.queries import DECISIONS
from amends.engine.views.terms import Criterion
from amends.webapp.camunda import queries, wire
from amends.webapp.camunda.queries import Query, among, equal, like, number, switch, version
from amends.webapp.camunda.variables import TypedVariables, read_all, write_all
from amends.webapp.context import door
from amends.webapp.routes import opens

blueprint = Blueprint("decisions", __name__)


class _Question(wire.Body):
    variables: TypedVariables = None


def present(row: DecisionVersion, _models: object = None) -> dict[str, Any]:
    return {
        "id": wire.definition_id(row.decision, row.version, row.version_id),
        "key": row.decision,
        "name": row.name,
        "version": row.version,
        "versionTag": row.tag,
        "resource": row.file_name,
        "deploymentId": f"decision-{row.version_id}",
        **dict.fromkeys(("category", "tenantId", "historyTimeToLive")),
        **dict.fromkeys(("decisionRequirementsDefinitionId", "decisionRequirementsDefinitionKey")),
    }


Query(
    DECISIONS,
    queries.NO_TENANTS
    | {
        "decisionDefinitionId": equal("id", version),
        "decisionDefinitionIdIn": among("id", version),
        "key": equal("key"),
        "keyLike": like("key"),
        "name": equal("name"),
        "nameLike": like("name"),
        "version": equal("number", number),
        "versionTag": equal("tag"),
        "versionTagLike": like("tag"),
        "resourceName": equal("file_name"),
        "resourceNameLike": like("file_name"),
        "deployedAfter": queries.after("deployed_at"),
        "latestVersion": switch(Criterion("is_current", "is", True)),
    },
    {
        "id": "id",
        "key": "key",
        "name": "name",
        "version": "number",
        "versionTag": "tag",
        "deployTime": "deployed_at",
    },
    present,
).serve(blueprint, "/decision-definition")


def _find(definition: str, key: str | None) -> DecisionVersion:
    if key is not None:
        return decisions.version(door(), key)
    row = decisions.version_with_id(door(), wire.version_id_in(definition))
    # An id from another engine may end in a number too.
    if present(row)["id"] != definition:
        raise NotFound(f"There is no decision definition {definition!r:.80}.")
    return row


@blueprint.get("/decision-definition/<definition>")
@blueprint.get("/decision-definition/key/<key>")
@opens(decisions.version)
def show(definition: str = "", key: str | None = None) -> Response:
    return wire.reply(present(_find(definition, key)))


@blueprint.get("/decision-definition/<definition>/xml")
@blueprint.get("/decision-definition/key/<key>/xml")
@opens(decisions.xml)
def xml(definition: str = "", key: str | None = None) -> Response:
    row = _find(definition, key)
    text = decisions.xml(door(), row.decision, row.version)
    return wire.reply({"id": present(row)["id"], "dmnXml": text})


@blueprint.post("/decision-definition/<definition>/evaluate")
@blueprint.post("/decision-definition/key/<key>/evaluate")
@opens(decisions.evaluate)
def evaluate(definition: str = "", key: str | None = None) -> Response:
    variables, row = read_all(wire.body(_Question).variables), _find(definition, key)
    rows = decisions.evaluate(door(), row.decision, variables, row.version).rows
    return wire.reply([write_all(row, deserialized=True) for row in rows])
