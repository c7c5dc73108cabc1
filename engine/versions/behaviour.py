"""What a version does, as text that can be compared. It is read off the specs that the engine runs.

Every attribute counts unless it is ignored by name, so a new one needs no change here.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cached_property, partial

from amends.client.values import encode
from amends.engine.forms.fields import Form
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import DecisionTask
from amends.engine.runtime.specs.element import Element, Flow
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import CallActivity

Behaviour = dict[str, str]

# The attributes of a process or an element that are not compared.
_IGNORED = {
    *("version_id", "number"),  # They differ between any two versions.
    *("name", "bpmn_name", "label", "description", "documentation"),  # Words, which do not run.
    *("elements", "spec", "process", "flows", "outgoing"),  # `of` describes these by their ids.
    # These follow from other attributes.
    *("incoming", "inputs", "outputs", "listeners", "catchers"),
    *("manual", "state_at_rest", "cancel_activity"),
    *("awaited_messages", "remembered_tasks", "files"),
}


def of(process: Process) -> dict[str, Behaviour]:
    """By the id of the process, and of each of its elements and flows. Names are left out."""
    found: dict[str, Behaviour] = {process.key: dict(_attributes(process, ()))}
    for element in process.elements.values():
        role = _role(process, element)
        own = found.setdefault(element.bpmn_id, {})
        own[" ".join([*role, "type"])] = type(element).__name__
        own.update(_attributes(element, role))
        if element.is_scope_root:
            own.update(_described(element.scope.initial_variables, ("data",)))
        if isinstance(element, CallActivity) and element.is_bound_to_deployment:
            own["called version"] = str(process.deployed_with.get(element.called.source, ""))
        if isinstance(element, DecisionTask) and element.binding == "deployment":
            numbers = process.decisions_deployed_with
            own["called version"] = str(numbers.get(element.called.source) or "")
        for flow in element.outgoing:
            found[flow.id] = dict(_attributes(flow, ()))
    return found


def _role(process: Process, element: Element) -> tuple[str, ...]:
    """What keeps apart the settings of several specs that run one element of the model.

    A looped activity is the spec `id`, which is the loop, and `id#body`, which does the work. The
    body gets no prefix, so that its settings are named as they are without a loop.
    """
    if f"{element.name}#body" in process.elements:
        return ("loop",)
    _, is_part, last = element.name.rpartition("#")
    return (last,) if is_part and last != "body" else ()


def _attributes(holder: object, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if is_dataclass(holder):
        names = {each.name for each in fields(holder)}
    else:
        # A value that is set to its class's default must read like one that is not set.
        kinds = [each for each in type(holder).__mro__ if each.__module__.startswith("amends.")]
        names = {*getattr(holder, "__dict__", ()), *(name for each in kinds for name in vars(each))}
    is_model = isinstance(holder, Process | Element)
    for name in sorted(names - _IGNORED if is_model else names):
        declared = getattr(type(holder), name, None)
        is_method = callable(declared) or isinstance(declared, property | cached_property)
        if not (name.startswith("_") or is_method):
            yield from _described(getattr(holder, name, None), (*path, name.replace("_", " ")))


def _described(value: object, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    name = " ".join(path)
    if value is None or value is False or type(value).__module__.startswith("SpiffWorkflow."):
        return
    if isinstance(value, Element | ScopeSpec):
        yield name, value.name
    elif isinstance(value, Flow):
        yield name, value.id
    elif isinstance(value, Form):
        yield from _form(value, path)
    elif hasattr(value, "evaluate") and isinstance(source := getattr(value, "source", None), str):
        yield name, source
        yield f"{name} language", type(value).__name__ + str(getattr(value, "language", ""))
    elif isinstance(value, Mapping):
        for key, each in value.items():
            yield from _described(each, (*path, str(key)))
    elif isinstance(value, list | tuple | set | frozenset):
        for place, each in enumerate(
            sorted(value) if isinstance(value, set | frozenset) else value
        ):
            yield from _described(each, (*path, str(place + 1)))
    elif isinstance(value, partial):
        yield from _described((value.func, value.args, value.keywords), path)
    elif type(value).__module__.startswith("amends.") and not isinstance(value, str | int):
        yield f"{name} kind", type(value).__name__
        yield from _attributes(value, path)
    else:
        yield name, "yes" if value is True else getattr(value, "__qualname__", None) or str(value)


def _form(form: Form, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    yield " ".join([*path, "order"]), ", ".join(field.id for field in form.fields)
    yield from _described(form.business_key, (*path, "business key"))
    for field in form.fields:
        yield from _attributes(field, (*path, "field", field.id))
    if form.file is not None:
        yield " ".join([*path, "file"]), hashlib.sha256(encode(form.file.schema)).hexdigest()[:12]
