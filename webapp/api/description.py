"""The OpenAPI description, and the page that shows it."""

import inspect
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec
from flask import Blueprint, Response, render_template, request

from amends.engine.access.principals import ROLES_WITH
from amends.engine.views.terms import Proposed
from amends.webapp.api.idempotency import KEY_HEADER
from amends.webapp.api.routing import JSON, PREFIX, Route, Routes
from amends.webapp.api.shapes import Name, Problem
from amends.webapp.errors import PROBLEM
from amends.webapp.routes import public

Json = dict[str, Any]

_ARGUMENT = re.compile(r"<(?:(\w+):)?(\w+)>")
_ARGUMENT_SCHEMAS: dict[str, Json] = {
    "case": {"type": "string", "pattern": "^[0-9a-f]{26}$"},
    "serial": {"type": "integer", "minimum": 0, "maximum": 2**53},
    "version": {"type": "integer", "minimum": 1, "maximum": 10**9 - 1},
}
_FILE = {"type": "string", "format": "binary"}
_UPLOAD = {
    "type": "object",
    "required": ["files"],
    "properties": {"files": {"type": "array", "minItems": 1, "items": _FILE}},
}
_KEY = {
    "name": KEY_HEADER,
    "in": "header",
    "description": "For a day, the same request with this key gets the first one's answer.",
    "schema": msgspec.json.schema(Name),
}


def blueprint_for(subjects: Sequence[Routes]) -> Blueprint:
    blueprint = Blueprint("api_description", __name__, url_prefix=PREFIX)
    described = cache(lambda: describe(subjects))

    @blueprint.get("/openapi.json")
    @public
    def openapi() -> Response:
        document = described() | {"servers": [{"url": request.script_root + PREFIX}]}
        return Response(msgspec.json.encode(document), mimetype=JSON)

    @blueprint.get("/docs")
    @public
    def docs() -> str:
        return render_template("api_docs.html")

    return blueprint


def describe(subjects: Sequence[Routes]) -> Json:
    operations = [(routes.subject, each) for routes in subjects for each in routes.routes]
    shapes = [Problem, Proposed, *(each.body for _, each in operations)]
    shapes += [each.answer for _, each in operations if each.answer is not Response]
    shapes += [
        field.type
        for _, each in operations
        if each.query
        for field in msgspec.structs.fields(each.query)
    ]
    found, components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(shapes, found, strict=True))
    paths: dict[str, Json] = {}
    for subject, each in operations:
        path = paths.setdefault(_ARGUMENT.sub(r"{\2}", each.rule), {})
        path[each.method.lower()] = _operation(subject, each, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Amends", "version": "1"},
        "security": [{"bearer": []}, {"basic": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {
                name: {"type": "http", "scheme": name} for name in ("bearer", "basic")
            },
        },
    }


def _operation(subject: str, operation: Route, schemas: dict[Any, Json]) -> Json:
    summary, _, more = (inspect.getdoc(operation.view) or "").partition("\n")
    roles = ", ".join(sorted(ROLES_WITH[operation.requirement.permission]))
    limits = " Not for a token with limits." if operation.requirement.unlimited else ""
    success: Json = {"description": "Done."}
    if operation.answer is Response:
        success["content"] = {"application/octet-stream": {"schema": _FILE}}
    elif operation.status != 204:
        success["content"] = {JSON: {"schema": schemas[operation.answer]}}
    problem = {PROBLEM: {"schema": schemas[Problem]}}
    described: Json = {
        "operationId": f"{subject}_{operation.view.__name__}",
        "tags": [subject],
        "summary": summary,
        "description": f"{more.strip()}\n\nRoles: {roles}.{limits}".strip(),
        "parameters": _parameters(operation, schemas),
        "responses": {
            str(operation.status): success,
            "4XX": {"description": "Refused. Nothing has changed.", "content": problem},
            "503": {"description": "The database did not answer. Try again.", "content": problem},
        },
    }
    if operation.may_wait:
        waits = {JSON: {"schema": schemas[Proposed]}}
        described["responses"]["202"] = {
            "description": "It waits for a second lead.",
            "content": waits,
        }
    if operation.takes_files:
        content = {"multipart/form-data": {"schema": _UPLOAD}}
        described["requestBody"] = {"required": True, "content": content}
    elif operation.body is not None:
        described["requestBody"] = {
            "required": any(field.required for field in msgspec.structs.fields(operation.body)),
            "content": {JSON: {"schema": schemas[operation.body]}},
        }
    return described


def _parameters(operation: Route, schemas: dict[Any, Json]) -> list[Json]:
    found = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": _ARGUMENT_SCHEMAS.get(converter, {"type": "string", "minLength": 1}),
        }
        for converter, name in _ARGUMENT.findall(operation.rule)
    ]
    found += [
        {
            "name": field.name,
            "in": "query",
            "required": field.required,
            "schema": schemas[field.type],
        }
        for field in (msgspec.structs.fields(operation.query) if operation.query else ())
    ]
    return found if operation.method == "GET" else [*found, _KEY]
