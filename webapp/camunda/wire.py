"""Bodies, errors and ids in Camunda's form."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, TypeVar

import msgspec
from flask import Response, request

from amends.client.values import decode, encode
from amends.engine.errors import Invalid, NotFound
from amends.engine.views.rows import Model
from amends.engine.views.terms import Proposed, step_id
from amends.webapp.errors import PROBLEM

BASE = "/engine-rest"
T = TypeVar("T")

Milliseconds = Annotated[int, msgspec.Meta(ge=0, le=366 * 24 * 3600 * 1000)]
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]

_ERROR_TYPES = {
    400: "InvalidRequestException",
    401: "AuthenticationException",
    403: "AuthorizationException",
}


NO_REASON = "Sent through /engine-rest, which takes no reason."


class Body(msgspec.Struct, rename="camel"):
    """Fields that it does not name are ignored."""


def sent_json() -> Any:
    try:
        return decode(request.get_data() or b"{}")
    except (msgspec.DecodeError, ValueError, ArithmeticError, RecursionError) as error:
        raise Invalid(f"The body is not JSON: {error}") from None


def body(kind: type[T]) -> T:
    try:
        # Not strict: like Camunda, it takes "5" for 5.
        return msgspec.convert(sent_json(), kind, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(str(error)) from None


def is_unused(value: Any) -> bool:
    """Clients fill the fields that they do not use with these."""
    return value is None or value is False or value in ([], {})


def refuse(**unsupported: Any) -> None:
    for name, value in unsupported.items():
        if not is_unused(value):
            raise Invalid(f"'{name}' is not supported.")


def flag(name: str, *, default: bool) -> bool:
    return request.args.get(name, str(default)).lower() == "true"


def duration(milliseconds: int | None) -> timedelta:
    return timedelta(milliseconds=milliseconds or 0)


def reply(content: Any, status: int = 200) -> Response:
    # The JavaScript client parses no other type, not even this one with a charset.
    return Response(encode(content), status, content_type="application/json")


def done(outcome: Proposed | None = None) -> Response:
    if outcome is not None:
        return reply(outcome, 202)
    response = Response(status=204)
    del response.headers["Content-Type"]
    return response


def error(kind: str, message: str, **more: Any) -> Mapping[str, Any]:
    return {"type": kind, "message": message, "code": None, **more}


def reword_problem(response: Response) -> Response:
    """Every error under this API, the gate's and the router's too, leaves in Camunda's form."""
    if response.mimetype == PROBLEM and request.path.startswith(f"{BASE}/"):
        if response.status_code in (409, 422):
            response.status_code = 400
        kind = _ERROR_TYPES.get(response.status_code, "RestException")
        response.set_data(encode(error(kind, decode(response.get_data())["detail"])))
        response.content_type = "application/json"
    return response


def definition_id(key: str, number: int, version_id: int) -> str:
    return f"{key}:{number}:{version_id}"


def of_definition(model: Model) -> dict[str, Any]:
    return {
        "processDefinitionId": definition_id(model.key, model.number, model.version_id),
        "processDefinitionKey": model.key,
        "tenantId": None,
    }


def version_id_in(definition: str) -> int:
    """0, which no version has, if the text is not one of our ids."""
    last = definition.rpartition(":")[2]
    return int(last) if last.isdecimal() and len(last) < 10 else 0


def split_id(what: str, text: str) -> tuple[str, int]:
    """A case's id, and the number of one of its steps or incidents."""
    case_id, _, number = text.partition(".")
    if not (number.isdecimal() and len(number) < 19):
        raise NotFound(f"There is no {what} {text!r:.80}.")
    return case_id, int(number)


def activity_instance_id(element: str, case_id: str, step: int) -> str:
    return f"{element}:{step_id(case_id, step)}"


def of_step(model: Model, element: str, case_id: str, step: int) -> dict[str, Any]:
    return {
        **of_definition(model),
        "processInstanceId": case_id,
        "executionId": step_id(case_id, step),
        "activityId": element,
        "activityInstanceId": activity_instance_id(element, case_id, step),
    }
