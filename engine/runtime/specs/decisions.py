"""The business rule task: it evaluates a decision inside its step, with no job."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from msgspec import Struct

from amends.engine.expressions import Expression, to_text
from amends.engine.runtime.effects import EvaluationRow
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.values import Packed, Values, admit, admit_all
from amends.engine.runtime.work import Fault

if TYPE_CHECKING:
    from amends.engine.decisions import graph, models
    from amends.engine.runtime.token import Token

WHOLE_RESULT = "decisionResult"
"""As in Camunda, the rows are visible under this name to output mappings and listeners."""
SHAPES = ("resultList", "singleResult", "singleEntry", "collectEntries")
AS_DECIDED = "as decided"
"""The shape that the table gives its result, and null if no rule matches."""
RESULT = "result"


class Decision(NamedTuple):
    """One deployed version."""

    number: int
    element: graph.Element
    model: models.Model


class Decided(Struct, omit_defaults=True):
    """What the history keeps of an evaluation."""

    key: str
    version: int
    inputs: Packed
    rules: dict[str, list[int]]
    result: Packed
    """One value, under the name RESULT."""
    absent: list[str] = []


class DecisionTask(Element):
    called: Expression
    binding: Literal["latest", "deployment", "version", "versionTag"] = "latest"
    pinned: Expression | None = None
    """The number or the tag of the version."""
    result_variable: str | None = None
    shape = "resultList"
    is_flowable = False
    """Each output becomes a variable, and a decision of another deployment will do."""
    needs_a_hit: Expression | None = None

    def begin(self, token: Token) -> None:
        """The work is in `resume`: a token that fails there waits, so corrections reach it."""

    def resume(self, token: Token) -> None:
        decision, visible = self._decision(token), token.visible()
        evaluation = decision.element.evaluate(_Variables(token, visible), token.now)
        results = admit_all(self._results(token, decision.element, evaluation))
        if (self.output_parameters or self.on_leave) and self.shape != AS_DECIDED:
            token.set_own(WHOLE_RESULT, admit(WHOLE_RESULT, evaluation.rows))
        result = {RESULT: admit(RESULT, evaluation.result)}
        case, key = token.case, decision.element.key
        inputs = case.pack({name: visible[name] for name in evaluation.inputs})
        self.take(token, results)
        decided = Decided(
            key, decision.number, inputs, evaluation.rules, case.pack(result), evaluation.absent
        )
        entry = self.finish(token, None, results, decision=decided)
        if entry is not None:
            row = EvaluationRow(case.id, entry.number, key, case.process.key, entry.at)
            case.host.effects.evaluations.append(row)

    def _decision(self, token: Token) -> Decision:
        key = to_text(self.called.evaluate(token))
        which: int | str | None = None
        if self.pinned is not None:
            which = text = to_text(self.pinned.evaluate(token))
            if self.binding == "version":
                if not (text.isdecimal() and len(text) < 10):
                    raise Fault(f"'{text}' is not a version number of the decision '{key}'.")
                which = int(text)
        elif self.binding == "deployment":
            which = self.process.decisions_deployed_with.get(key)
            if which is None and not self.is_flowable:
                raise Fault(f"The decision '{key}' was not deployed together with this process.")
        decision = token.case.host.decision(key, which)
        if decision is None:
            what = "The decision" if which is None else f"Version {which!r} of the decision"
            raise Fault(f"{what} '{key}' is not deployed.")
        return decision

    def _results(self, token: Token, called: graph.Element, evaluation: graph.Evaluation) -> Values:
        name = self.result_variable
        if name and self.shape == AS_DECIDED:
            is_unmatched = called.table is not None and not evaluation.rows
            return {name: None if is_unmatched else evaluation.result}
        if not self.is_flowable:
            return {name: _shaped(evaluation.rows, self.shape)} if name else {}
        by_decision = evaluation.rows_by_decision
        is_strict = self.needs_a_hit and to_text(self.needs_a_hit.evaluate(token)).lower() == "true"
        if is_strict and not any(by_decision.values()):
            raise Fault(f"No rule of the decision '{called.key}' matches.")
        if any(each.table and each.table.gives_a_list for each in called.outputs or [called]):
            return {called.key: by_decision if called.outputs else evaluation.rows}
        return {
            name: value
            for rows in by_decision.values()
            for row in rows
            for name, value in row.items()
        }


def _shaped(rows: list[dict[str, Any]], shape: str) -> Any:
    if shape == "resultList":
        return rows
    if shape != "collectEntries" and len(rows) > 1:
        raise Fault(f"The decision has {len(rows)} results, but {shape} takes one.")
    if shape == "singleResult":
        return rows[0] if rows else None
    if len(names := {name for row in rows for name in row}) > 1:
        raise Fault(
            f"The decision has the outputs {', '.join(sorted(names))}, but {shape} takes one."
        )
    entries = [value for row in rows for value in row.values()]
    return entries if shape == "collectEntries" else next(iter(entries), None)


class _Variables(Mapping[str, Any]):
    """A large value is loaded only if the decision reads it."""

    def __init__(self, token: Token, visible: Values) -> None:
        self._read, self._visible = token.case.read, visible

    def __getitem__(self, name: str) -> Any:
        return self._read(self._visible[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._visible)

    def __len__(self) -> int:
        return len(self._visible)
