"""Element templates for Camunda Modeler: forms that fill in the `amends.*` properties."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from amends.engine.bpmn.properties import PREFIX

Json = dict[str, Any]

_SCHEMA = "https://unpkg.com/@camunda/element-templates-json-schema/resources/schema.json"
_SCHEMA_8 = _SCHEMA.replace("@camunda/", "@camunda/zeebe-")
_JOBS = ["bpmn:ServiceTask", "bpmn:SendTask", "bpmn:BusinessRuleTask"]
_GROUPS = {"work": "Work", "failure": "Failure", "undo": "Undo", "time": "Time", "case": "Cases"}


def element_templates(services: Collection[str], calendars: Collection[str]) -> str:
    """The configured services and calendars become lists to choose from."""
    time = [
        _text("timezone", "Time zone", "time", "Such as Europe/Berlin."),
        _named("calendar", "Working calendar", "time", calendars),
        _text("warnAt", "At risk from", "time", "80% by default, or a duration such as P2D."),
    ]
    order = _choice(
        "compensation",
        "Order of undo",
        "undo",
        {"reverse": "One at a time, latest first", "parallel": "All together"},
    )
    templates = [
        _template("job", "Job for a worker", _JOBS, [*_worker(), *_failure(), *_undo()]),
        _template("http", "HTTP step", _JOBS, [*_http(services), *_failure(), *_undo()]),
        _template("task", "Task for a person", ["bpmn:UserTask"], [*_task(), *time, *_undo()]),
        _template("subprocess", "Subprocess", ["bpmn:SubProcess"], [order, *time]),
        _template("process", "Process", ["bpmn:Process"], [*_process(), order, *time]),
    ]
    templates += [_for_camunda_8(each) for each in templates]
    return json.dumps(templates, indent=2, ensure_ascii=False) + "\n"


def _for_camunda_8(template: Json) -> Json:
    """The modeler offers each diagram the templates that have its version's schema."""
    fields = []
    for each in template["properties"]:
        name = each["binding"]["name"]
        if name == "camunda:topic":
            fields.append(each | {"binding": {"type": "zeebe:taskDefinition", "property": "type"}})
        elif name.startswith(PREFIX):
            fields.append(each | {"binding": {"type": "zeebe:property", "name": name}})
    return template | {"$schema": _SCHEMA_8, "id": f"{template['id']}.c8", "properties": fields}


def _worker() -> list[Json]:
    kind = {"type": "Hidden", "value": "external", "binding": _attribute("type")}
    topic = _field(_attribute("topic"), "Topic", "work", "What workers ask for.")
    return [kind, _required(topic)]


def _http(services: Collection[str]) -> list[Json]:
    pattern = {
        "value": "^(GET|POST|PUT|PATCH|DELETE) /.*$",
        "message": "Write a method and a path, such as POST /payouts.",
    }
    request = _text("request", "Request", "work", "Such as POST /claims/${claimId}/payout.")
    return [
        _required(_named("service", "Service", "work", services)),
        request | {"constraints": {"notEmpty": True, "pattern": pattern}},
        _text("errorOn", "Business errors", "work", "By status: 409=FULL,422=REFUSED."),
    ]


def _failure() -> list[Json]:
    repeat = {"never": "Never: ask a person", "safe": "Safe: running twice does no harm"}
    return [
        _required(_choice("repeat", "Repeat when the outcome is unknown", "failure", repeat)),
        _text("retry", "Waits between attempts", "failure", "Such as PT1M,PT5M or R3/PT5M."),
        _text("timeout", "Longest attempt", "failure", "Such as PT10M."),
        _text("exhaustedError", "Error when attempts run out", "failure", "Else an incident."),
    ]


def _undo() -> list[Json]:
    irreversible = {"true": "Yes: it cannot be undone", "false": "No"}
    return [
        _choice("irreversible", "Point of no return", "undo", irreversible),
        _text("undoPriority", "Undo priority", "undo", "A whole number. Higher is undone first."),
    ]


def _task() -> list[Json]:
    return [_text("notSameAs", "Not by who did", "work", "Ids of other tasks, with commas.")]


def _process() -> list[Json]:
    unique = {"running": "Among running cases", "ever": "Ever", "no": "Not unique"}
    return [
        _choice("uniqueKey", "A business key is unique", "case", unique),
        _choice("fourEyes", "Changes need a second lead", "case", {"on": "Yes", "off": "No"}),
        _text("search", "Variables to search by", "case", "Their names, with commas."),
    ]


def _template(key: str, name: str, types: list[str], properties: list[Json]) -> Json:
    used = {each.get("group") for each in properties}
    return {
        "$schema": _SCHEMA,
        "id": f"amends.{key}",
        "name": f"Amends: {name}",
        "version": 1,
        "appliesTo": types,
        "entriesVisible": True,  # Mappings, forms and assignees stay in the modeler's own panel.
        "groups": [{"id": id_, "label": label} for id_, label in _GROUPS.items() if id_ in used],
        "properties": properties,
    }


def _attribute(name: str) -> Json:
    return {"type": "property", "name": f"camunda:{name}"}


def _field(binding: Json, label: str, group: str, description: str = "") -> Json:
    described = {"description": description} if description else {}
    return {"label": label, "type": "String", "group": group, "binding": binding} | described


def _text(name: str, label: str, group: str, description: str = "") -> Json:
    return _field({"type": "camunda:property", "name": PREFIX + name}, label, group, description)


def _choice(name: str, label: str, group: str, choices: Mapping[str, str]) -> Json:
    listed = [{"name": text, "value": value} for value, text in {"": "Not set", **choices}.items()]
    return _text(name, label, group) | {"type": "Dropdown", "value": "", "choices": listed}


def _named(name: str, label: str, group: str, configured: Collection[str]) -> Json:
    if not configured:
        return _text(name, label, group, "Its name in the server's settings.")
    return _choice(name, label, group, {each: each for each in configured})


def _required(field: Json) -> Json:
    required = field | {"constraints": {"notEmpty": True}}
    if choices := field.get("choices", [])[1:]:
        required |= {"choices": choices, "value": choices[0]["value"]}
    return required
