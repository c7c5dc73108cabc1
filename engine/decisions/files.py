"""Decisions straight from a file, with no database.

>>> load("loan.dmn").evaluate("offer", {"amount": 5000, ...}).result
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from amends.engine.decisions import is_decision_file
from amends.engine.decisions.graph import DecisionFailed, Element, Evaluation
from amends.engine.decisions.models import Importer, Model
from amends.engine.decisions.source import MAX_FILE_BYTES, Source
from amends.engine.errors import Invalid, NotFound
from amends.engine.expressions import ExpressionError
from amends.engine.expressions.feel.values import from_python
from amends.engine.findings import ModelRefused

__all__ = ["DecisionFailed", "Decisions", "Evaluation", "ModelRefused", "load"]


class Decisions:
    def __init__(self, model: Model) -> None:
        self.model = model

    def find(self, decision: str) -> Element:
        """By its id or its name."""
        found = self.model.find(decision)
        if found is None or found.kind == "input":
            keys = ", ".join(each.key for each in self.model.decisions[:30]) or "none"
            name = self.model.source.name
            raise NotFound(f"{name} has no decision '{decision:.255}'. It has: {keys}.")
        return found

    def evaluate(
        self, decision: str, variables: Mapping[str, Any], now: datetime | None = None
    ) -> Evaluation:
        """Takes JSON values, and Python's dates, times and durations. Raises DecisionFailed."""
        try:
            values = from_python(variables)
        except (ExpressionError, RecursionError) as error:
            raise Invalid(f"The variables cannot be used: {error}.") from None
        return self.find(decision).evaluate(values, now)


def load(path: str | PathLike[str]) -> Decisions:
    """What the file imports is looked for in its folder. Raises ModelRefused."""
    model = read_file(Path(path))
    if any(each.source.error_count for each in model.with_imports()):
        raise ModelRefused([f for each in model.with_imports() for f in each.source.findings])
    return Decisions(model)


def read_file(path: Path) -> Model:
    """Also a model that has errors in some of its elements."""
    sources = [_source(path)]
    if sources[0].all(sources[0].root, "import"):
        for other in sorted(path.parent.iterdir()):
            if is_decision_file(other.name) and other.name != path.name:
                with suppress(ModelRefused, OSError):
                    sources.append(_source(other))
    return Importer(sources).model(sources[0])


def _source(path: Path) -> Source:
    with path.open("rb") as stream:
        return Source(path.name, stream.read(MAX_FILE_BYTES + 1))
