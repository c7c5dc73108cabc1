"""Reads an element's form: a Camunda Form, `camunda:formData`, or the older `formProperty`."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, cast

from amends.engine.bpmn.data import juel, number, variable_name
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import nearest
from amends.engine.forms.fields import Field, FieldType, Form, FormFile

_DEPLOYED = "camunda-forms:deployment:"
_TYPES = ("string", "long", "decimal", "boolean", "date", "enum")
_TYPE_ALIASES = {"double": "decimal"}
_CONSTRAINTS = ("required", "readonly", "min", "max", "minlength", "maxlength")


def read_form(node: Node) -> Form | None:
    form_key, form_ref = node.option("formKey"), node.option("formRef")
    binding = node.option("formRefBinding")
    node.option("formRefVersion")
    holders = node.extensions("formData")
    declared = [each for holder in holders for each in holder.children("formField")]
    declared += node.extensions("formProperty")
    if form_ref:
        if binding == "version":
            node.warn("A form's own version is ignored: it is the one deployed with the model.")
        return deployed_form(node, form_ref, lambda file: file.schema.get("id"))
    if form_key and form_key.startswith(_DEPLOYED):
        name = PurePosixPath(form_key.removeprefix(_DEPLOYED)).name
        return deployed_form(node, name, lambda file: file.name)
    if not declared:
        if form_key:
            node.warn(f"The form '{form_key}' is not shown. Use a Camunda Form, or formData.")
        return None
    fields: dict[str, Field] = {}
    for each in declared:
        if (field := _field(each)) and fields.setdefault(field.id, field) is not field:
            each.refuse(f"The form has two fields '{field.id}'.")
    key = holders[0].get("businessKey") if holders else None
    if key is not None and key not in fields:
        node.refuse(f"The form has no field '{key}' to take the case's key from.")
    return Form(tuple(fields.values()), key)


def deployed_form(node: Node, wanted: str, name_of: Callable[[FormFile], object]) -> Form | None:
    if node.document.forms is None:
        return None
    found = [form for form in node.document.forms if form.file and name_of(form.file) == wanted]
    if not found:
        node.refuse(f"The form '{wanted}' is missing. Deploy its .form file with the model.")
    elif any(form.file != found[0].file for form in found[1:]):
        node.refuse(f"There are two forms '{wanted}'.")
    return next(iter(found), None)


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
