"""Calls a route of /api/v1 as a function, with no HTTP, no token and no app. The library does."""

from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import unquote

import msgspec
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as NoConnection
from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map, MapAdapter, Rule

from amends.client.errors import ApiError, Unreachable
from amends.client.shapes import Problem
from amends.client.twins import Request
from amends.client.values import encode
from amends.engine.door import Door
from amends.engine.errors import Overloaded, Rejected, Unavailable
from amends.engine.views.rows import BadCursor
from amends.engine.views.terms import BrokenCase, File, UnknownFormat
from amends.webapp import context, errors
from amends.webapp.api import SUBJECTS
from amends.webapp.api.routing import Route, checked_body, checked_query
from amends.webapp.rendering import CONVERTERS


def call(door: Door, request: Request[Any]) -> bytes:
    """Gives the answer as JSON. It fails as a call over HTTP would."""
    try:
        return _call(door, request)
    except Rejected as error:
        raise ApiError(errors.status_of(error), str(error), errors.kind_of(error)) from error
    except HTTPException as error:
        if error.response is None:
            raise ApiError(error.code or 500, f"There is nothing at {request.path:.200}.") from None
        problem = msgspec.json.decode(error.get_response().get_data(), type=Problem)
        raise problem.error() from None
    except BadCursor:
        raise ApiError(422, "after: This is not a cursor of this list.") from None
    except (BrokenCase, UnknownFormat) as error:
        raise ApiError(500, str(error)) from error
    except (Unavailable, OperationalError, NoConnection) as error:
        cause, was_taken = getattr(error, "orig", error), not isinstance(error, Overloaded)
        raise Unreachable(str(cause), may_have_arrived=was_taken) from error


def _call(door: Door, request: Request[Any]) -> bytes:
    routes, addresses = _routes()
    number, found = addresses.match(unquote(request.path), request.method)
    route, arguments = routes[number], dict(found)
    if route.query is not None:
        arguments["query"] = checked_query(route.query, request.params)
    if route.body is not None:
        arguments["body"] = checked_body(route.body, encode(request.body or {}))
    with context.calling_directly(door, [File(*each) for each in request.files]):
        return encode(route.view(**arguments))


@cache
def _routes() -> tuple[Sequence[Route], MapAdapter]:
    routes = [route for subject in SUBJECTS for route in subject.routes.routes]
    rules = [Rule(each.rule, endpoint=n, methods=[each.method]) for n, each in enumerate(routes)]
    return routes, Map(rules, converters=CONVERTERS, merge_slashes=False).bind("")
