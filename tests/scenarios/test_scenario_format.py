from decimal import Decimal

import pytest

from amends.engine.testing.scenario import read_scenario
from amends.engine.testing.yaml_values import Malformed

HEAD = "deploy: [p.bpmn]\nsteps:\n"


def step(text):
    return read_scenario(f"{HEAD}  - {text}\n".encode()).steps[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    text = f"{HEAD}  - start: p\n    key: Müller\n".replace("\n", "\r\n")
    assert read_scenario(text.encode(encoding)).steps[0].options == {"key": "Müller"}


@pytest.mark.parametrize("word", ["4711", "0815", "010", "1.10", "1e3", "no", "on", "2030-01-07"])
def test_keys_and_element_ids_stay_as_typed(word):
    assert step(f"{{start: p, key: {word}}}").options == {"key": word}
    assert step(f"expect: {{open: [{word}], completed: {{{word}: 1}}}}").subject == {
        "open": [word],
        "completed": {word: 1},
    }


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("0.10", Decimal("0.10")),
        ("12345678901234567890.123456789", Decimal("12345678901234567890.123456789")),
        ("-7", -7),
        ("1e3", Decimal("1e3")),
        ("0815", "0815"),
        ("12:30", "12:30"),
        ("2030-01-07", "2030-01-07"),
        ("2030-01-07T09:00:00Z", "2030-01-07T09:00:00Z"),
        ("'7'", "7"),
        ("!!str 7", "7"),
        ("'no'", "no"),
        ("True", True),
        ("null", None),
        ("[1, {a: false}]", [1, {"a": False}]),
    ],
)
def test_values(typed, value):
    assert repr(step(f"set: {{x: {typed}}}").subject["x"]) == repr(value)


def test_anchors_and_merges():
    assert step("set: {a: &a {x: 1, y: 2}, b: {<<: *a, y: 3}}").subject["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{complet: a}", "Unknown step 'complet'. Did you mean 'complete'?"),
        ("{start: p, varibles: {}}", "Unknown key 'varibles'. Did you mean 'variables'?"),
        ("{start: p, complete: a}", "cannot both 'start' and 'complete'"),
        ("{start: p, key: a, key: b}", "'key' is given twice"),
        ("{start: p, as: lead}", "Unknown key 'as'"),
        ("{complete: a, groups: [leads]}", "needs 'as'"),
        ("{error: a}", "'code' is missing"),
        ("{fail: a, outcome: maybe}", "outcome: 'maybe' is not valid"),
        ("expect: {opne: []}", "Unknown key 'opne'"),
        ("expect: {}", "It expects nothing"),
        ("expect: {open: a}", "open: Expected a list"),
        ("expect: {cases: many}", "cases: Expected a whole number, found 'many'"),
        ("expect: {ended: 1}", "ended: Expected true or false"),
        ("expect: {state: complete}", "Did you mean 'completed'?"),
        ("{expect: {cases: 0}, rejected: true}", "Unknown key 'rejected'"),
        ("set: {covered: no}", 'Write false, or "no"'),
        ("set: {amount: 1,250}", "'250' has no value"),
        ("set: {x: !!python/name:os.system ''}", "has no meaning here"),
        ("advance: 10 days", "10 days"),
        ("refused: false", "must be true, and the only step"),
        ("start: a: b", "not valid YAML"),
    ],
)
def test_a_wrong_step_is_named_with_its_line(text, cause):
    with pytest.raises(Malformed) as raised:
        step(text)
    assert cause in str(raised.value)
    assert raised.value.line == 3


ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"deploy: [p.bpmn]", "'steps' is missing"),
        (b"deploy: [p.bpmn]\nsteps: []", "There are none"),
        (b"clock: 2030-01-07 09:00", "with its offset"),
        (b"settings: {timezone: Nowhere}", "Nowhere"),
        (b"abuot: x", "Unknown key 'abuot'"),
        ("about: Müller".encode("latin-1"), "UTF-8"),
        ("about:\N{NO-BREAK SPACE}x\ndeploy: [p.bpmn]".encode(), "no-break space"),
        (b"a: &a [*a]", "nested too deeply"),
        (f"a0: &a0 x\n{ALIASES}".encode(), "more than 1,000,000 values"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_wrong_file(content, cause):
    with pytest.raises(Malformed, match=cause):
        read_scenario(content)
