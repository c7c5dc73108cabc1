"""Messages and signals."""

from typing import Any

from flask import Blueprint, Response

from amends.engine.commands import DeliverEvent, Receipt, SendMessage, SendSignal
from amends.engine.errors import Conflict, NotFound
from amends.engine.runtime.names import checked_name
from amends.models.cases import case_lists, messages
from amends.webapp.camunda import instances, wire
from amends.webapp.camunda.variables import TypedVariables, read_all, write_all
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.visibility import visible_case

blueprint = Blueprint("events", __name__)


class _Message(wire.Body):
    message_name: str
    business_key: str | None = None
    process_instance_id: str | None = None
    process_variables: TypedVariables = None
    result_enabled: bool | None = None
    variables_in_result_enabled: bool | None = None
    all: Any = None
    tenant_id: Any = None
    correlation_keys: Any = None
    local_correlation_keys: Any = None
    process_variables_local: Any = None
    process_variables_to_triggered_scope: Any = None


@blueprint.post("/message")
@needs(Permission.SEND_DATA, keeps_limits=True)
def correlate() -> Response:
    sent = wire.body(_Message)
    wire.refuse(
        all=sent.all,
        tenantId=sent.tenant_id,
        correlationKeys=sent.correlation_keys,
        localCorrelationKeys=sent.local_correlation_keys,
        processVariablesLocal=sent.process_variables_local,
        processVariablesToTriggeredScope=sent.process_variables_to_triggered_scope,
    )
    name, key, values = sent.message_name, sent.business_key, read_all(sent.process_variables)
    try:
        if sent.process_instance_id is None:
            receipt = wire.execute(SendMessage(name, key, values, user().name, keep=False))
        else:
            receipt = _deliver(checked_name("An id", sent.process_instance_id), name, key, values)
    except NotFound as error:
        raise Conflict(f"Cannot correlate the message. {error}") from None
    if not sent.result_enabled:
        return wire.done()
    assert receipt.case_id is not None
    result = _result(receipt.case_id, is_new=receipt.outcome == "started")
    if sent.variables_in_result_enabled:
        result["variables"] = write_all(engine().variables(receipt.case_id), deserialized=False)
    return wire.reply([result])


def _deliver(case_id: str, name: str, key: str | None, values: dict[str, Any]) -> Receipt:
    with engine().reading() as reader:
        case = visible_case(reader, user(), case_id)
        takers = [
            row
            for row in messages.awaited_by(reader.connection, case_id)
            if (row.kind, row.name) == ("message", name) and key in (None, case.business_key)
        ]
    if len(takers) != 1:
        raise NotFound(f"{len(takers)} steps of this case wait for {name!r:.80}, and one must.")
    wire.execute(DeliverEvent(case_id, takers[0].step, values, user().name))
    return Receipt("delivered", case_id)


def _result(case_id: str, *, is_new: bool) -> dict[str, Any]:
    with engine().reading() as reader:
        case = case_lists.head(reader.connection, case_id)
        assert case is not None
        instance = instances.present(reader, case)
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
@needs(Permission.SIGNAL, keeps_limits=True)
def signal() -> Response:
    sent = wire.body(_Signal)
    wire.refuse(executionId=sent.execution_id, tenantId=sent.tenant_id)
    wire.execute(SendSignal(sent.name, read_all(sent.variables), user().name))
    return wire.done()
