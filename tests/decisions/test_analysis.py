"""Overlaps, dead rules and gaps, found at upload."""

import random
import re
from itertools import combinations, product

import pytest

from amends.engine.decisions.analysis import analyse
from amends.engine.decisions.models import read_models
from tests.support.decisions import LOAN, decision, dmn, table


def analysed(logic, **options):
    (model,), _ = read_models([("t.dmn", dmn(decision("d", logic)).content)])
    analyse([model], **options)
    return model, [each.cause for each in model.source.findings]


def test_the_sample_has_no_findings():
    models, _ = read_models([("loan.dmn", LOAN[1].read_bytes())])
    analyse(models)
    assert not models[0].source.findings


@pytest.mark.parametrize(
    ("logic", "expected"),
    [
        (table("a => x", "<= 5 => 1", ">= 5 => 2"), ["Rules 1 and 2 overlap.*both match a = 5"]),
        (table("a => x", "<= 5 => 1", ">= 5 => 1.0", policy="ANY"), []),
        (table("a => x", "<= 5 => 1", ">= 5 => 2", policy="ANY"), ["with different outputs"]),
        (table("a => x", "<= 5 => 1", ">= 6 => 2"), ["gap: no rule matches a = 5.5"]),
        (table("a:integer => x", "<= 5 => 1", ">= 6 => 2"), []),
        (table("a => x", '<= @"2030-01-01" => 1', '>= @"2030-01-02" => 2'), []),
        (table("a => x", '< @"2030-01-01" => 1', '> @"2030-01-01" => 2'), ["a = 2030-01-01"]),
        (table("a => x", "true => 1"), ["no rule matches a = false"]),
        (table("a => x", '"a" => 1'), ['no rule matches a = "other"']),
        (table('a::"a", "b" => x', '"a" => 1', '"c" => 2'), ["Rule 2 can never", 'a = "b"']),
        (table("a => x", "[5..1] => 1", "- => 2"), ["Rule 1 can never match"]),
        (table("a | a => x", "> 1 | < 5 => 1", "<= 1 | - => 2", "- | >= 5 => 3"), []),
        (
            table("a => x", "< 5 => 1", ">= 5 => 2", "[4..6] => 3", policy="FIRST"),
            ["Rule 3 can never match under FIRST: rules 1 and 2 .*a = 4"],
        ),
        (table("a => x", "< 5 => 1", ">= 5 => 2", "null => 3", policy="FIRST"), []),
        (
            table("a => x::2, 1", "< 5 => 1", "- => 2", policy="PRIORITY"),
            ["Rule 1 can never match under PRIORITY"],
        ),
        (table("a => x", "< limit => 1", ">= 5 => 2"), []),
        (table("a => x", "1 => 1", "1 => 2", policy="COLLECT"), []),
    ],
)
def test_findings(logic, expected):
    _, found = analysed(logic)
    assert len(found) == len(expected), found
    assert all(map(re.search, expected, found)), found


def test_findings_agree_with_trying_every_input():
    chance = random.Random(16)
    entries = ["-", "1", "< 2", ">= 2", "[1..3)", "not(2)", "0, 3", "> 2"]
    points = list(product(range(-1, 5), repeat=2))
    for _ in range(100):
        count = chance.randint(2, 6)
        rules = [f"{' | '.join(chance.choices(entries, k=2))} => {n + 1}" for n in range(count)]
        unique, first, (model, _) = (
            analysed(table("a:integer | b:integer => n", *rules, policy=policy))
            for policy in ("UNIQUE", "FIRST", "COLLECT")
        )
        hits = {(a, b): model.find("d").evaluate({"a": a, "b": b}).result for a, b in points}
        said = " ".join(unique[1])
        overlaps = re.findall(r"Rules (\d) and (\d) overlap.*?a = (-?\d), b = (-?\d)", said)
        assert all({int(m), int(n)} <= {*hits[int(a), int(b)]} for m, n, a, b in overlaps)
        later = {n for each in hits.values() for _, n in combinations(each, 2)}
        assert ("gap" in said) == (not all(hits.values()))
        assert set(map(int, re.findall(r"Rules \d and (\d) overlap", said))) == later
        dead = set(range(1, count + 1)) - {each[0] for each in hits.values() if each}
        assert set(map(int, re.findall(r"Rule (\d) can never", " ".join(first[1])))) == dead


def test_it_says_where_it_stopped_and_how_much_it_left_unsaid():
    logic = table("a => x", *["- => 1"] * 100)
    assert analysed(logic)[1][-1] == "74 more rules overlap."
    assert "stopped before it began" in analysed(logic, seconds=0)[1][0]
