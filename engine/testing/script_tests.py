"""Runs the unit tests that SpiffArena's editor keeps in a script task."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from amends.client.values import decode, encode
from amends.engine.bpmn.nodes import Document
from amends.engine.bpmn.spiff.extensions import extension
from amends.engine.deployment.folders import files_below, read_file
from amends.engine.expressions import ExpressionError, compile_script
from amends.engine.expressions.standalone import Standalone
from amends.engine.findings import ModelRefused
from amends.engine.runtime.values import is_same_value
from amends.engine.testing.decision_tests import Outcome
from amends.engine.testing.kit import DEFAULT_START


@dataclass(frozen=True)
class _Scratch(Standalone):
    variables: dict[str, Any]

    def assign(self, name: str, value: Any) -> None:
        self.variables[name] = value

    def unassign(self, name: str) -> None:
        del self.variables[name]


def script_test_files(path: Path) -> list[Path]:
    files = files_below(path) if path.is_dir() else [path]
    models = (each for each in files if each.suffix.lower() == ".bpmn" and each.is_file())
    # Without its zero bytes, a file in UTF-16 reads like any other.
    return [each for each in models if b":unitTest " in read_file(each).replace(b"\0", b"")]


def run_script_tests(path: Path) -> Iterator[Outcome]:
    try:
        document = Document(str(path), read_file(path))
    except ModelRefused as refused:
        yield Outcome(str(path), str(refused))
        return
    for node in document.root.descendants():
        tests = extension(node, "unitTests") if node.kind == "scriptTask" else None
        script = node.child("script")
        for test in tests or ():
            place = f"{path}:{node.xml.sourceline}: {node.label}: {test['id']}"
            yield Outcome(place, _failure((script and script.xml.text) or "", test))
    yield from (Outcome(each.place, each.cause) for each in document.findings)


def _failure(script: str, test: dict[str, str | None]) -> str | None:
    """As in SpiffArena, what is expected is all of the variables afterwards."""
    try:
        given, expected = (
            msgspec.convert(decode(test[part] or ""), dict[str, Any])
            for part in ("inputJson", "expectedOutputJson")
        )
    except (msgspec.DecodeError, ArithmeticError, RecursionError) as error:
        return f"Its input and its expected output must be JSON objects: {error}."
    try:
        compile_script(script).evaluate(_Scratch(given, DEFAULT_START))
    except ExpressionError as error:
        return f"The script fails: {error}."
    lines = [
        f"{name}: expected {_shown(expected, name)}, actual {_shown(given, name)}"
        for name in expected | given
        if name not in expected.keys() & given.keys()
        or not is_same_value(expected[name], given[name])
    ]
    return "\n  ".join(lines) or None


def _shown(variables: dict[str, Any], name: str) -> str:
    return f"{encode(variables[name]).decode():.2000}" if name in variables else "no such variable"
