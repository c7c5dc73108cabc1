"""Makes a typed function a route. Its annotations check the input and describe the API.

Besides the arguments in its path, a function may take `body` and `query`, each a struct.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from types import NoneType, UnionType
from typing import Any, NoReturn, Union, get_args, get_origin, get_type_hints

import msgspec
from flask import Blueprint, Response, abort, g, request

from amends.client.values import MAX_DEPTH as MAX_DEPTH
from amends.client.values import MAX_DIGITS as MAX_DIGITS
from amends.client.values import encode
from amends.engine.access.principals import Requirement
from amends.engine.door import decoder_of, requirement_of
from amends.engine.views.terms import Proposed
from amends.webapp.api.idempotency import request_key
from amends.webapp.api.shapes import Input
from amends.webapp.context import door
from amends.webapp.errors import pointer_to, problem
from amends.webapp.routes import opens

PREFIX = "/api/v1"
JSON = "application/json"

_WHERE = re.compile(r"(.*?)(?: - at (?:`key` in )?`\$([^`]*)`)?", re.DOTALL)
_FIELD = re.compile(r"Object (?:missing required|contains unknown) field `(.*)`", re.DOTALL)


@dataclass(frozen=True)
class Route:
    method: str
    rule: str
    view: Callable[..., Any]
    requirement: Requirement
    status: int
    body: Any
    query: Any
    answer: Any
    """None is no content, and a `Response` is a file."""
    may_wait: bool
    """It answers 202 where the change waits for a second lead."""
    takes_files: bool


class Routes:
    """The routes of one subject. Each names the operation or view that it opens."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.blueprint = Blueprint(f"api_{subject}", __name__, url_prefix=PREFIX)
        self.routes: list[Route] = []
        self.get, self.post = partial(self.route, "GET"), partial(self.route, "POST")

    def route(
        self,
        method: str,
        rule: str,
        operation: Callable[..., Any],
        *,
        status: int = 200,
        takes_files: bool = False,
    ) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        def add(view: Callable[..., Any]) -> Callable[..., Any]:
            hints = get_type_hints(view, include_extras=True)
            # The first of a union is the usual answer.
            options = (
                get_args(hints["return"])
                if get_origin(hints["return"]) in (Union, UnionType)
                else [hints["return"]]
            )
            answer = next(each for each in options if each is not Proposed)
            route = Route(
                method,
                rule,
                view,
                requirement_of(operation),
                204 if answer is NoneType else status,
                hints.get("body"),
                hints.get("query"),
                None if answer is NoneType else answer,
                Proposed in options,
                takes_files,
            )
            self.routes.append(route)
            serve = opens(operation)(_serving(route))
            self.blueprint.add_url_rule(rule, None, serve, methods=[method], merge_slashes=False)
            return view

        return add


def _serving(route: Route) -> Callable[..., Response]:
    @wraps(route.view)
    def serve(**arguments: Any) -> Response:
        if route.method != "GET":
            g.idempotency_key = request_key(door().by)
        if route.query is not None:
            arguments["query"] = _read_query(route.query)
        else:
            _read_query(Input)  # Or `/cancel?undo=true` would pass, and undo nothing.
        if route.body is not None:
            arguments["body"] = _read_body(route.body)
        answer = route.view(**arguments)
        if isinstance(answer, Response):
            return answer
        if answer is None:
            return Response(status=204, mimetype=JSON)
        return Response(
            encode(answer), 202 if isinstance(answer, Proposed) else route.status, mimetype=JSON
        )

    return serve


def _read_body(shape: Any) -> Any:
    content = request.get_data()
    if content and not request.is_json:
        abort(415, f"Send the body as {JSON}.")
    return checked_body(shape, content)


def checked_body(shape: Any, content: bytes) -> Any:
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
    # A single value that is given twice stays a list, and is refused.
    given = {name: texts if texts[1:] else texts[0] for name, texts in request.args.lists()}
    return checked_query(shape, given)


def checked_query(shape: Any, given: Mapping[str, Any]) -> Any:
    lists = {
        field.name for field in msgspec.structs.fields(shape) if get_origin(field.type) is list
    }
    given = {
        name: [value] if name in lists and isinstance(value, str) else value
        for name, value in given.items()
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
    detail = f"{'.'.join(path) or 'The body'}: {cause}"
    abort(problem(422, detail, errors=[{"pointer": pointer_to(path), "detail": cause}]))
