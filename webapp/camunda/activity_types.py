"""Camunda's names for the kinds of element."""

from amends.engine.views.rows import Part

_EVENTS: dict[str, dict[str | None, str]] = {
    "startEvent": {
        "timer": "startTimerEvent",
        "compensate": "compensationStartEvent",
        **{
            kind: f"{kind}StartEvent"
            for kind in ("message", "signal", "escalation", "error", "conditional")
        },
    },
    "intermediateCatchEvent": {
        "message": "intermediateMessageCatch",
        "timer": "intermediateTimer",
        "link": "intermediateLinkCatch",
        "signal": "intermediateSignalCatch",
        "conditional": "intermediateConditional",
    },
    "intermediateThrowEvent": {
        None: "intermediateNoneThrowEvent",
        "signal": "intermediateSignalThrow",
        "compensate": "intermediateCompensationThrowEvent",
        "message": "intermediateMessageThrowEvent",
        "escalation": "intermediateEscalationThrowEvent",
    },
    "endEvent": {
        None: "noneEndEvent",
        "compensate": "compensationEndEvent",
        **{
            kind: f"{kind}EndEvent"
            for kind in ("error", "cancel", "terminate", "message", "signal", "escalation")
        },
    },
    "boundaryEvent": {
        "compensate": "compensationBoundaryCatch",
        "cancel": "cancelBoundaryCatch",
        **{
            kind: f"boundary{kind.title()}"
            for kind in ("timer", "message", "signal", "error", "escalation", "conditional")
        },
    },
}


def activity_type(element: Part) -> str:
    return _EVENTS.get(element.tag, {}).get(element.definition, element.tag)
