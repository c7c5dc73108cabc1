"""Input and output mappings, and the other ways in which a model moves variables."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.zeebe import texts
from amends.engine.expressions import (
    Context,
    Expression,
    compile_condition,
    compile_juel,
    compile_script,
    to_text,
)
from amends.engine.expressions.compiled import Constant as Constant
from amends.engine.expressions.feel.embedded import in_model
from amends.engine.expressions.javascript import compiler as javascript
from amends.engine.expressions.languages import as_condition
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.subprocesses import Passed

_OWN_KEY = re.compile(r"[$#]\{\s*execution\.(get)?(process)?businesskey(\(\))?\s*\}", re.IGNORECASE)


@dataclass(frozen=True)
class ListOf:
    items: list[Expression]
    source = "[…]"
    is_literal = False

    def evaluate(self, context: Context) -> list[Any]:
        return [item.evaluate(context) for item in self.items]


@dataclass(frozen=True)
class MapOf:
    entries: list[tuple[Expression, Expression]]
    source = "{…}"
    is_literal = False

    def evaluate(self, context: Context) -> dict[str, Any]:
        return {
            to_text(key.evaluate(context)): item.evaluate(context) for key, item in self.entries
        }


def juel(node: Node, text: str | None, what: str) -> Expression | None:
    return node.parse(compile_juel, text, what)


def condition(node: Node | None) -> Expression | None:
    if node is None or not node.text:
        return None
    if texts.is_feel(node, node.text):
        return node.parse(lambda text: as_condition(texts.feel(text)), node.text, "The condition")
    if (node.get("language") or "").lower() in javascript.NAMES:
        return as_condition(_javascript(node, node.text, gives_result=True))
    default = node.document.root.get("expressionLanguage") or ""
    is_feel = "feel" in default.lower() and not node.text.startswith(("${", "#{"))
    language = node.get("language") or (default if is_feel else None)
    return node.parse(lambda text: compile_condition(text, language), node.text, "The condition")


def language_of(stated: str | None, text: str) -> str:
    """Where none is stated, Camunda 7 means JUEL and the SpiffWorkflow modeler means Python."""
    return (stated or ("juel" if text.strip().startswith(("${", "#{")) else "python")).lower()


def _javascript(node: Node, code: str, *, gives_result: bool) -> Expression:
    if found := javascript.java_in(code):
        node.refuse(
            f"The script uses {found}, which needs Java.",
            "Have a service task before it put the result in a variable.",
        )
    elif not node.document.is_deployed:  # It starts a process, which a node need not do for this.
        node.parse(javascript.check_syntax, code, "The script")
    return javascript.compile_javascript(code, gives_result=gives_result)


def script(
    node: Node, language: str | None, text: str, *, gives_result: bool = False
) -> Expression | None:
    language = language_of(language, text)
    if language in javascript.NAMES:
        return _javascript(node, text, gives_result=gives_result)
    if language == "juel":
        return juel(node, text.strip(), "The script")
    if language == "feel":
        return node.parse(in_model, text.strip(), "The script")
    if language in ("python", "python3", "text/python", "text/x-python"):
        return node.parse(compile_script, text, "The script")
    node.refuse(
        f"Scripts in {language} are not supported.",
        "Use Python, JavaScript, JUEL or FEEL, or make it a job.",
    )
    return None


def variable_name(node: Node, text: str | None, what: str) -> str | None:
    return node.parse(lambda name: checked_name("A variable's name", name), text, what)


def read_mappings(node: Node, element: Element) -> None:
    holders = node.extensions("inputOutput")
    element.input_parameters = parameters(holders, "inputParameter")
    element.output_parameters = parameters(holders, "outputParameter")
    takes_none = node.tag.endswith("Gateway") or node.tag in ("startEvent", "boundaryEvent")
    if (takes_none or node.flag("triggeredByEvent")) and (
        element.input_parameters or element.output_parameters
    ):
        node.refuse("It can have no input or output mappings.", "Put them on a step after it.")
    elif node.tag == "endEvent" and element.output_parameters:
        node.refuse("An end event can have no output mappings.", "Put them on the step before it.")
    for association in node.children("dataInputAssociation", "dataOutputAssociation"):
        steps = association.children("transformation", "assignment")
        if any(each.text for step in steps for each in [step, *step.nodes]):
            association.refuse(
                "A data association that computes a value is not supported.",
                "Use an input or output mapping.",
            )


def read_fields(node: Node) -> list[tuple[str, Expression]]:
    return fields_among(node.extensions("field"))


def fields_among(nodes: list[Node]) -> list[tuple[str, Expression]]:
    fields: list[tuple[str, Expression]] = []
    for each in nodes:
        name = variable_name(each, each.get("name") or "", "A field")
        text = each.get("expression") or each.child_text("expression")
        value = juel(each, text, "A field") or Constant(
            each.xml.get("stringValue", each.child_text("string"))
        )
        if name:
            fields.append((name, value))
    return fields


def read_passed(node: Node, direction: str) -> list[Passed]:
    """The `in` or `out` variables of a call activity or signal."""
    passed: list[Passed] = []
    for each in node.extensions(direction):
        if business_key := each.get("businessKey"):
            if node.kind == "callActivity" and not _OWN_KEY.fullmatch(business_key):
                each.refuse(
                    "A called process runs inside its caller's case, under the same key.",
                    "Remove the business key, or start the other process by a message.",
                )
        elif each.get("variables") == "all":
            passed.append(Passed(local=each.flag("local")))
        else:
            source = each.get("source") or juel(each, each.get("sourceExpression"), "The source")
            target = variable_name(each, each.get("target") or "", "The target")
            if each.get("source") is None and each.get("sourceExpression") is None:
                each.refuse(
                    f"The variable '{target}' has no source.",
                    "Name a source variable or expression.",
                )
            passed.append(Passed(target, source, each.flag("local")))
    return passed


def read_passed_key(signal: Node) -> Expression | None:
    keys = (each.get("businessKey") for each in signal.extensions("in"))
    return juel(signal, next(filter(None, keys), None), "The key")


def read_data_objects(scope: Node) -> list[tuple[str, Expression]]:
    """A data object with a value is a variable of its scope; any other only documents one."""
    variables: list[tuple[str, Expression]] = []
    for each in scope.children("dataObject"):
        for value in each.extensions("value"):
            kind = (each.get("itemSubjectRef") or "").rpartition(":")[2].lower()
            name = variable_name(each, each.get("name") or each.id, "The data object")
            parsed = each.parse(_CONVERTERS.get(kind, str), value.text or None, "Its value")
            if name:
                variables.append((name, Constant(parsed)))
    return variables


def number(text: str) -> Decimal:
    try:
        if (value := Decimal(text)).is_finite():
            return value
    except InvalidOperation:
        pass
    raise ValueError(f"'{text}' is not a number.")


_CONVERTERS: dict[str, Any] = {
    "boolean": lambda text: text.lower() == "true",
    **dict.fromkeys(("int", "integer", "long", "double", "decimal"), number),
}


def parameters(holders: list[Node], tag: str) -> list[tuple[str, Expression]]:
    return [
        (name, _value(each))
        for holder in holders
        for each in holder.children(tag)
        if (name := variable_name(each, each.get("name") or "", "A mapping"))
    ]


def _value(node: Node) -> Expression:
    if node.tag == "list":
        return ListOf([_value(item) for item in node.children("value", "list", "map", "script")])
    if node.tag == "map":
        keys = [
            (juel(each, each.get("key") or "", "A key"), each) for each in node.children("entry")
        ]
        return MapOf([(key, _value(each)) for key, each in keys if key])
    if node.tag == "script":
        language = (node.get("scriptFormat") or "").lower()
        if language in ("feel", *javascript.NAMES):
            return script(node, language, node.text, gives_result=True) or Constant(None)
        if language != "juel":
            node.refuse(f"A mapping cannot be a {node.get('scriptFormat')} script.", "Use ${{…}}.")
            return Constant(None)
    elif nested := node.child("list", "map", "script"):
        return _value(nested)
    return juel(node, node.text or None, "A mapping") or Constant(None)
