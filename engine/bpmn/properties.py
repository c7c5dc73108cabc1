"""The `amends.*` properties of an element, with the defaults of the scopes around it."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from amends.engine.bpmn.dialects import CAMUNDA, SPIFF, ZEEBE
from amends.engine.bpmn.http import parse_errors, parse_request, parse_service
from amends.engine.bpmn.nodes import Node
from amends.engine.runtime.specs.triggers import Timing
from amends.engine.timing import Place, parse_duration, parse_retry, parse_warning

PREFIX = "amends."
NONE_CONFIGURED = "None is configured. Add it to the settings file."
_SCOPES = ("process", "subProcess", "transaction", "adHocSubProcess")


def nearest(word: str, valid: Collection[str]) -> str:
    close = difflib.get_close_matches(word, valid, n=1, cutoff=0.5)
    return f"Did you mean '{close[0]}'?" if close else f"Valid are: {', '.join(valid)}."


def _one_of(*choices: str) -> Callable[[str], str]:
    def choose(value: str) -> str:
        if value not in choices:
            raise ValueError(f"'{value}' is not a valid value. {nearest(value.lower(), choices)}")
        return value

    return choose


def _whole_number(value: str) -> int:
    if not (value.removeprefix("-").isdecimal() and len(value) < 10):
        raise ValueError(f"'{value}' is not a whole number of up to nine digits.")
    return int(value)


def _names(value: str) -> tuple[str, ...]:
    return tuple(value.replace(",", " ").split())


def _length(value: str) -> timedelta:
    start = datetime(2001, 1, 1, tzinfo=UTC)
    length = parse_duration(value).after(start, Place()) - start
    if length <= timedelta(0):
        raise ValueError(f"'{value}' is not longer than zero.")
    return length


@dataclass(frozen=True)
class _Property:
    parse: Callable[[str], Any]
    on: str
    """The role of the elements that it acts on."""


_PROPERTIES = {
    "repeat": _Property(_one_of("safe", "never"), "job"),
    "retry": _Property(parse_retry, "job"),
    "timeout": _Property(_length, "job"),
    "exhaustedError": _Property(str, "job"),
    "service": _Property(parse_service, "job"),
    "request": _Property(parse_request, "job"),
    "errorOn": _Property(parse_errors, "job"),
    "compensation": _Property(_one_of("reverse", "parallel"), "throw"),
    "undoPriority": _Property(_whole_number, "activity"),
    "irreversible": _Property(_one_of("true", "false"), "activity"),
    "warnAt": _Property(parse_warning, "deadline"),
    "timezone": _Property(lambda zone: Place(zone).zone, "deadline"),
    "calendar": _Property(str, "deadline"),
    "notSameAs": _Property(_names, "task"),
    "uniqueKey": _Property(_one_of("running", "ever", "no"), "process"),
    "fourEyes": _Property(_one_of("on", "off"), "process"),
    "search": _Property(_names, "process"),
}
_DEFAULT_WARNING = parse_warning("80%")


class Properties:
    def __init__(
        self, node: Node, inherited: Mapping[str, Any], calendars: Collection[str] | None
    ) -> None:
        self._node = node
        self._calendars = calendars
        self._own: dict[str, Any] = {}
        # A template writes all of its properties, also those that were left empty.
        self._is_templated = any(node.option("modelerTemplate", each) for each in (CAMUNDA, ZEEBE))
        self._asked: set[str] = set()
        self.stated: dict[str, str] = {}
        """All of the element's own, whatever their names."""
        for holder in (
            each for d in (CAMUNDA, ZEEBE, SPIFF) for each in node.extensions("properties", d)
        ):
            for each in holder.children("property"):
                self.add(each, each.get("name") or "", each.get("value") or "")
        self._inherited = inherited

    def add(self, node: Node, name: str, value: str) -> None:
        self.stated[name] = value
        if not name.lower().startswith(PREFIX):
            return
        short = name.removeprefix(PREFIX)
        if short not in _PROPERTIES:
            valid = [PREFIX + each for each in _PROPERTIES]
            node.refuse(f"There is no property '{name}'.", nearest(name, valid))
        elif not value:
            if not self._is_templated:
                node.refuse(f"The property {name} has no value.", "Enter one, or remove it.")
            del self.stated[name]
        elif short == "calendar" and self._calendars is not None and value not in self._calendars:
            known = nearest(value, self._calendars) if self._calendars else NONE_CONFIGURED
            node.refuse(f"There is no calendar '{value}'.", known)
        elif short in self._own:
            node.refuse(f"The property {name} is set twice.", "Remove one of them.")
        elif (parsed := node.parse(_PROPERTIES[short].parse, value, name)) is not None:
            self._own[short] = parsed

    def has_own(self, name: str) -> bool:
        return name in self._own

    def get(self, name: str, default: Any = None) -> Any:
        self._asked.add(name)
        return self._own.get(name, self._inherited.get(name, default))

    def inside(self, node: Node) -> Properties:
        passed = {**self._inherited, **self._own}
        passed.pop("repeat", None)
        return Properties(node, passed, self._calendars)

    def timing(self) -> Timing:
        return Timing(
            self.get("timezone"), self.get("calendar"), self.get("warnAt", _DEFAULT_WARNING)
        )

    def refuse_misplaced(self) -> None:
        """Refuse the properties that nothing read, as their author expects an effect they lack."""
        for name in sorted(self._own.keys() - self._asked):
            is_default = name != "repeat" and _PROPERTIES[name].on != "process"
            if not (is_default and self._node.kind in _SCOPES):
                self._node.refuse(
                    f"{PREFIX}{name} has no effect here.",
                    f"It belongs on {_PLACES[_PROPERTIES[name].on]}.",
                )


_PLACES = {
    "job": "each service, send or business rule task",
    "throw": "a compensation throw, or a process or subprocess",
    "activity": "an activity",
    "deadline": "a timer or user task, or a process or subprocess",
    "task": "a user task",
    "process": "the process",
}
