"""Carries an error, escalation or cancel outwards to the nearest event that catches it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from SpiffWorkflow.bpmn import BpmnEvent

from amends.engine.runtime.effects import Happened
from amends.engine.runtime.specs.triggers import CodedTrigger, ErrorTrigger, EscalationTrigger
from amends.engine.runtime.values import Values, admit
from amends.engine.runtime.work import Delivery, Fault, IncidentKind, Stage

if TYPE_CHECKING:
    from amends.engine.runtime.specs.listeners import Listener
    from amends.engine.runtime.token import Token


def throw_error(token: Token, error: Delivery, *, is_modelled: bool = False) -> None:
    """`is_modelled` is True for an error end event, and False for a step that has failed."""
    code, message = error.error_code, error.error_message
    variables = error.variables.unpack()
    if not is_modelled:
        token.case.note(
            Happened.STEP_FAILED,
            token,
            by=error.by,
            variables=variables,
            code=code,
            message=message or None,
        )
    caught = _find_catcher(token, ErrorTrigger(code))
    if caught is None:
        raise Fault(
            f"Nothing in the model catches the error {code}" + (f": {message}" if message else "."),
            IncidentKind.UNCAUGHT_ERROR,
        )
    _pass_out(token, caught[0])
    if is_modelled:
        token.task_spec.finish(token)
        variables = _payload_for(caught[1], variables)
    token.failed = True
    _fire(*caught, code, message, variables)


def throw_escalation(token: Token, code: str | None, variables: Values) -> None:
    caught = _find_catcher(token, EscalationTrigger(code))
    if caught is not None:
        _pass_out(token, caught[0])
    token.task_spec.finish(token)
    if caught is not None:
        _fire(*caught, code, "", _payload_for(caught[1], variables))


def _payload_for(catcher: Listener, payload: Values) -> Values:
    """What a model throws along is only for an event that has a variable for it."""
    return payload if catcher.event.intake else {}


def throw_cancel(token: Token) -> None:
    transaction = token.holder.holder
    for host in (
        transaction,
        transaction.holder,
    ):  # A multi-instance transaction leaves as a whole.
        for catcher in host.task_spec.catchers:
            if catcher.trigger.kind == "cancel":
                token.task_spec.finish(token)
                catcher.fire(host, {}, None)
                return
    raise Fault(f"'{transaction.task_spec.label}' has no cancel boundary event to leave by.")


def _find_catcher(token: Token, thrown: CodedTrigger) -> tuple[Token, Listener] | None:
    came_from, event = token, BpmnEvent(thrown)
    for host in _reachable(token):
        matching = [
            catcher
            for catcher in host.task_spec.catchers
            if catcher.trigger.catches(host, event)
            # An event subprocess does not catch what it throws itself.
            and catcher.subprocess is not came_from.task_spec
        ]
        if matching:
            return host, min(matching, key=lambda catcher: catcher.coded.code is None)
        came_from = host
    return None


def _reachable(token: Token) -> Iterator[Token]:
    for host in token.upwards():
        if host.task_spec.stops_errors:
            return
        if host.stage <= Stage.WAIT:
            yield host


def _pass_out(token: Token, catching: Token) -> None:
    """Map the outputs of each called process that the error or escalation passes through."""
    for host in token.upwards():
        is_around = host.id in token.case.subprocesses and host is not token
        if is_around and host.task_spec.passes_out_on_throw:
            host.task_spec.pass_out(host)
        if host is catching:
            return


def _fire(host: Token, catcher: Listener, code: str | None, message: str, values: Values) -> None:
    named = {name: admit(name, value) for name, value in catcher.coded.variables(code, message)}
    catcher.fire(host, values | named, None)
