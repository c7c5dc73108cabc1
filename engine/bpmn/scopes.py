"""Builds the elements of a process or subprocess. Nothing here follows a flow by recursion."""

from amends.engine.bpmn import activities, events
from amends.engine.bpmn.activities import Builder
from amends.engine.bpmn.ad_hoc import read_ad_hoc
from amends.engine.bpmn.camunda_listeners import read_listeners
from amends.engine.bpmn.data import read_data_objects, read_mappings
from amends.engine.bpmn.loops import read_collected_output, read_loop
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import Properties
from amends.engine.bpmn.spiff import activities as spiff
from amends.engine.bpmn.spiff import elements as spiff_elements
from amends.engine.bpmn.triggers import definition_of, kind_of
from amends.engine.bpmn.wiring import Wiring
from amends.engine.bpmn.zeebe import activities as zeebe
from amends.engine.bpmn.zeebe import ad_hoc as zeebe_ad_hoc
from amends.engine.bpmn.zeebe import mappings as zeebe_mappings
from amends.engine.bpmn.zeebe import workers as zeebe_workers
from amends.engine.runtime.runaways import MAX_NESTING
from amends.engine.runtime.specs import gateways
from amends.engine.runtime.specs.ad_hoc import AdHocRoot, AdHocSubprocess
from amends.engine.runtime.specs.ad_hoc_paths import SteeredRoot
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.loops import ForEach
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import Subprocess

MAX_ID_LENGTH = 255
_CHOREOGRAPHY = "A choreography cannot be run.", "Draw a process for each party."
_UNSUPPORTED = {
    "complexGateway": ("A complex gateway is not supported.", "Use an inclusive gateway."),
    "callChoreography": _CHOREOGRAPHY,
    "choreographyTask": _CHOREOGRAPHY,
    "subChoreography": _CHOREOGRAPHY,
    "implicitThrowEvent": ("An implicit throw event is not supported.", "Use a throw event."),
}
_GATEWAYS: dict[str, type[Element]] = {
    "exclusiveGateway": gateways.ExclusiveGateway,
    "parallelGateway": gateways.ParallelGateway,
    "inclusiveGateway": gateways.InclusiveGateway,
    "eventBasedGateway": gateways.EventGateway,
}


def is_flow_node(node: Node) -> bool:
    return node.kind in _BUILDERS or node.kind in _UNSUPPORTED


def build_scope(scope: ScopeSpec, node: Node, properties: Properties) -> None:
    scope.initial_variables = read_data_objects(node)
    built: dict[Node, Element] = {}
    for child in filter(is_flow_node, node.nodes):
        if not 0 < len(child.id) <= MAX_ID_LENGTH or "#" in child.id:
            child.refuse(
                f"An element needs an id of up to {MAX_ID_LENGTH} characters, without #.",
                "Change its id.",
            )
        elif node.document.by_id[child.id] is child:
            built[child] = _build_element(scope, child, properties.inside(child))
    if node.document.is_spiff:
        spiff_elements.read_scope(scope, node)
    Wiring(scope, node, built).connect()


def _build_element(scope: ScopeSpec, node: Node, properties: Properties) -> Element:
    """Returns what stands in the flow: for a repeated activity, the loop around it."""
    if node.tag in _UNSUPPORTED:
        node.refuse(*_UNSUPPORTED[node.tag])
        return Element(scope, node.id)
    is_activity = node.tag in _ACTIVITIES
    loop = (zeebe.read_loop(scope, node) or read_loop(scope, node)) if is_activity else None
    name = f"{node.id}#body" if loop else node.id
    element = (
        zeebe.build(scope, name, node, properties)
        or spiff.build(scope, name, node, properties)
        or _BUILDERS[node.tag](scope, name, node, properties)
    )
    fields, results = element.input_parameters, element.output_parameters
    read_mappings(node, element)
    element.output_parameters = [*results, *element.output_parameters]
    read_listeners(node, element, properties)
    if node.document.is_camunda_8:
        zeebe_mappings.read_mappings(node, element)
        zeebe_workers.read_listeners(node, element, loop)
        zeebe.read_form(node, element)
    element.input_parameters = [*element.input_parameters, *fields]
    if is_activity:
        element.undo_priority = properties.get("undoPriority", 0)
        element.irreversible = properties.get("irreversible") == "true"
        for quantity in ("startQuantity", "completionQuantity"):
            # Some tools write 0 where nothing was entered.
            if node.get(quantity) not in (None, "0", "1"):
                node.refuse(f"A {quantity} other than 1 is not supported.", "Set it to 1.")
    else:
        element.definition = kind_of(definition_of(node))
    properties.refuse_misplaced()
    if loop:
        loop.body = element
        element.collected_output = read_collected_output(node)
        if isinstance(loop, ForEach):
            zeebe.fit_into(loop, element)
    if node.document.is_spiff:
        spiff_elements.read_element(node, element, loop)
    for each in filter(None, (element, loop)):
        each.tag, each.label = node.tag, node.label
        each.bpmn_name = node.get("name")
        each.documentation = node.child_text("documentation")
    return loop or element


def _subprocess(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element:
    is_ad_hoc = node.kind == "adHocSubProcess"
    subprocess = (AdHocSubprocess if is_ad_hoc else Subprocess)(scope, name, node.id)
    subprocess.is_event_subprocess = node.flag("triggeredByEvent")
    root = (SteeredRoot if zeebe_ad_hoc.definition_of(node) else AdHocRoot) if is_ad_hoc else None
    subprocess.inside = ScopeSpec(scope.process, node.id, subprocess, root)
    if sum(1 for _ in node.xml.iterancestors()) > MAX_NESTING:
        node.refuse(
            f"Subprocesses are nested more than {MAX_NESTING - 1} deep.",
            "Move the inner ones into a process of their own, and call it.",
        )
    else:
        build_scope(subprocess.inside, node, properties)
    if isinstance(subprocess, AdHocSubprocess):
        read_ad_hoc(node, subprocess, properties)
    return subprocess


def _gateway(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element:
    if node.flag("instantiate") or node.get("eventGatewayType") == "Parallel":
        node.refuse("A gateway cannot start a case.", "Use several start events.")
    return _GATEWAYS[node.tag](scope, name)


_ACTIVITIES = activities.BUILDERS | dict.fromkeys(
    ("subProcess", "transaction", "adHocSubProcess"), _subprocess
)
_BUILDERS: dict[str, Builder] = _ACTIVITIES | events.BUILDERS | dict.fromkeys(_GATEWAYS, _gateway)
