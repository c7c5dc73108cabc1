"""Decision tables in Amends, SpiffWorkflow and zen-engine, on the same rules and inputs.

Each engine is called from Python as a library, and must give the expected result every time.
Times are of the processor, over all threads, in turns that are interleaved.
"""

import json
import random
import statistics
import time
from collections.abc import Callable
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple

from amends.engine.decisions.analysis import analyse
from amends.engine.decisions.files import Decisions
from amends.engine.decisions.models import read_models
from amends.engine.deployment.files import File
from tests.support import decisions as build

SIZES, TURNS, SECONDS_PER_TURN = (10, 1000, 10_000), 5, 0.5
REGIONS = ("north", "south", "east", "west", "abroad")
Evaluate = Callable[[dict[str, Any]], Any]


class Rule(NamedTuple):
    region: str
    is_member: bool
    low: int
    high: int
    fee: int


def tariff(size: int) -> list[Rule]:
    """Bands of an amount, for each region and membership. Exactly one rule matches."""
    chance, rules = random.Random(size), []
    for region in REGIONS:
        for is_member in (True, False):
            edges = [0, *sorted(chance.sample(range(1, 10**6), size // 10 - 1)), 10**6]
            rules += [(region, is_member, *band) for band in pairwise(edges)]
    chance.shuffle(rules)
    return [Rule(*rule, fee) for fee, rule in enumerate(rules)]


def as_dmn(rules: list[Rule], policy: str = "UNIQUE") -> File:
    lines = (
        f'"{r.region}" | {json.dumps(r.is_member)} | [{r.low}..{r.high}) => {r.fee}' for r in rules
    )
    heading = "region:string | member:boolean | amount:number => fee:number"
    return build.dmn(build.decision("fee", build.table(heading, *lines, policy=policy)))


def with_amends(rules: list[Rule]) -> Evaluate:
    file = as_dmn(rules)
    decisions = Decisions(read_models([(file.name, file.content)])[0][0])
    return lambda variables: decisions.evaluate("fee", variables).result


def with_spiff(rules: list[Rule]) -> Evaluate:
    """Its entries are Python. Under UNIQUE it stops at the first rule that matches."""
    from SpiffWorkflow.bpmn.script_engine import PythonScriptEngine
    from SpiffWorkflow.dmn.engine.DMNEngine import DMNEngine
    from SpiffWorkflow.dmn.specs import model

    table = model.DecisionTable("fee", "fee", "UNIQUE")
    table.inputs = [model.Input(n, n, n, n, "") for n in ("region", "member", "amount")]
    table.outputs = [model.Output("fee", "fee", "fee", "number")]
    for r in rules:
        rule = model.Rule(str(r.fee))
        tests = repr(r.region), repr(r.is_member), f"{r.low} <= ? < {r.high}"
        for column, test in zip(table.inputs, tests, strict=True):
            rule.inputEntries.append(entry := model.InputEntry("", column))
            entry.lhs.append(test)
        rule.outputEntries.append(output := model.OutputEntry("", table.outputs[0]))
        output.text = str(r.fee)
        table.rules.append(rule)
    engine, workflow = DMNEngine(table), SimpleNamespace(script_engine=PythonScriptEngine())
    workflow.data_objects = {}
    return lambda variables: engine.result(SimpleNamespace(data=variables, workflow=workflow))[
        "fee"
    ]


def with_zen(rules: list[Rule]) -> Evaluate:
    """It has no UNIQUE, so it too stops at the first rule that matches."""
    import zen

    table = {
        "hitPolicy": "first",
        "inputs": [{"id": n, "name": n, "field": n} for n in ("region", "member", "amount")],
        "outputs": [{"id": "fee", "name": "fee", "field": "fee"}],
        "rules": [
            {"_id": str(r.fee), "region": f'"{r.region}"', "member": json.dumps(r.is_member)}
            | {"amount": f"[{r.low}..{r.high})", "fee": str(r.fee)}
            for r in rules
        ],
    }
    nodes = [{"id": n, "name": n, "type": f"{n}Node"} for n in ("input", "decisionTable", "output")]
    nodes[1] |= {"content": table}
    edges = [{"id": a["id"], "sourceId": a["id"], "targetId": b["id"]} for a, b in pairwise(nodes)]
    decision = zen.ZenEngine().create_decision(json.dumps({"nodes": nodes, "edges": edges}))
    return lambda variables: decision.evaluate(variables)["result"]["fee"]


def microseconds(evaluate: Evaluate, asked: list[Rule]) -> float:
    began, count = time.process_time(), 0
    while count < 10 or time.process_time() - began < SECONDS_PER_TURN:
        rule = asked[count % len(asked)]
        variables = {"region": rule.region, "member": rule.is_member, "amount": rule.low}
        assert evaluate(variables) == rule.fee
        count += 1
    return (time.process_time() - began) / count * 1e6


def compare(size: int) -> None:
    rules, chance = tariff(size), random.Random(0)
    engines = [make(rules) for make in (with_amends, with_spiff, with_zen)]
    for evaluate in engines:  # Some compile a rule when they first meet it.
        evaluate(
            {"region": rules[-1].region, "member": rules[-1].is_member, "amount": rules[-1].low}
        )
    asked = [chance.choices(rules, k=1000) for _ in range(TURNS)]
    turns = [[microseconds(each, some) for each in engines] for some in asked]
    ours, spiff, zen = map(statistics.median, zip(*turns, strict=True))
    figures = size, ours, spiff, zen, spiff / ours, zen / ours
    print(f"| {' | '.join(f'{each:,.0f}' for each in figures)} |")


def check(name: str, file: File) -> None:
    began = time.process_time()
    models, _ = read_models([(file.name, file.content)])
    read = time.process_time()
    analyse(models)
    checked, last = time.process_time(), models[0].source.findings[-1].cause
    print(f"{name}: read in {read - began:.1f} s, checked in {checked - read:.1f} s. {last}")


def overlapping(size: int) -> list[Rule]:
    chance = random.Random(size)
    lows = (chance.randrange(10**6) for _ in range(size))
    return [Rule(chance.choice(REGIONS), True, low, low + 20_000, n) for n, low in enumerate(lows)]


if __name__ == "__main__":
    print("| Rules | Amends, µs | SpiffWorkflow, µs | zen-engine, µs | Times Spiff | Times zen |")
    print("| ---: " * 6 + "|")
    for size in SIZES:
        compare(size)
    check("10,000 rules that do not overlap", as_dmn(tariff(10_000)))
    check("10,000 that overlap, UNIQUE", as_dmn(overlapping(10_000)))
    check("10,000 that overlap, FIRST", as_dmn(overlapping(10_000), "FIRST"))
