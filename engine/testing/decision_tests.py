"""Runs test files in the format of the DMN Technology Compatibility Kit (`testCases.xsd`)."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from amends.engine.decisions import is_decision_file
from amends.engine.decisions.deciding import Deciding
from amends.engine.decisions.files import read_file
from amends.engine.decisions.graph import Element, Frame
from amends.engine.decisions.models import Model
from amends.engine.decisions.source import MAX_FILE_BYTES, Xml, name_of
from amends.engine.errors import Rejected
from amends.engine.expressions import ExpressionError
from amends.engine.expressions.feel import temporal
from amends.engine.expressions.feel.operators import NUMBERS, same
from amends.engine.expressions.feel.run import Run
from amends.engine.expressions.feel.values import DECIMAL128, as_text, kind_of
from amends.engine.testing.coverage import RuleCoverage
from amends.engine.xml_files import parse

_NAMESPACE = "http://www.omg.org/spec/DMN/20160719/testcase"
_XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
_START = re.compile(rb"<(\w+:)?testCases[\s>/]")
_TOLERANCE = Decimal("0.00000001")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def _number(text: str) -> Decimal | None:
    return number if (number := Decimal(text)).is_finite() else None


_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("decimal", "double", "float", "integer", "int", "long", "short"), _number),
    **dict.fromkeys(("duration", "dayTimeDuration", "yearMonthDuration"), temporal.parse_duration),
    "boolean": lambda text: _BOOLEANS[text.lower()],
    "date": temporal.parse_date,
    "time": temporal.parse_time,
    "dateTime": temporal.parse_date_time,
}


class Outcome(NamedTuple):
    place: str
    failure: str | None


def decision_test_files(path: Path) -> list[Path]:
    below = (each.relative_to(path) for each in sorted(path.rglob("*.xml")))
    visible = [path / each for each in below if not any(p.startswith(".") for p in each.parts)]
    files = visible if path.is_dir() else [path]
    return [each for each in files if each.suffix.lower() == ".xml" and _is_test_file(each)]


def _is_test_file(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            # Without its zero bytes, the start of a file in UTF-16 reads like any other.
            return bool(_START.search(stream.read(16_384).replace(b"\0", b"")))
    except OSError:
        return False


def run_decision_tests(path: Path, coverage: RuleCoverage) -> Iterator[Outcome]:
    """One outcome for each `testCase`."""
    cases: list[Xml] = []
    try:
        root_tag = rf"(\{{{_NAMESPACE}\}})?testCases"
        root: Xml = parse(str(path), path.read_bytes(), "DMN test", root_tag, MAX_FILE_BYTES)
        cases = root.findall("{*}testCase")
        if not cases:
            raise Rejected("It has no testCase.")
        file = _model_file(path, (root.findtext("{*}modelName") or "").strip())
        model = read_file(file)
    except (Rejected, OSError) as error:
        yield from [Outcome(str(path), str(error))] * max(len(cases), 1)
        return
    for each in model.with_imports():
        coverage.add_model(file.with_name(each.source.name), each)
    for number, case in enumerate(cases, 1):
        place = f"{path}:{case.sourceline}: {case.get('id') or case.get('name') or number}"
        try:
            yield Outcome(place, "\n  ".join(_run(case, model, coverage)) or None)
        except Rejected as error:
            yield Outcome(place, str(error))


def _model_file(path: Path, name: str) -> Path:
    if name:
        file = path.parent / name
        return file if file.exists() or file.suffix else file.with_suffix(".dmn")
    found = [each for each in path.parent.iterdir() if is_decision_file(each.name)]
    if len(found) != 1:
        raise Rejected("It needs a modelName, which names the file of its decisions.")
    return found[0]


def _run(case: Xml, model: Model, coverage: RuleCoverage) -> list[str]:
    given = {(e.get("namespace", ""), name_of(e)): _value(e) for e in case.iterfind("{*}inputNode")}
    variables = {name: value for (namespace, name), value in given.items() if not namespace}
    nodes, failures, runs = case.findall("{*}resultNode"), [], []
    if not nodes:
        raise Rejected("It has no resultNode, so it checks nothing.")
    for node in nodes:
        name, expected = name_of(node), _value(node.find("{*}expected"))
        element = _element(model, name_of(case, "invocableName") or name, node.get("namespace"))
        runs.append(run := Deciding(variables, None))
        run.qualified = given
        try:
            actual, is_broken = run.do(Frame().called, element), False
        except ExpressionError as error:
            actual, is_broken, run.failure = None, True, str(error)
        if element.kind == "service" and element is not model.find(name):
            actual = element.by_name(actual).get(name)
        expects_error = _BOOLEANS.get(node.get("errorResult", ""), False)
        if not Run().do(_agrees, expected, actual) or (is_broken and not expects_error):
            shown = [
                Run().do(lambda each: as_text(each, quoted=True), v) for v in (expected, actual)
            ]
            failures += [f"{name}", f"expected: {shown[0]:.2000}", f"actual:   {shown[1]:.2000}"]
            failures += filter(None, [run.failure])
    for run in () if failures else runs:
        for table, numbers in run.matched.items():
            coverage.reach(table, numbers)
    return failures


def _element(model: Model, name: str, namespace: str | None) -> Element:
    homes = [each for each in model.with_imports() if each.source.namespace == namespace]
    found = (each.find(name) for each in homes or model.with_imports())
    if (element := next(filter(None, found), None)) is None:
        raise Rejected(f"{model.source.name} has no decision '{name}'.")
    return element


def _value(xml: Xml) -> Any:
    if xml is None or _BOOLEANS.get(xml.get(f"{_XSI}nil")):
        return None
    if (items := xml.find("{*}list")) is not None:
        is_nil = _BOOLEANS.get(items.get(f"{_XSI}nil"))
        return None if is_nil else [_value(each) for each in items.iterfind("{*}item")]
    if (value := xml.find("{*}value")) is None:
        return {each.get("name", ""): _value(each) for each in xml.iterfind("{*}component")}
    if _BOOLEANS.get(value.get(f"{_XSI}nil")):
        return None
    kind, text = value.get(f"{_XSI}type", "").rpartition(":")[2], value.text or ""
    try:
        return _READERS[kind](text.strip()) if kind in _READERS else text
    except (ArithmeticError, KeyError, ValueError):
        raise Rejected(f"Line {value.sourceline}: {text!r:.80} is not a {kind}.") from None


def _agrees(expected: Any, actual: Any) -> bool:
    if kind_of(expected) != kind_of(actual):
        return False
    if type(expected) in NUMBERS:
        return DECIMAL128.subtract(expected, actual).copy_abs() < _TOLERANCE
    if type(expected) is list:
        return len(expected) == len(actual) and all(map(_agrees, expected, actual))
    if type(expected) is dict:
        return expected.keys() == actual.keys() and all(
            _agrees(expected[k], actual[k]) for k in actual
        )
    if type(expected) in (temporal.Time, temporal.DateTime):
        return bool((expected.instant, expected.offset) == (actual.instant, actual.offset))
    return same(expected, actual)
