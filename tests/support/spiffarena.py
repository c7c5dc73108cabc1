"""Writes SpiffArena's extensions, for the models of `diagrams`."""

import json
from xml.sax.saxutils import escape

from amends.engine.deployment.files import File
from tests.support import diagrams as d

MARK = d.tag("spiff:category")
"""Any extension will do to give a model the namespace."""


def stated(**texts):
    return "".join(d.tag(f"spiff:{name}", escape(text)) for name, text in texts.items())


def model(*paths, key="p", beside=()):
    return d.file(*beside, d.process(key, *paths, extensions=MARK), name=f"{key}.bpmn")


def manual(element_id, **texts):
    return d.element("manualTask", element_id, extensions=stated(**texts))


def with_form(element_id, ui=False, name=None, **texts):
    """Its schemas are those that `schemas` writes."""
    files = {"formJsonSchemaFilename": "form.json"}
    files |= {"formUiSchemaFilename": "ui.json"} if ui else {}
    rows = "".join(d.tag("spiff:property", name=name, value=file) for name, file in files.items())
    return d.user(
        element_id, name=name, extensions=d.tag("spiff:properties", rows) + stated(**texts)
    )


def schemas(schema, ui=None):
    written = {"form.json": schema} | ({"ui.json": ui} if ui else {})
    return [File(name, json.dumps(each).encode()) for name, each in written.items()]


def operation(element_id, operator, result=None, scripts=(), loop=None, undo=None, **parameters):
    rows = "".join(
        d.tag("spiff:parameter", id=name, type="any", value=code)
        for name, code in parameters.items()
    )
    inside = d.tag("spiff:parameters", rows)
    extension = d.tag("spiff:serviceTaskOperator", inside, id=operator, resultVariable=result)
    extensions = extension + stated(**dict(scripts))
    return d.element("serviceTask", element_id, extensions=extensions, loop=loop, undo=undo)


def declared(kind, name, **texts):
    """A definition for an event, with the message, signal, error or escalation that it names."""
    code = {f"{kind}Code": name} if kind in ("error", "escalation") else {}
    body = d.tag("extensionElements", stated(**texts))
    declaration = d.tag(kind, body, id=name, name=name, **code)
    return d.Xml(d.tag(f"{kind}EventDefinition", **{f"{kind}Ref": name}), (declaration,))


def lane(name, *members):
    references = "".join(d.tag("flowNodeRef", each) for each in members)
    return d.tag("laneSet", d.tag("lane", references, name=name))


ORDER = {
    "title": "Order for {{ customer }}",
    "required": ["kind", "address"],
    "definitions": {"shop": {"type": "string", "anyOf": ["options_from_task_data_var:shops"]}},
    "properties": {
        "kind": {"title": "Kind", "enum": ["private", "company"]},
        "shop": {"$ref": "#/definitions/shop", "title": "Shop"},
        "note": {"type": "string", "title": "Note", "maxLength": 20},
        "source": {"type": "string", "title": "Source", "default": "web", "readOnly": True},
        "address": {
            "type": "object",
            "required": ["city"],
            "properties": {
                "city": {"type": "string", "title": "City"},
                "floor": {"type": "integer"},
            },
        },
        "tags": {"type": "array", "uniqueItems": True, "items": {"type": "string", "title": "Tag"}},
        "lines": {
            "type": "array",
            "maxItems": 2,
            "items": {
                "required": ["price"],
                "properties": {
                    "price": {"type": "number", "title": "Price", "exclusiveMinimum": 0},
                    "why": {"type": "string", "title": "Why"},
                },
                "if": {"required": ["price"], "properties": {"price": {"minimum": 100}}},
                "then": {"required": ["why"]},
            },
        },
    },
    "dependencies": {
        "kind": {
            "oneOf": [
                {"properties": {"kind": {"const": "private"}, "pay": {"enum": ["card"]}}},
                {
                    "properties": {
                        "kind": {"const": "company"},
                        "pay": {"enum": ["card", "invoice"]},
                        "vat": {"type": "string", "title": "VAT number", "pattern": "^DE"},
                    },
                    "required": ["vat"],
                },
            ]
        }
    },
}
ORDER_UI = {
    "kind": {"ui:widget": "radio"},
    "pay": {"ui:widget": "radio"},
    "ui:order": ["kind", "*"],
}
SHOPS = {"customer": "Ada", "shops": [{"value": "n", "label": "North"}]}
