"""A model whose start and task have Camunda Forms."""

import json
from decimal import Decimal
from pathlib import Path

from amends.engine.deployment.files import File
from tests.support import diagrams as d

REVIEW_FORM = File("review.form", Path(__file__).with_name("review.form").read_bytes())
CLAIM = {
    "payee": "Ada Example",
    "estimate": Decimal("5000.10"),
    "accounts": [{"value": 7, "label": "Current account"}, {"value": 8, "label": "Savings"}],
    "payment": {"currency": "EUR"},
}


def form_file(*components, name="f"):
    schema = {"id": name, "type": "default", "components": components}
    return File(f"{name}.form", json.dumps(schema).encode())


def review_files():
    new = form_file(
        {"type": "textfield", "key": "payee", "label": "Payee", "validate": {"required": True}},
        {"type": "number", "key": "estimate", "label": "Estimate"},
        name="new",
    )
    path = [
        d.start("start", formKey="camunda-forms:deployment:forms/new.form"),
        d.user("review", name="Review the claim", formRef="review", candidateGroups="clerks"),
        d.receive("wait", "paid"),
    ]
    return [d.model(path, key="reviewed", name="Reviewed claim"), new, REVIEW_FORM]


def repeating(path, *components, **more):
    usual = {"type": "dynamiclist", "isRepeating": True, "allowAddRemove": True}
    return usual | {"path": path, "components": components} | more


_NEEDED = {"validate": {"required": True}}
EXPENSES = form_file(
    repeating(
        "items",
        {"type": "textfield", "key": "what", "label": "What"} | _NEEDED,
        {"type": "number", "key": "cost", "label": "Cost", "validate": {"min": 0}},
        {"type": "textfield", "key": "why", "label": "Why"}
        | {"conditional": {"hide": "=this.cost = null or this.cost <= 100"}}
        | _NEEDED,
        label="Item",
    ),
    {"type": "expression", "key": "total", "expression": "=sum(items.cost)", "computeOn": "change"},
    {"type": "text", "text": "In all {{total}}"},
    {"type": "filepicker", "key": "bills", "label": "Bills", "multiple": True}
    | {"accept": ".pdf, image/*"},
    {"type": "documentPreview", "label": "Sent so far", "dataSource": "=bills", "maxHeight": 80},
    name="expenses",
)
