"""The format of a scenario file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from yaml import Node

from amends.engine.bpmn.properties import nearest
from amends.engine.commands import Action, Outcome
from amends.engine.errors import Invalid
from amends.engine.runtime.values import admit_all
from amends.engine.runtime.work import CaseState
from amends.engine.settings import Settings
from amends.engine.testing.kit import DEFAULT_START
from amends.engine.testing.yaml_values import (
    Malformed,
    Read,
    count,
    entries,
    flag,
    json_value,
    line_of,
    list_of,
    mapping_of,
    one_of,
    read_document,
    record,
    text,
    write_document,
)
from amends.engine.timing import TimeError, parse_duration

FILE_NAMES = ("scenario.yaml", "scenario.yml")


@dataclass(frozen=True)
class Step:
    line: int
    verb: str
    subject: Any
    options: dict[str, Any] = field(default_factory=dict)
    rejected: bool = False


@dataclass(frozen=True)
class Scenario:
    deploy: list[str]
    steps: list[Step]
    about: str = ""
    source: str = ""
    clock: datetime = DEFAULT_START
    properties: dict[str, str] = field(default_factory=dict)
    settings: Settings | None = None


def scenario_files(path: Path) -> Iterator[Path]:
    """The file itself, or those below a folder. Hidden folders, such as .venv, are left out."""
    if path.is_file():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in FILE_NAMES if name in names)


def read_scenario(content: bytes) -> Scenario:
    return read_document(content, lambda root: Scenario(**record(root, _TOP, ("deploy", "steps"))))


def write_scenario(scenario: Scenario) -> str:
    """As `read_scenario` reads it back. Defaults are left out."""
    plain = msgspec.to_builtins(Settings())
    settings = msgspec.to_builtins(scenario.settings) or {}
    top = {
        "about": scenario.about,
        "deploy": scenario.deploy,
        "clock": scenario.clock != DEFAULT_START and scenario.clock.isoformat(),
        "properties": scenario.properties,
        "settings": {name: value for name, value in settings.items() if value != plain[name]},
        "steps": [
            {step.verb: step.subject, **step.options}
            | ({"rejected": True} if step.rejected else {})
            for step in scenario.steps
        ],
    }
    return write_document({name: value for name, value in top.items() if value})


def _variables(node: Node) -> dict[str, Any]:
    variables = mapping_of(json_value)(node)
    try:
        admit_all(variables)
    except Invalid as error:
        raise Malformed(str(error), node) from None
    return variables


def _duration(node: Node) -> str:
    try:
        parse_duration(text(node))
    except TimeError as error:
        raise Malformed(str(error), node) from None
    return text(node)


def _moment(node: Node) -> datetime:
    try:
        if (moment := datetime.fromisoformat(text(node))).tzinfo:
            return moment
    except ValueError:
        pass
    wanted = "a time with its offset, such as 2030-01-07T09:00:00Z"
    raise Malformed(f"Expected {wanted}, found {text(node)!r:.80}.", node)


def _settings(node: Node) -> Settings:
    try:
        return msgspec.convert(json_value(node), Settings)
    except msgspec.ValidationError as error:
        raise Malformed(str(error), node) from None


def _expectations(node: Node) -> dict[str, Any]:
    if not (expected := record(node, _EXPECTATIONS)):
        raise Malformed("It expects nothing.", node)
    return expected


def _step(node: Node) -> Step:
    keys = entries(node)
    verbs = [key for key in keys if key in _VERBS]
    if len(verbs) > 1:
        raise Malformed(f"One step cannot both '{verbs[0]}' and '{verbs[1]}'.", node)
    if not verbs:
        word = next(iter(keys), "")
        raise Malformed(f"Unknown step {word!r:.80}. {nearest(word, _VERBS)}", node)
    verb = verbs[0]
    subject, allowed = _VERBS[verb]
    fields = {verb: subject} | {name: _OPTIONS[name] for name in allowed}
    if verb not in ("expect", "refused"):
        fields["rejected"] = flag
    given = record(node, fields, _REQUIRED.get(verb, ()))
    if "groups" in given and "as" not in given:
        raise Malformed("'groups' are those of the user that 'as' names, so it needs 'as'.", node)
    subject, rejected = given.pop(verb), given.pop("rejected", False)
    return Step(line_of(node), verb, subject, given, rejected)


def _steps(node: Node) -> list[Step]:
    if not (steps := list_of(_step)(node)):
        raise Malformed("There are none.", node)
    for step in steps:
        if step.verb == "refused" and (len(steps) > 1 or not step.subject):
            raise Malformed("'refused' must be true, and the only step.", line=step.line)
    return steps


def _files(node: Node) -> list[str]:
    if not (names := list_of(text)(node)):
        raise Malformed("It names no file.", node)
    return names


_EXPECTATIONS: dict[str, Read[Any]] = {
    "open": list_of(text),
    "available": list_of(text),
    "incidents": list_of(text),
    "sees": mapping_of(_variables),
    "completed": mapping_of(count),
    "ended": flag,
    "state": one_of(list(CaseState)),
    "variables": _variables,
    "cases": count,
}
_OPTIONS: dict[str, Read[Any]] = {
    "key": text,
    "id": text,
    "variables": _variables,
    "where": _variables,
    "as": text,
    "groups": list_of(text),
    "outcome": one_of(list(Outcome)),
    "code": text,
    "button": text,
    "action": one_of(list(Action)),
}
_VERBS: dict[str, tuple[Read[Any], tuple[str, ...]]] = {
    "start": (text, ("key", "id", "variables")),
    "complete": (text, ("variables", "as", "groups", "where")),
    "press": (text, ("button", "as", "groups")),
    "take": (text, ("where",)),
    "fail": (text, ("outcome", "where")),
    "error": (text, ("code", "variables", "where")),
    "resolve": (text, ("action", "variables", "code")),
    "message": (text, ("key", "id", "variables")),
    "signal": (text, ("key", "variables")),
    "declare_safe": (text, ()),
    "set": (_variables, ()),
    "cancel": (one_of(("undo", "stop")), ()),
    "advance": (_duration, ()),
    "outage": (_duration, ()),
    "deploy": (_files, ()),
    "refused": (flag, ()),
    "expect": (_expectations, ()),
}
_REQUIRED = {"press": ("button",), "error": ("code",), "resolve": ("action",)}
_TOP: dict[str, Read[Any]] = {
    "about": text,
    "source": text,
    "deploy": _files,
    "clock": _moment,
    "properties": mapping_of(text),
    "settings": _settings,
    "steps": _steps,
}
