"""Decision definitions: finding one, and evaluating it."""

from typing import Any

from flask import Blueprint, Response

from amends.engine.errors import NotFound
from amends.engine.views import decisions
from amends.engine.views.decisions import DecisionVersion
from amends.webapp.camunda import wire
from amends.webapp.camunda.variables import TypedVariables, read_all, write_all
from amends.webapp.context import door
from amends.webapp.routes import opens

blueprint = Blueprint("decisions", __name__)


class _Question(wire.Body):
    variables: TypedVariables = None


def present(row: DecisionVersion) -> dict[str, Any]:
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


@blueprint.post("/decision-definition/<definition>/evaluate")
@blueprint.post("/decision-definition/key/<key>/evaluate")
@opens(decisions.evaluate)
def evaluate(definition: str = "", key: str | None = None) -> Response:
    variables, number = read_all(wire.body(_Question).variables), None
    if key is None:
        row = _find(definition, key)
        key, number = row.decision, row.version
    rows = decisions.evaluate(door(), key, variables, number).rows
    return wire.reply([write_all(row, deserialized=True) for row in rows])
