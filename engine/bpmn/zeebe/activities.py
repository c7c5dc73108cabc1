"""Builds the specs of the activities that Camunda 8's extensions describe."""

from collections.abc import Callable

from amends.engine.bpmn import data
from amends.engine.bpmn.activities import read_job_properties, user_task
from amends.engine.bpmn.dialects import ZEEBE
from amends.engine.bpmn.form_files import read_form_files
from amends.engine.bpmn.forms import deployed_form
from amends.engine.bpmn.http import http_task
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import Properties
from amends.engine.bpmn.zeebe import texts
from amends.engine.bpmn.zeebe.workers import read_definition, read_priority
from amends.engine.findings import ModelRefused
from amends.engine.forms.fields import Form
from amends.engine.runtime.specs.decisions import AS_DECIDED, DecisionTask
from amends.engine.runtime.specs.element import Element, InlineTask
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.loops import CollectedOutput, ForEach
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import CallActivity, Passed
from amends.engine.runtime.specs.tasks import UserTask

_EMBEDDED = "camunda-forms:bpmn:"
_JOBS = ("serviceTask", "sendTask", "scriptTask", "businessRuleTask")
_BINDING = "bindingType", "versionTag"


def build(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element | None:
    """None for an element whose kind no such extension decides."""
    if not node.document.is_camunda_8:
        return None
    if node.kind == "userTask":
        return _user_task(scope, name, node, properties)
    sends = node.kind in ("endEvent", "intermediateThrowEvent") and node.child(
        "messageEventDefinition"
    )
    if (node.kind in _JOBS or sends) and (
        definition := texts.extension(node, "taskDefinition", "type", "retries")
    ):
        http = http_task(scope, name, node, properties)
        job = http or JobTask(scope, name, node.id)
        read_job_properties(job, node, properties)
        job.priority = read_priority(node)
        if http is None:
            read_definition(job, definition, node)
        return job
    if node.kind in _OTHERS:
        builder, tag, attributes = _OTHERS[node.kind]
        if stated := texts.extension(node, tag, *attributes):
            return builder(scope, name, node, stated)
    return None


def version_tag(process: Node) -> str | None:
    stated = process.extensions("versionTag", ZEEBE)
    return stated[0].get("value") if stated else None


def _script(scope: ScopeSpec, name: str, node: Node, stated: Node) -> Element:
    task, text = (
        InlineTask(scope, name, node.id),
        texts.required(stated, "expression", "The script"),
    )
    task.expression = texts.value(stated, text, "The script") or data.Constant(None)
    task.result_variable = _result_variable(stated)
    return task


def _decision(scope: ScopeSpec, name: str, node: Node, stated: Node) -> Element:
    task, key = DecisionTask(scope, name, node.id), texts.required(stated, "decisionId", "The id")
    task.called = texts.value(stated, key, "The decision") or data.Constant(None)
    task.result_variable, task.shape = _result_variable(stated), AS_DECIDED
    match stated.get("bindingType") or "latest":
        case "latest" | "deployment" as binding:
            task.binding = binding
        case "versionTag":
            tag = texts.required(stated, "versionTag", "The version tag")
            task.binding, task.pinned = "versionTag", texts.value(stated, tag, "The version tag")
        case other:
            stated.refuse(
                f"There is no binding '{other}'.", "Use latest, deployment or versionTag."
            )
    return task


def _result_variable(stated: Node) -> str | None:
    name = texts.required(stated, "resultVariable", "The result variable")
    return data.variable_name(stated, name, "The result variable")


def _call(scope: ScopeSpec, name: str, node: Node, stated: Node) -> Element:
    call = CallActivity(scope, name, node.id)
    key = texts.required(stated, "processId", "The called process")
    call.called = texts.value(stated, key, "The called process") or data.Constant(None)
    binding = stated.get("bindingType") or "latest"
    call.is_bound_to_deployment = binding == "deployment"
    if binding == "versionTag":
        tag = texts.required(stated, "versionTag", "The version tag")
        call.pinned_tag = texts.value(stated, tag, "The version tag")
    elif binding not in ("latest", "deployment"):
        stated.refuse(f"There is no binding '{binding}'.", "Use latest, deployment or versionTag.")
    mapped = {each.tag for holder in node.extensions("ioMapping", ZEEBE) for each in holder.nodes}
    if stated.flag("propagateAllParentVariables", default=True):
        call.passed_in = [Passed()]
    elif "input" in mapped:
        call.passed_in = [Passed(local=True)]
    if "output" in mapped or stated.flag("propagateAllChildVariables", default=True):
        call.passed_out = [Passed(local="output" in mapped)]
    call.passes_out_on_throw = False
    return call


_Builder = Callable[[ScopeSpec, str, Node, Node], Element]
_PROPAGATING = "propagateAllChildVariables", "propagateAllParentVariables"
_OTHERS: dict[str | None, tuple[_Builder, str, tuple[str, ...]]] = {
    "scriptTask": (_script, "script", ("expression", "resultVariable")),
    "businessRuleTask": (_decision, "calledDecision", ("decisionId", "resultVariable", *_BINDING)),
    "callActivity": (_call, "calledElement", ("processId", *_PROPAGATING, *_BINDING)),
}
"""By the kind of activity: its builder, its extension, and that one's attributes."""


def _user_task(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> UserTask:
    task = user_task(scope, name, node, properties)
    texts.extension(node, "userTask")
    for tag, fields in _OF_A_TASK.items():
        if stated := texts.extension(node, tag, *fields):
            for attribute, field in fields.items():
                setattr(task, field, texts.value(stated, stated.get(attribute), f"The {attribute}"))
    return task


_OF_A_TASK = {
    "assignmentDefinition": {
        "assignee": "assignee",
        "candidateUsers": "candidate_users",
        "candidateGroups": "candidate_groups",
    },
    "taskSchedule": {"dueDate": "due", "followUpDate": "follow_up"},
    "priorityDefinition": {"priority": "priority"},
}


def read_form(node: Node, element: Element) -> None:
    if node.kind not in ("userTask", "startEvent"):
        return
    known = "formId", "formKey", "externalReference", *_BINDING
    if (stated := texts.extension(node, "formDefinition", *known)) is None:
        return
    key = element.form_key = stated.get("formKey") or stated.get("externalReference")
    if form_id := stated.get("formId"):
        if stated.get("bindingType") == "versionTag":
            node.warn("A form's version tag is ignored: it is the one deployed with the model.")
        element.form = deployed_form(node, form_id, lambda file: file.schema.get("id"))
    elif key and key.startswith(_EMBEDDED):
        element.form = _embedded_form(node, key.removeprefix(_EMBEDDED))
    elif key:
        node.warn(f"The form '{key}' is not shown. Use a Camunda Form.")


def _embedded_form(node: Node, form_id: str) -> Form | None:
    for process in node.document.root.children("process"):
        for each in process.extensions("userTaskForm", ZEEBE):
            if each.id == form_id:
                try:
                    return read_form_files([(f"{form_id}.form", each.text.encode())])[0]
                except ModelRefused as refused:
                    for finding in refused.findings:
                        node.refuse(f"Its form: {finding.cause}", "Correct the form.")
                    return None
    node.refuse(f"The form '{form_id}' is not in this file.", "Paste it into the task again.")
    return None


def read_loop(scope: ScopeSpec, activity: Node) -> ForEach | None:
    node = activity.child("multiInstanceLoopCharacteristics")
    known = "inputCollection", "inputElement", "outputCollection", "outputElement"
    if node is None or (stated := texts.extension(node, "loopCharacteristics", *known)) is None:
        return None
    loop = ForEach(scope, activity.id)
    loop.sequential = node.flag("isSequential")
    items = texts.required(stated, "inputCollection", "The collection")
    loop.collection = stated.parse(texts.feel, items, "The collection")
    loop.item_variable = data.variable_name(stated, stated.get("inputElement"), "The element")
    loop.completion_condition = data.condition(node.child("completionCondition"))
    if output := stated.get("outputCollection"):
        loop.output_collection = data.variable_name(stated, output, "The output collection")
        element = texts.required(stated, "outputElement", "The output element")
        loop.output_element = stated.parse(texts.feel, element, "The output element")
        loop.collected = CollectedOutput(scope, f"{activity.id}#output", activity.id)
        loop.derived_variable = loop.output_collection
        if loop.sequential and not _passes_on(activity, output):
            activity.warn(
                f"While the loop runs, only the model's expressions see '{output}'.",
                "If a worker, form, decision or called process reads it, add an input mapping.",
            )
    return loop


def _passes_on(activity: Node, name: str) -> bool:
    holders = activity.extensions("ioMapping", ZEEBE)
    sources = (
        each.xml.get("source", "") for holder in holders for each in holder.children("input")
    )
    return bool(activity.extensions("script", ZEEBE)) or any(name in each for each in sources)


def fit_into(loop: ForEach, body: Element) -> None:
    """An output element that only names a variable makes that variable each instance's own."""
    body.maps_into_own = True
    if (name := texts.variable_in(loop.output_element)) not in (loop.item_variable, "loopCounter"):
        body.collected_output = name
