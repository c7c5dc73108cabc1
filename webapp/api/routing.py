"""Makes a typed function a route. Its annotations check the input and describe the API.

Besides the arguments in its path, a function may take `body` and `query`, each a struct.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, NoReturn, TypeVar, get_origin, get_type_hints

import msgspec
from flask import Blueprint, Response, abort, request

from amends.client.values import MAX_DEPTH as MAX_DEPTH
from amends.client.values import MAX_DIGITS as MAX_DIGITS
from amends.client.values import encode
from amends.engine.commands.once import decoder_of
from amends.webapp.api.shapes import Input
from amends.webapp.api.writes import given_key
from amends.webapp.errors import problem
from amends.webapp.permissions import Permission, needs

PREFIX = "/api/v1"
JSON = "application/json"
View = TypeVar("View", bound=Callable[..., Any])

_WHERE = re.compile(r"(.*?)(?: - at (?:`key` in )?`\$([^`]*)`)?", re.DOTALL)
_FIELD = re.compile(r"Object (?:missing required|contains unknown) field `(.*)`", re.DOTALL)


@dataclass(frozen=True)
class Operation:
    method: str
    rule: str
    view: Callable[..., Any]
    permission: Permission
    keeps_limits: bool
    status: int
    body: Any
    query: Any
    answer: Any
    """A `Response` is a file."""
    takes_files: bool


class Routes:
    """The routes of one subject."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.blueprint = Blueprint(f"api_{subject}", __name__, url_prefix=PREFIX)
        self.operations: list[Operation] = []

    def get(self, rule: str, permission: Permission, **options: Any) -> Callable[[View], View]:
        return self.route("GET", rule, permission, **options)

    def post(self, rule: str, permission: Permission, **options: Any) -> Callable[[View], View]:
        return self.route("POST", rule, permission, **options)

    def route(
        self,
        method: str,
        rule: str,
        permission: Permission,
        *,
        keeps_limits: bool = False,
        status: int = 200,
        takes_files: bool = False,
    ) -> Callable[[View], View]:
        """With `keeps_limits` a route is open to limited tokens, and must hold them to it."""

        def add(view: View) -> View:
            hints = get_type_hints(view, include_extras=True)
            operation = Operation(
                method,
                rule,
                view,
                permission,
                keeps_limits,
                204 if hints["return"] is type(None) else status,
                hints.get("body"),
                hints.get("query"),
                hints["return"],
                takes_files,
            )
            self.operations.append(operation)
            serve = needs(permission, keeps_limits=keeps_limits)(_serving(operation))
            self.blueprint.add_url_rule(rule, None, serve, methods=[method], merge_slashes=False)
            return view

        return add


def _serving(operation: Operation) -> Callable[..., Response]:
    @wraps(operation.view)
    def serve(**arguments: Any) -> Response:
        if operation.method != "GET":
            given_key()  # A bad one is refused even where nothing is written.
        if operation.query is not None:
            arguments["query"] = _read_query(operation.query)
        else:
            _read_query(Input)  # Or `/cancel?undo=true` would pass, and undo nothing.
        if operation.body is not None:
            arguments["body"] = _read_body(operation.body)
        answer = operation.view(**arguments)
        if isinstance(answer, Response):
            return answer
        if answer is None:
            return Response(status=204, mimetype=JSON)
        return Response(encode(answer), operation.status, mimetype=JSON)

    return serve


def _read_body(shape: Any) -> Any:
    content = request.get_data()
    if content and not request.is_json:
        abort(415, f"Send the body as {JSON}.")
    try:
        return decoder_of(shape)(content or b"{}")
    except msgspec.ValidationError as error:
        cause, path = _located(error)
        refuse_field(path, cause)
    except (msgspec.DecodeError, UnicodeError) as error:
        abort(400, f"The body is not JSON in UTF-8: {error}")
    except RecursionError:
        abort(problem(422, f"A value may be nested at most {MAX_DEPTH} levels deep."))
    except ArithmeticError:
        abort(problem(422, f"A number may have at most {MAX_DIGITS} digits."))


def _read_query(shape: Any) -> Any:
    lists = {
        field.name for field in msgspec.structs.fields(shape) if get_origin(field.type) is list
    }
    # A single value that is given twice stays a list, and is refused.
    given = {
        name: texts if name in lists or len(texts) > 1 else texts[0]
        for name, texts in request.args.lists()
    }
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        cause, path = _located(error)
        name = path[0] if path else ""
        abort(problem(422, f"{name}: {cause}", errors=[{"parameter": name, "detail": cause}]))


def _located(error: msgspec.ValidationError) -> tuple[str, list[str]]:
    parts = _WHERE.fullmatch(str(error))
    assert parts is not None
    path = re.findall(r"\w+", parts[2] or "")
    if field := _FIELD.fullmatch(parts[1]):
        path.append(field[1][:255])
    return parts[1][:500], path


def refuse_field(path: Sequence[str], cause: str) -> NoReturn:
    pointer = "#" + "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in path)
    detail = f"{'.'.join(path) or 'The body'}: {cause}"
    abort(problem(422, detail, errors=[{"pointer": pointer, "detail": cause}]))
