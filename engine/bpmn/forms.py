"""Reads `camunda:formData`, and the older `formProperty` of Activiti and Flowable."""

from typing import Any, cast, get_args

from amends.engine.bpmn.data import juel, number, variable_name
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import nearest
from amends.engine.forms import Field, FieldType, Form

_TYPES = get_args(FieldType)
_TYPE_ALIASES = {"double": "decimal"}
_CONSTRAINTS = ("required", "readonly", "min", "max", "minlength", "maxlength")


def read_form(node: Node) -> Form | None:
    external = [node.option(name) for name in ("formKey", "formRef")]
    node.option("formRefBinding")
    node.option("formRefVersion")
    holders = node.extensions("formData")
    declared = [each for holder in holders for each in holder.children("formField")]
    declared += node.extensions("formProperty")
    if not declared:
        if name := external[0] or external[1]:
            node.warn(f"The form '{name}' is not shown. Amends shows fields from camunda:formData.")
        return None
    fields: dict[str, Field] = {}
    for each in declared:
        if (field := _field(each)) and fields.setdefault(field.id, field) is not field:
            each.refuse(f"The form has two fields '{field.id}'.")
    key = holders[0].get("businessKey") if holders else None
    if key is not None and key not in fields:
        node.refuse(f"The form has no field '{key}' to take the case's key from.")
    return Form(tuple(fields.values()), key)


def _field(node: Node) -> Field | None:
    name = variable_name(node, node.get("variable") or node.id, "A form field")
    kind = node.get("type") or "string"
    kind = _TYPE_ALIASES.get(kind, kind)
    if kind not in _TYPES:
        node.refuse(
            f"The form field '{name}' has the unknown type '{kind}'. {nearest(kind, _TYPES)}"
        )
        return None
    choices = {each.id: each.get("name") or each.id for each in node.children("value")}
    if kind == "enum" and not choices:
        node.refuse(f"The form field '{name}' has no values to choose from.")
    default = node.get("defaultValue") or node.get("default") or node.get("expression")
    return Field(
        id=name or "",
        label=node.get("label") or node.get("name") or name or "",
        type=cast("FieldType", kind),
        default=juel(node, default, f"The default of '{name}'"),
        choices=choices,
        properties={
            each.id: each.get("value") or ""
            for holder in node.children("properties")
            for each in holder.children("property")
        },
        **_constraints(node),
    )


def _constraints(node: Node) -> dict[str, Any]:
    found: dict[str, Any] = {
        "required": node.flag("required"),
        "readonly": not node.flag("writable", default=True),
    }
    for holder in node.children("validation"):
        for each in holder.children("constraint"):
            name, config = each.get("name") or "", each.get("config")
            if name not in _CONSTRAINTS:
                each.refuse(
                    f"The constraint '{name}' is not supported. {nearest(name, _CONSTRAINTS)}"
                )
            elif name in ("required", "readonly"):
                found[name] = config != "false"
            elif (bound := each.parse(number, config or "", f"The constraint {name}")) is not None:
                found[name] = int(bound) if name.endswith("length") else bound
    return found
