"""Decisions from a file, where the TCK does not reach: dialects, failures and the index."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product
from zoneinfo import ZoneInfo

import pytest

from amends.engine.decisions.files import DecisionFailed, ModelRefused, load
from amends.engine.deployment.files import File
from amends.engine.errors import NotFound
from amends.engine.expressions.feel.compiler import STANDARD
from amends.engine.expressions.feel.run import Run
from tests.support.decisions import (
    APPLICATION,
    CAMUNDA,
    FLOWABLE,
    LOAN,
    decision,
    dmn,
    formula,
    table,
)
from tests.support.diagrams import tag

FEES = ("age => fee", "< 18 => 5", ">= 16 => 9")
VAT = ("kind | vatId => rate", '"person" | - => 19', '- | "DE1" => 0', "- | - => 7")
OVER = ("a => x", "> limit => 1", "- => 2")


def test_the_sample():
    offer = load(LOAN[1]).evaluate("Offer", APPLICATION | {"income": 3000.5, "unread": 1})
    assert offer.result == {"verdict": "approve", "monthly": Decimal("304.22")}
    assert offer.rules == {"risk": [1], "offer": [1]}
    assert offer.inputs.keys() == APPLICATION.keys()
    with pytest.raises(NotFound, match="It has: risk, instalment, offer"):
        load(LOAN[1]).evaluate("ofer", {})


@pytest.mark.parametrize(
    ("logic", "variables", "cause"),
    [
        (table(*FEES), {"age": 17}, "rules 1 and 2 match, but the hit policy UNIQUE"),
        (table(*FEES, policy="ANY"), {"age": 17}, "rules 1 and 2 match with different outputs"),
        (table(*FEES), {"agee": 3}, "there is no variable 'age'"),
        (table(*FEES), {"age": "3"}, 'is the string "3", but the rules test a number'),
        (table("age:number:>= 0 => fee", "- => 1"), {"age": -1}, "not one of >= 0"),
        (table("age:integer => fee", "- => 1"), {"age": 1.5}, "not among the whole numbers"),
        (table("age => fee:string", "- => 1"), {"age": 1}, "rule 1 does not fit its type"),
        (table("age => fee", "- => 1 / age"), {"age": 0}, "division by zero"),
        (table("who.age => fee", "> 1 => 1"), {"who": {}}, "a context has no 'age'"),
        (table(*VAT, policy="FIRST"), {"kind": "firm"}, "there is no variable 'vatId'"),
        (table(*VAT, policy="COLLECT"), {"kind": "person"}, "there is no variable 'vatId'"),
        (table("a => x", "not(1) => 1", "- => 2", policy="FIRST"), {}, "no variable 'a'"),
        (table(*OVER, policy="FIRST"), {"a": "900", "limit": 5}, "rule 1.* cannot be compared"),
        (table(*OVER, policy="FIRST"), {"a": 900}, "rule 1, there is no variable 'limit'"),
        (table("a => x", '"x" => 1'), {"a": ["x", "y"]}, "a list cannot be compared"),
        (formula('if age > 3 then "a" else "b"'), {}, "there is no variable 'age'"),
        (formula("for i in 1..age return i"), {"age": 10**9}, "more than 1,000,000 items"),
        (formula("function(a) a"), {}, "no variable can hold"),
    ],
)
def test_a_failure_names_its_cause(loaded, logic, variables, cause):
    with pytest.raises(DecisionFailed, match=f"'d' failed: .*{cause}"):
        loaded(dmn(decision("d", logic))).evaluate("d", variables)


@pytest.mark.parametrize(
    ("logic", "variables", "result"),
    [
        (table("code => fee", "null => 1", '"a" => 2'), {}, 1),
        (table("code => fee", "? = null => 1", "? > 3 => 2"), {}, 1),
        (table("code => fee", "not(is defined(?)) => 1", "? > 3 => 2"), {}, 1),
        (table(*VAT, policy="FIRST"), {"kind": "person"}, 19),
        (table("a | b => x", "> limit | ? > 5 => 1"), {"a": 1, "b": 1}, None),
        (table(" => x", "vip => 1", "not(vip) => 2"), {"vip": True}, 1),
        (table(" => x", "vip => 1", "a > 5 => 2"), {"vip": False, "a": 6}, 2),
        (table("get or else(age, 20) => fee", *FEES[1:]), {}, 9),
        (table(*FEES), {"age": None}, None),
        (table("a | a => x", "> 1 | < 5 => 1", "- | >= 5 => 2"), {"a": 3}, 1),
        (table("a => x", "> limit => 1", "? < 0 => 2"), {"a": 3, "limit": 2}, 1),
        (table(*FEES, policy="COLLECT", aggregation="MAX"), {"age": 17}, 9),
        (table("a => x", "- => 1", "- => 1", policy="COLLECT", aggregation="COUNT"), {"a": 1}, 2),
        (table("a => x", "1 => 1", policy="COLLECT"), {"a": 2}, []),
        (table("due => x", '< @"2030-01-02" => due'), {"due": "2030-01-01"}, "2030-01-01"),
        (table("due:date => x", "< today() => 1"), {"due": "2030-01-01T09:00:00.000+0100"}, 1),
        (
            formula('[due + @"P1M", now() - @"2030-03-03"]'),
            {"due": date(2030, 1, 31)},
            ["2030-02-28", "P1D"],
        ),
        (formula('@"2030-07-01T12:00:00@Europe/Rome"'), {}, "2030-07-01T12:00:00+02:00"),
    ],
)
def test_results(loaded, logic, variables, result):
    now = datetime(2030, 3, 4, tzinfo=UTC)
    assert loaded(dmn(decision("d", logic))).evaluate("d", variables, now).result == result


@pytest.mark.parametrize(
    "logic",
    [
        formula('time(now()) > time("00:15:00")'),
        formula('now() = date and time("2030-07-01T00:30:00")'),
        formula('now() - today() = duration("PT30M")'),
        table("now() => x", '< @"2030-07-01" => false', '>= @"2030-07-01" => true'),
        table("time(now()) => x", '[@"00:00:00"..@"01:00:00"] => true'),
        table("today() => x", '< @"2030-06-30T23:00:00Z" => true'),
    ],
)
def test_a_time_with_no_zone_is_in_the_zone_of_the_clock(loaded, logic):
    now = datetime(2030, 7, 1, 0, 30, tzinfo=ZoneInfo("Europe/Berlin"))
    assert loaded(dmn(decision("d", logic))).evaluate("d", {}, now).result is True


def test_as_in_camunda(loaded):
    """Values are converted, allowed ones are hints, and a decision is known by its outputs."""
    season = table(
        'month:integer | who:string:"ann" | at:date => season:string | warm:boolean',
        '[6..8] | - | > date and time("2030-01-01T10:00:00") => "summer" | true',
    )
    dish = table("season | warm => dish | note", 'cellInput = "summer" | true => "salad" | ')
    file = dmn(
        decision("Dish_1", dish, "#Season_1"), decision("Season_1", season), namespace=CAMUNDA
    )
    found = loaded(file).evaluate("Dish_1", {"month": "7", "who": 5, "at": "2030-01-01T11:00:00Z"})
    assert (found.result, found.rows) == ({"dish": "salad", "note": None}, [{"dish": "salad"}])


def as_the_modeler_saves(key, logic, *needs):
    """A table has no variable, and `in-…` is a drawn input."""
    kinds = ("requiredInput" if n.startswith("in-") else "requiredDecision" for n in needs)
    links = (tag(kind, href=f"#{n}") for kind, n in zip(kinds, needs, strict=True))
    required = "".join(tag("informationRequirement", each) for each in links)
    return tag("decision", required + logic, id=key, name=key)


@pytest.mark.parametrize(
    ("reads", "variables", "platform", "result"),
    [
        ("grade", {"grade": "stale"}, "Camunda Platform", "B"),
        ("score", {}, "Camunda Platform", 7),
        ("risk", {}, "Camunda Platform", "low"),
        ("rating", {"rating": "AAA"}, "Camunda Platform", "AAA"),
        ("rating", {}, "Camunda Platform", 7),
        ("rating", {"rating": "AAA"}, "Camunda Cloud", 7),
        ("risk.risk", {}, "Camunda Cloud", "low"),
    ],
)
def test_what_a_name_means_in_camundas_graphs(loaded, reads, variables, platform, result):
    file = dmn(
        tag("inputData", id="in-score", name="score"),
        as_the_modeler_saves("base", table("1 => grade", '- => "B"')),
        as_the_modeler_saves("rating", table("1 => score", "- => 7"), "base"),
        as_the_modeler_saves("risk", table("1 => risk | why", '- => "low" | "none"')),
        as_the_modeler_saves("d", formula(reads), "rating", "risk", "in-score"),
        namespace=CAMUNDA,
        **{"xmlns:m": "http://camunda.org/schema/modeler/1.0", "m:executionPlatform": platform},
    )
    assert loaded(file).evaluate("d", variables).result == result


def test_an_integer_output_has_no_fraction(loaded):
    file = dmn(decision("d", table("a => half:integer", "- => a * 0.5")), namespace=CAMUNDA)
    assert repr(loaded(file).evaluate("d", {"a": 100}).result) == "50"


def test_tables_in_juel(loaded):
    logic = table(
        "order.total * 2 => fee",
        "cellInput > 100 && vip => ${order.total / 10}",
        "${cellInput <= 100} => 'none'",
    )
    decisions = loaded(dmn(decision("d", logic), namespace=CAMUNDA, expressionLanguage="juel"))
    results = [
        decisions.evaluate("d", {"order": {"total": n}, "vip": True}).result for n in (55, 5)
    ]
    assert results == [Decimal("5.5"), "none"]


def test_as_in_flowable(loaded):
    logic = table(
        "n:number | s:string | day:date => out:string",
        "== 1 | \"a\" | - => 'one'",
        "> 1 | .startsWith('b') | < date:toDate('2030-01-02') => s.concat('!')",
    )
    decisions = loaded(dmn(decision("d", logic), namespace=FLOWABLE))
    asked = ({"n": 1, "s": "a", "day": None}, {"n": 2, "s": "be", "day": "2030-01-01"})
    assert [decisions.evaluate("d", each).result for each in asked] == ["one", "be!"]


def test_dmn_1_1(loaded):
    types = tag("itemDefinition", tag("typeRef", "feel:number"), name="tAge")
    root = {"xmlns": "http://www.omg.org/spec/DMN/20151101/dmn.xsd"}
    decisions = loaded(dmn(types, decision("d", formula("age"), kind="tns:tAge"), **root))
    assert decisions.evaluate("d", {"age": [3]}).result == 3


def test_the_index_finds_what_a_scan_finds(loaded):
    chance = random.Random(16)

    def entry(values):
        a, b = sorted(chance.choices(values, k=2))
        plain = f"{a}|< {a}|>= {a}|!= {a}|[{a}..{b})|]{a}..{b}]|[{b}..{a}]|{a}, > {b}|[{a}, {b}]"
        one = chance.choice([*plain.split("|"), "null", "!= null", f"? > {a}", '"x"', "limit"])
        return chance.choice(["-", one, one, f"not({one})"])

    kinds = ["1", "2", "2.5", "4"], ['"a"', '"b"', '"d"']
    rules = [[entry(values) for values in kinds] for _ in range(300)]
    lines = (f"{a} | {b} => {number}" for number, (a, b) in enumerate(rules, 1))
    decisions = loaded(dmn(decision("d", table("a | b => n", *lines, policy="COLLECT"))))
    compiled = [[STANDARD.tests(each).run for each in rule] for rule in rules]
    numbers = [None, 0, 1, Decimal("1.5"), 2, Decimal("2.5"), 3, 4, 5, "x", True, [2]]
    for values in product(numbers, [None, "", "a", "b", "c", "d", "x", 2]):
        scanned = [
            number
            for number, tests in enumerate(compiled, 1)
            if all(
                Run().do(t, {"?": v, "limit": 2}) is True
                for t, v in zip(tests, values, strict=True)
            )
        ]
        variables = dict(zip("ab", values, strict=True)) | {"limit": 2}
        assert decisions.find("d").attempt(variables).rules["d"] == scanned, values


@pytest.mark.parametrize(
    ("file", "finding"),
    [
        (dmn(decision("d", table("a => b", "1 => 1", "<< 1 => 2"))), r":4: d: Rule 2: cannot read"),
        (dmn(decision("d", table("a => b", "1 | 2 => 1"))), ":3: d: Rule 1 has 2 input"),
        (dmn(decision("d", table("a => b", 'date("2030-02-30") => 1'))), ":3: d: Rule 1: date"),
        (dmn(decision("d", table("a => b", policy="LAST"))), "no hit policy 'LAST'"),
        (dmn(decision("d", table("a => b | b"))), "a name of its own"),
        (
            dmn(decision("d", table("a => b | c", policy="COLLECT", aggregation="SUM"))),
            "one output",
        ),
        (dmn(decision("d", formula("1"), "#e")), "requiredDecision '#e' does not exist"),
        (dmn(decision("d", formula("1"), "#e"), decision("e", formula("1"), "#d")), "in a circle"),
        (dmn(decision("d", formula("1")), decision("d", formula("2"))), ":3: d: .* used twice"),
        (dmn(decision("d", formula("1"), kind="colour")), "no type 'colour'"),
        (dmn(decision("d", formula("lenght(a)"))), r"no function lenght\(\)"),
        (dmn(decision("d", tag("functionDefinition", kind="Java"))), "External functions"),
        (dmn(decision("d", tag("decisionTabel"))), "cannot hold a decisionTabel"),
        (
            dmn(decision("d", formula("1")), expressionLanguage="groovy"),
            "'groovy' is not supported",
        ),
        (dmn(tag("import", namespace="gone", name="g")), "'gone', which no other file has"),
        (dmn(tag("itemDefinition", tag("typeRef", "t"), name="t")), "defined by itself"),
        (File("a.dmn", b"<definitions>\n<a>"), ":2: This is not well-formed"),
        (File("a.dmn", b"<definitions/>"), "not a DMN model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_findings_name_line_and_element(loaded, file, finding):
    with pytest.raises(ModelRefused, match=finding):
        loaded(file)
