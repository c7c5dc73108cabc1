"""Builds the specs of tasks and call activities."""

import re
from collections.abc import Callable
from contextlib import suppress

from amends.engine.bpmn import data, java
from amends.engine.bpmn.decisions import decision_task
from amends.engine.bpmn.forms import read_form
from amends.engine.bpmn.http import http_task
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import Properties
from amends.engine.bpmn.triggers import read_message
from amends.engine.expressions import Expression, ExpressionError, compile_juel
from amends.engine.expressions.javascript.compiler import NAMES as JAVASCRIPT
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.element import Element, InlineTask
from amends.engine.runtime.specs.events import ReceiveTask
from amends.engine.runtime.specs.http import CALLBACK_TIMEOUT, HttpTask
from amends.engine.runtime.specs.jobs import DEFAULT_TIMEOUT, JobTask
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import CallActivity, Passed
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.timing import parse_retry

Builder = Callable[[ScopeSpec, str, Node, Properties], Element]
"""Takes the scope, the name of the spec, the element's XML and its properties."""

IMPLEMENTATIONS = ("type", "topic", "delegateExpression", "class", "expression")


def plain_task(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element:
    if node.kind == "task":
        node.warn("A plain task does nothing.", "Make it a user task or a service task.")
    return Element(scope, name, node.id)


def service_task(
    scope: ScopeSpec,
    name: str,
    node: Node,
    properties: Properties,
    implementation: Node | None = None,
) -> Element:
    """`implementation` is the message definition of a throw event that a service sends."""
    if decision := decision_task(scope, name, node):
        return decision
    holder = implementation or node
    kind, topic, delegate, java_class, inline = map(holder.option, IMPLEMENTATIONS)
    if kind not in (None, "external", "external-worker"):
        node.refuse(
            f"A service task of type '{kind}' is not supported.", "Make it an external task."
        )
    connectors = holder.extensions("connector")
    if (inline or connectors) and not (topic or delegate or java_class):
        is_call = bool(inline and java.calls_a_bean(inline))
        if inline and not (is_call or java.hands_over_execution(inline)):
            return _inline(scope, name, node, holder, data.juel(node, inline, "The expression"))
        job = _job_with_result(scope, name, node, holder, properties)
        if inline and is_call:
            java.as_bean_call(job, node, inline)
        elif inline:
            java.as_script(job, node, node.id, "juel", inline)
        else:
            java.as_connector(job, node, connectors[0])
        return job
    for connector in connectors:
        connector.refuse("It has a connector and another implementation.", "Keep one.")
    http = http_task(scope, name, node, properties)
    job = http or JobTask(scope, name, node.id)
    if delegate and not topic:
        topic = java.bean_of(node, delegate)
    text = node.parse(
        lambda text: checked_name("It", text), topic or java_class or node.id, "The topic"
    )
    if http is None:
        job.topic = data.juel(node, text, "The topic") or compile_juel("")
    job.input_parameters, job.priority = data.read_fields(holder), _priority(node, holder)
    read_job_properties(job, node, properties)
    return job


def _job_with_result(
    scope: ScopeSpec, name: str, node: Node, holder: Node, properties: Properties
) -> JobTask:
    """The worker is told under which name the model expects its result."""
    job = JobTask(scope, name, node.id)
    if result := holder.option("resultVariable") or holder.option("resultVariableName"):
        job.headers = {"resultVariable": result}
    job.input_parameters, job.priority = data.read_fields(holder), _priority(node, holder)
    read_job_properties(job, node, properties)
    return job


def read_job_properties(job: JobTask, node: Node, properties: Properties) -> None:
    repeat = properties.get("repeat")
    job.safe_to_repeat, job.is_unmarked = repeat == "safe", repeat is None
    cycles = [each.text for each in node.extensions("failedJobRetryTimeCycle") if each.text]
    job.waits = properties.get("retry")
    if cycles and not properties.has_own("retry"):
        job.waits = node.parse(parse_retry, cycles[0], "The retry cycle")
    job.timeout = properties.get(
        "timeout", CALLBACK_TIMEOUT if isinstance(job, HttpTask) else DEFAULT_TIMEOUT
    )
    job.exhausted_error = properties.get("exhaustedError")
    job.properties = properties.stated


def _priority(node: Node, holder: Node) -> Expression | None:
    """A job's own, or else its process's."""
    around: Node | None = holder
    while around is not None and not (text := around.option("taskPriority")):
        around = around.parent
    if around is None or text is None:
        return None
    with suppress(ExpressionError):
        priority = compile_juel(text)
        if not priority.is_literal or re.fullmatch(r"[-+]?\d+", text):
            return priority
    node.warn(f"The priority {text!r:.80} cannot be read, so it is 0.", "Enter a whole number.")
    return None


def script_task(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element:
    body = node.child("script")
    if body is None or not body.text:
        node.refuse("The script task has no script.", "Write one, or make it a service task.")
    language = data.language_of(node.get("scriptFormat"), node.child_text("script") or "")
    if body is not None and java.is_needed_for(language, body.text):
        job = _job_with_result(scope, name, node, node, properties)
        java.as_script(job, node, node.id, language, body.text)
        node.option("autoStoreVariables")
        return job
    gives_result = bool(node.option("resultVariable") or node.option("resultVariableName"))
    code = body.xml.text if body and body.text else None
    expression = data.script(node, language, code, gives_result=gives_result) if code else None
    task = _inline(scope, name, node, node, expression)
    if node.option("autoStoreVariables") == "true" and language in JAVASCRIPT:
        node.refuse("A script's own variables are not stored.", "Use execution.setVariable.")
    if gives_result and expression and language not in ("juel", "feel", *JAVASCRIPT):
        node.refuse("A Python script has no result.", "Assign the variable in the script.")
    return task


def _inline(
    scope: ScopeSpec, name: str, node: Node, holder: Node, expression: Expression | None
) -> InlineTask:
    task = InlineTask(scope, name, node.id)
    task.expression = expression or data.Constant(None)
    result = holder.option("resultVariable") or holder.option("resultVariableName")
    task.result_variable = data.variable_name(node, result, "The result variable")
    return task


def receive_task(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element:
    task = ReceiveTask(scope, name, node.id)
    task.form = read_form(node)
    if node.get("messageRef") and (trigger := read_message(node, node)):
        task.trigger = trigger
    if node.flag("instantiate"):
        node.refuse("A receive task cannot start a case.", "Use a message start event.")
    return task


def user_task(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> UserTask:
    task = UserTask(scope, name, node.id)
    task.form, task.form_key = read_form(node), node.option("formKey")
    task.title = _computed_text(node, node.label)
    task.description = _computed_text(node, node.child_text("documentation"))
    task.timing = properties.timing()
    task.not_same_as = properties.get("notSameAs", ())
    users, groups = [node.option("candidateUsers")], [node.option("candidateGroups")]
    for entry in ",".join(_resource_expressions(node, "potentialOwner")).split(","):
        role, _, person = entry.strip().removesuffix(")").partition("(")
        if role in ("user", "group") and person:
            (users if role == "user" else groups).append(person)
        else:
            groups.append(entry.strip())
    performers = _resource_expressions(node, "humanPerformer")
    assignee = node.option("assignee") or next(iter(performers), None)
    task.assignee = data.juel(node, assignee, "The assignee")
    task.candidate_users = data.juel(node, ",".join(filter(None, users)) or None, "The candidates")
    task.candidate_groups = data.juel(node, ",".join(filter(None, groups)) or None, "The groups")
    task.priority = data.juel(node, node.option("priority"), "The priority")
    task.due = data.juel(node, node.option("dueDate"), "The due date")
    task.follow_up = data.juel(node, node.option("followUpDate"), "The follow-up date")
    return task


def _computed_text(node: Node, text: str | None) -> Expression | None:
    if not text or "{" not in text or node.document.is_camunda_8:
        return None
    try:
        return None if (expression := compile_juel(text)).is_literal else expression
    except ExpressionError:
        node.warn(
            "An expression in its name or description cannot be read, so it is shown as text."
        )
        return None


def _resource_expressions(node: Node, role: str) -> list[str]:
    return [
        expression.text
        for holder in node.children(role)
        for assignment in holder.children("resourceAssignmentExpression")
        for expression in assignment.nodes
        if expression.text
    ]


def call_activity(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element:
    call = CallActivity(scope, name, node.id)
    called = node.get("calledElement")
    if called is None:
        node.refuse(
            "It does not say which process it calls.",
            "Enter the id of a process as its called element.",
        )
    elif "{" not in called:
        called = node.local_id(called)
    call.called = data.juel(node, called, "The called process") or data.Constant(None)
    binding, version = node.option("calledElementBinding"), node.option("calledElementVersion")
    if binding == "version":
        call.pinned_version = data.juel(node, version, "The version")
        if version is None:
            node.refuse(
                "It is bound to a version, but does not say which.",
                "Enter the version, or bind it to latest.",
            )
    elif binding == "versionTag":
        call.pinned_tag = data.juel(node, node.option("calledElementVersionTag"), "The version tag")
        if call.pinned_tag is None:
            node.refuse("It is bound to a version tag, but does not say which.", "Enter the tag.")
    elif binding == "deployment" or (binding is None and node.option("sameDeployment") == "true"):
        call.is_bound_to_deployment = True
    elif binding not in (None, "latest"):
        node.refuse(
            f"The binding '{binding}' is not supported.",
            "Use latest, deployment, version or versionTag.",
        )
    if node.option("calledElementType") not in (None, "key"):
        node.refuse("A process is called by its key.", "Remove calledElementType.")
    node.option("inheritBusinessKey")
    node.option("fallbackToDefaultTenant")
    call.passed_in, call.passed_out = data.read_passed(node, "in"), data.read_passed(node, "out")
    if node.option("inheritVariables") == "true":
        call.passed_in = [Passed(), *call.passed_in]
    if node.document.is_spiff and not (call.passed_in or call.passed_out):
        call.passed_in = call.passed_out = [Passed()]
    return call


BUILDERS: dict[str, Builder] = {
    "task": plain_task,
    "manualTask": plain_task,
    "serviceTask": service_task,
    "sendTask": service_task,
    "businessRuleTask": service_task,
    "scriptTask": script_task,
    "receiveTask": receive_task,
    "userTask": user_task,
    "callActivity": call_activity,
}
