"""Builds small DMN files."""

from importlib.resources import files
from pathlib import Path
from xml.sax.saxutils import escape

from amends.engine.deployment.files import File
from tests.support.diagrams import element, tag

LOAN = [Path(str(files("amends.samples.loan") / name)) for name in ("loan.bpmn", "loan.dmn")]
APPLICATION = {"amount": 10000, "months": 36, "income": 3000, "creditScore": 720}
APPLICATION |= {"hasDefaulted": False}
CAMUNDA, FLOWABLE = "http://camunda.org/schema/1.0/dmn", "http://www.flowable.org/dmn"


def dmn(*parts, name="rules.dmn", namespace="tests", **attributes):
    root = {"xmlns": "https://www.omg.org/spec/DMN/20191111/MODEL/", "namespace": namespace}
    return File(name, tag("definitions", "\n".join(["", *parts]), **root | attributes).encode())


def stricter_loan():
    return File("loan.dmn", LOAN[1].read_bytes().replace(b"700", b"740"))


def decision(key, logic, *needs, kind=None, **attributes):
    required = "".join(
        tag("informationRequirement", tag("requiredDecision", href=n)) for n in needs
    )
    variable = tag("variable", name=key, typeRef=kind)
    return tag("decision", variable + required + logic, id=key, name=key, **attributes)


def text(kind, code, **attributes):
    return tag(kind, tag("text", escape(code)), **attributes)


def formula(code):
    return text("literalExpression", code)


def table(heading, *rules, policy="UNIQUE", **attributes):
    """`heading` is `age:number:>= 0 | kind => fee`, and a rule `< 18 | "a" => 5`, on its own line.

    A column is its expression or name, then its type, and then its allowed values.
    """
    inputs, outputs = ([[*c.split(":", 2), "", ""] for c in side] for side in _cells(heading))
    parts = [
        tag("input", text("inputExpression", c[0], typeRef=c[1] or None) + _allowed("input", c[2]))
        for c in inputs
    ]
    parts += [
        tag("output", _allowed("output", c[2]), name=c[0], typeRef=c[1] or None) for c in outputs
    ]
    for tests, results in map(_cells, rules):
        entries = [text("inputEntry", each) for each in tests]
        entries += [text("outputEntry", each) for each in results]
        parts.append("\n" + tag("rule", "".join(entries)))
    return tag("decisionTable", "".join(parts), hitPolicy=policy, **attributes)


def deciding(element_id, key, result="result", shape="singleEntry", **keywords):
    options = {"decisionRef": key, "resultVariable": result, "mapDecisionResult": shape}
    return element("businessRuleTask", element_id, **options, **keywords)


def _cells(line):
    return [[cell.strip() for cell in side.split(" | ")] for side in line.split(" => ")]


def _allowed(side, values):
    return text(f"{side}Values", values) if values else ""
