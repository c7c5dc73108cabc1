"""Messages and signals."""

from typing import Any

from flask import Blueprint, Response

from amends.engine.errors import Conflict, Invalid, NotFound
from amends.engine.operations import messages
from amends.engine.views import cases
from amends.webapp.camunda import instances, wire
from amends.webapp.camunda.variables import TypedVariables, read_all, sending, write_all
from amends.webapp.context import door
from amends.webapp.routes import opens

blueprint = Blueprint("events", __name__)


class _Message(wire.Body):
    message_name: str
    business_key: str | None = None
    process_instance_id: str | None = None
    process_variables: TypedVariables = None
    result_enabled: bool | None = None
    variables_in_result_enabled: bool | None = None
    all: bool | None = None
    tenant_id: Any = None
    correlation_keys: TypedVariables = None
    local_correlation_keys: Any = None
    process_variables_local: Any = None
    process_variables_to_triggered_scope: Any = None


@blueprint.post("/message")
@opens(messages.send)
def correlate() -> Response:
    sent = wire.body(_Message)
    wire.refuse(
        tenantId=sent.tenant_id,
        localCorrelationKeys=sent.local_correlation_keys,
        processVariablesLocal=sent.process_variables_local,
        processVariablesToTriggeredScope=sent.process_variables_to_triggered_scope,
    )
    name, key, values = sent.message_name, sent.business_key, read_all(sent.process_variables)
    having, by = read_all(sent.correlation_keys), sending(sent.process_variables)
    try:
        if sent.process_instance_id is not None:
            if having:
                raise Invalid("Give processInstanceId or correlationKeys, not both.")
            case_id = sent.process_instance_id.strip()
            receipts = [messages.send_to_case(by, case_id, name, key, values)]
        elif having or sent.all:
            to_all = bool(sent.all)
            receipts = messages.send_to_matching(by, name, key, values, having, to_all=to_all)
        else:
            receipts = [messages.send(by, name, key, values, keep=False)]
    except NotFound as error:
        raise Conflict(f"Cannot correlate the message. {error}") from None
    if not sent.result_enabled:
        return wire.done()
    results = []
    for receipt in receipts:
        assert receipt.case_id is not None
        results.append(_result(receipt.case_id, is_new=receipt.outcome == "started"))
        if sent.variables_in_result_enabled:
            held = cases.typed_variables(door(), receipt.case_id)
            results[-1]["variables"] = write_all(held, deserialized=False)
    return wire.reply(results)


def _result(case_id: str, *, is_new: bool) -> dict[str, Any]:
    instance = instances.present(cases.show(door(), case_id))
    execution = {
        "id": case_id,
        "processInstanceId": case_id,
        "ended": instance["ended"],
        "tenantId": None,
    }
    return {
        "resultType": "ProcessDefinition" if is_new else "Execution",
        "processInstance": instance if is_new else None,
        "execution": None if is_new else execution,
    }


class _Signal(wire.Body):
    name: str
    variables: TypedVariables = None
    execution_id: Any = None
    tenant_id: Any = None


@blueprint.post("/signal")
@opens(messages.signal)
def signal() -> Response:
    sent = wire.body(_Signal)
    wire.refuse(executionId=sent.execution_id, tenantId=sent.tenant_id)
    messages.signal(sending(sent.variables), sent.name, read_all(sent.variables))
    return wire.done()
