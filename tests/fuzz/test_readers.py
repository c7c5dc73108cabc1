"""A damaged model, decision or form is taken, or refused with findings."""

import json
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from amends.client.values import encode
from amends.engine.bpmn import ModelRefused
from amends.engine.bpmn.form_files import read_form_files
from amends.engine.decisions.parameters import parameters_of
from amends.engine.deployment import checking
from amends.engine.deployment.files import File
from amends.engine.errors import Invalid
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms import validation
from amends.engine.settings import Settings
from tests.cluster.make_fixture import SCOPES
from tests.fuzz.budget import examples
from tests.fuzz.texts import NUMBERS
from tests.support import diagrams as d
from tests.support.decisions import LOAN
from tests.support.review import CLAIM, REVIEW_FORM

NOW = datetime(2030, 3, 4, tzinfo=UTC)
RARER = d.model(
    d.line(
        d.inclusive("some"),
        d.when("${a}"),
        d.transaction("all", [d.start(), d.job("x", undo="y"), d.end("no", d.cancel)]),
        d.throw("jump", d.link("on")),
    ),
    [d.boundary("off", "all", d.cancel), d.user("again", loop=d.repeat("${b}", maximum=3))],
    [d.catch("land", d.link("on")), d.end("up", d.escalation("E"))],
    d.event_sub("side", d.timer(cycle="R2/PT1H"), d.end("fail", d.error("F"))),
)
MODELS = [
    etree.fromstring(content)
    for content in (
        *(
            files("amends.samples").joinpath(name, f"{name}.bpmn").read_bytes()
            for name in ("claim", "trip", "order")
        ),
        RARER.content,
        *(d.model(*paths, key=key).content for key, paths in SCOPES.items()),
    )
]
DRAWING = "{http://www.omg.org/spec/DD/", "{http://www.omg.org/spec/BPMN/20100524/DI"
ELEMENTS = [each for root in MODELS for each in root.iter(etree.Element)]
ATTRIBUTES = sorted({name for each in ELEMENTS for name in each.attrib})
ODD = [
    "",
    " ",
    "-1",
    "true",
    "false",
    "NaN",
    "1e999",
    "${",
    "${x}",
    "=x",
    "R/PT0S",
    "a:b",
    *NUMBERS,
]


def damage(root, chance, spares=ELEMENTS):
    elements = list(root.iter(etree.Element))
    # Most of a drawn model is its diagram.
    if chance.random() < 0.8:
        elements = [root, *(each for each in elements[1:] if not each.tag.startswith(DRAWING))]
    one, other = chance.choice(elements), chance.choice(elements)
    value = chance.choice(chance.choice([ODD, [each.get("id", "") for each in elements]]))
    match chance.choice(["set", "set", "add", "drop", "text", "tag", "remove", "copy", "move"]):
        case "set" if one.attrib:
            one.set(chance.choice(one.keys()), value)
        case "add":
            one.set(chance.choice(ATTRIBUTES), value)
        case "drop" if one.attrib:
            del one.attrib[chance.choice(one.keys())]
        case "text":
            one.text = value
        case "tag":
            one.tag = chance.choice([other.tag, chance.choice(spares).tag])
        case "remove" if one is not root:
            one.getparent().remove(one)
        case "copy":
            one.append(deepcopy(chance.choice(spares)))
        case "move" if other not in (one, *one.iterancestors()):
            one.append(other)


def read(content):
    with suppress(ModelRefused):
        checked = checking.check([File("m.bpmn", content)], Settings(), NOW, any_service=True)
        assert checked.sources or checked.findings


@examples(300)
@given(st.sampled_from(MODELS[:4]) | st.sampled_from(MODELS), st.randoms(use_true_random=True))
def test_models_with_damaged_elements(model, chance):
    root = deepcopy(model)
    for _ in range(chance.randint(1, 4)):
        damage(root, chance)
    read(etree.tostring(root))


@examples(50)
@given(st.integers(0, len(RARER.content)), st.binary(max_size=8), st.integers(0, 50))
def test_models_with_damaged_bytes(at, noise, cut):
    read(RARER.content[:at] + noise + RARER.content[at + cut :])


@pytest.fixture(scope="module")
def decision_files(shared):
    chosen = ("0004-lending", "0082-*", "0085-*", "115[0-4]-*", "0117-*", "0110-*", "0014-*")
    paths = [
        LOAN[1],
        *(p for name in chosen for p in sorted(shared.glob(f"dmn-tck/*/{name}/*.dmn"))),
    ]
    roots = [etree.fromstring(path.read_bytes()) for path in paths]
    for root in roots:
        etree.strip_elements(root, "{*}DMNDI")
    return roots, [each for root in roots for each in root.iter(etree.Element)]


@examples(200)
@given(chance=st.randoms(use_true_random=True))
def test_decisions_with_damaged_elements(decision_files, chance):
    roots, spares = decision_files
    root = deepcopy(chance.choice(roots))
    for _ in range(chance.randint(1, 4)):
        damage(root, chance, spares)
    checked = checking.check_decisions([File("d.dmn", etree.tostring(root))])
    assert checked.sources or checked.findings
    if checking.Verdict.of(checked.findings).would_deploy:
        for key, model in checked.sources.items():
            names = {each.path[0] for each in parameters_of(model.elements[key])}
            variables = {
                name: chance.choice([None, 1, "a", True, [], {}]) for name in sorted(names)
            }
            evaluation = model.elements[key].attempt(variables, NOW)
            assert evaluation.failure or encode(evaluation.result)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


FORM = json.loads(REVIEW_FORM.content)
PROPERTIES = st.sampled_from(
    [
        "type",
        "key",
        "path",
        "components",
        "conditional",
        "hide",
        "validate",
        "min",
        "max",
        "minLength",
        "maxLength",
        "pattern",
        "validationType",
        "defaultValue",
        "readonly",
        "values",
        "valuesKey",
        "valuesExpression",
        "decimalDigits",
        "increment",
        "serializeToString",
        "subtype",
        "timeSerializingFormat",
    ]
)
WORDS = "number select checklist datetime time group email utc_normalized a.b ( =1/0 =[1] \0 \ud800"
VALUES = st.recursive(
    st.sampled_from([None, True, 0, -1, 1.5, 1e308, 10**40, *ODD, *WORDS.split()]),
    lambda part: st.lists(part, max_size=2) | st.dictionaries(PROPERTIES, part, max_size=2),
    max_leaves=3,
)


@examples(300)
@given(
    st.randoms(use_true_random=True), st.lists(st.tuples(PROPERTIES, VALUES), max_size=2), VALUES
)
def test_damaged_forms_and_what_is_sent_to_them(chance, changes, sent):
    content = deepcopy(FORM)
    for name, value in changes:
        holder, key = chance.choice(list(places(content)))
        holder[name if isinstance(holder, dict) and chance.random() < 0.7 else key] = deepcopy(
            value
        )
    with suppress(ModelRefused, Invalid):
        [form] = read_form_files([("f.form", json.dumps(content).encode())])
        given_values = {each.id: sent for each in form.fields if chance.random() < 0.5}
        validation.check(form, given_values, Standalone(CLAIM, NOW))
