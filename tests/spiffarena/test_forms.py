import json
from decimal import Decimal
from functools import cache

import pytest

from amends.engine.bpmn import read_model
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms.entries import FormRefused, accept, accept_corrections
from amends.engine.testing.kit import DEFAULT_START
from tests.support import diagrams as d
from tests.support import spiffarena as s

LEAST = {"kind": "private", "address": {"city": "Bonn"}}
ADDED = {"source": "web", "tags": [], "lines": []}


def read(schema, ui=None, **texts):
    beside = {each.name: each.content for each in s.schemas(schema, ui)}
    file = s.model(d.line(s.with_form("ask", ui, **texts)))
    return read_model("p.bpmn", file.content, beside=beside)


@cache
def order():
    return read(s.ORDER, s.ORDER_UI).processes[0]


def entered(form, sent, **held):
    return accept(form, sent, Standalone(s.SHOPS | held, DEFAULT_START)).variables


def form_of(properties, **more):
    model = read({"properties": properties, **more})
    assert model.findings == []
    return model.processes[0].elements["ask"].form


@pytest.mark.parametrize(
    "sent",
    [
        {},
        {"shop": "n", "pay": "card", "tags": ["a", "b"]},
        {"kind": "company", "pay": "invoice", "vat": "DE1"},
        {"lines": [{"price": Decimal("0.10")}, {"price": 100, "why": "Far"}]},
        {"address": {"city": "Bonn", "floor": 2}},
    ],
)
def test_a_form_writes_what_was_entered_and_nothing_for_what_is_empty(sent):
    assert entered(order().elements["ask"].form, LEAST | sent) == ADDED | LEAST | sent


@pytest.mark.parametrize(
    ("sent", "fault"),
    [
        ({"kind": "other"}, "kind: Choose one"),
        ({"address": {}}, "address.city: Fill this in"),
        ({"address": {"city": "Bonn", "floor": Decimal("1.5")}}, "address.floor: Write a whole"),
        ({"shop": "s"}, "shop: Choose one"),
        ({"pay": "invoice"}, "pay: Choose one"),
        ({"vat": "DE1"}, "vat: The form has no such field"),
        ({"kind": "company"}, "vat: Fill this in"),
        ({"kind": "company", "vat": "FR1"}, "vat: This must match"),
        ({"source": "phone"}, "source: The form has no such field"),
        ({"note": "x" * 21}, "note: Write at most 20"),
        ({"tags": ["a", "a"]}, "tags: Two rows are the same"),
        ({"tags": [1]}, "tags.0.value: Write text"),
        ({"lines": [{"price": 0}]}, "lines.0.price: It must be more than 0"),
        ({"lines": [{"price": 100}]}, "lines.0.why: Fill this in"),
        ({"lines": [{"price": 1}] * 3}, "lines: There may be at most 2"),
    ],
)
def test_what_does_not_fit_is_refused(sent, fault):
    with pytest.raises(FormRefused, match=fault):
        entered(order().elements["ask"].form, LEAST | sent)


def test_what_the_case_holds_is_kept_cleared_or_hidden():
    held = {"tags": ["a"], "note": "old", "source": "mail", "address": {"zip": 1, "city": "Ulm"}}
    sent = {"kind": "private", "note": ""}
    variables = entered(order().elements["ask"].form, sent, **held, form_ui_hidden_fields=["lines"])
    assert variables == held | {"kind": "private", "note": None}


def test_a_correction_keeps_a_list_of_single_values_as_it_is():
    context = Standalone({"tags": ["a"]}, DEFAULT_START)
    assert accept_corrections(order().fields, {"tags": ["b"]}, context) == {"tags": ["b"]}


def test_a_variable_for_the_form_holds_all_of_it():
    form = read(s.ORDER, variableName="order").processes[0].elements["ask"].form
    sent = LEAST | {"kind": "company", "vat": "DE1"}
    assert entered(form, {"order": sent}) == {"order": ADDED | sent}


def test_dates_choices_and_ticks():
    day = {"type": "string", "format": "date"}
    form = form_of(
        {
            "first": day | {"minimumDate": "today"},
            "last": day | {"minimumDate": "field:first", "maximumDate": "2030-12-31"},
            "size": {"type": "integer", "oneOf": [{"const": 1, "title": "S"}, {"const": 2}]},
            "days": {
                "type": "array",
                "uniqueItems": True,
                "maxItems": 1,
                "items": {"enum": [1, 2]},
            },
            "agreed": {"type": "boolean", "const": True},
        }
    )
    good = {"first": "2030-01-07", "last": "2030-01-07", "size": 2, "days": [1], "agreed": True}
    assert entered(form, good) == good
    bad = [("first", "2030-01-06"), ("last", "2030-01-06"), ("last", "2031-01-01")]
    for name, value in [*bad, ("size", 3), ("days", [1, 2]), ("agreed", False)]:
        with pytest.raises(FormRefused, match=f"variables.{name}:"):
            entered(form, good | {name: value})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_schema_is_read_in_any_unicode(encoding):
    schema = json.dumps({"properties": {"a": {"title": "Größe"}}}, ensure_ascii=False)
    file = s.model(d.line(s.with_form("ask")))
    model = read_model("p", file.content, beside={"form.json": schema.encode(encoding)})
    assert model.processes[0].fields["a"][0].label == "Größe"


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"$ref": "https://example.org/a.json"}, "names nothing in this file"),
        ({"$ref": "#"}, "nested more than 10"),
        ({"$ref": "#/properties/a"}, "refers to itself"),
        ({"type": "string", "format": "data-url"}, "format 'data-url'"),
        ({"type": "string", "default": "{{ name }}"}, "Jinja"),
        ({"type": "object", "oneOf": [{}]}, "oneOf on an object"),
        ({"type": "object", "patternProperties": {}}, "patternProperties"),
        ({"type": "array", "items": [{}]}, "not a schema"),
        ({"type": "string", "pattern": "("}, "form.json"),
        ({"type": "object", "properties": 1}, "wrong kind of value"),
    ],
)
def test_a_schema_that_cannot_be_held_to_is_refused(part, cause):
    (finding,) = read({"properties": {"a": part}}).findings
    assert (finding.severity, finding.element) == ("error", "ask")
    assert cause in finding.cause
