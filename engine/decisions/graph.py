"""A requirements graph: decisions, their inputs and knowledge, and how they are evaluated."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from amends.engine.decisions.boxes import Logic
from amends.engine.decisions.deciding import Deciding, Row, deciding
from amends.engine.decisions.item_types import from_json
from amends.engine.decisions.tables import Table
from amends.engine.errors import Invalid
from amends.engine.expressions import ExpressionError
from amends.engine.expressions.feel.iteration import Scope
from amends.engine.expressions.feel.types import ANY, Type, function_of
from amends.engine.expressions.feel.values import Function, to_json

Kind = Literal["input", "decision", "knowledge", "service"]


@dataclass(frozen=True)
class Evaluation:
    result: Any
    """As the standard has it, in JSON: dates and durations are ISO 8601 text."""
    rows: list[Row]
    """As Camunda has it: the outputs of each rule that counts, by name."""
    rows_by_decision: dict[str, list[Row]]
    """The same, by key: for a decision service, of each of its output decisions."""
    inputs: dict[str, Any]
    """The variables that were read."""
    absent: list[str]
    """The variables that were looked for, and are not there."""
    rules: dict[str, list[int]]
    """The numbers of the rules that matched, by the key of each table that was evaluated."""
    failure: str | None = None


class DecisionFailed(Invalid):
    def __init__(self, evaluation: Evaluation) -> None:
        super().__init__(evaluation.failure)
        self.evaluation = evaluation


@dataclass(eq=False)
class Element:
    kind: Kind
    key: str
    label: str
    name: str
    """Of its variable."""
    namespace: str
    is_standard: bool
    type: Type = ANY
    logic: Logic | None = None
    requires: list[tuple[str, Element]] = field(default_factory=list)
    """Each after the name of the import that it comes from, if it does."""
    outputs: list[Element] = field(default_factory=list)
    """Of a decision service, whose `requires` are its parameters."""
    flaw: str | None = None
    """Why it cannot be evaluated."""
    version_tag: str | None = None
    has_variable: bool = True
    """False for a table from Camunda 7 or Flowable, where others know it only by its outputs."""

    @cached_property
    def table(self) -> Table | None:
        """The table that is its whole logic."""
        logic = self.logic
        return logic.tables[0][0] if logic and logic.is_table else None

    @cached_property
    def producers(self) -> dict[str, list[Element]]:
        """For a name that it reads, the decisions with an output of that name, the nearest first.

        As in Camunda, these include what its required decisions require.
        """
        reads = self.logic.reads if self.logic and self.kind == "decision" else set()
        needed = [each for _, each in reversed(self.requires)]
        direct = {name for each in needed for name in each.output_names}
        if not self.is_standard and (reads - direct) & self._names_upstream:
            needed += self.reachable()[1:]
        found: dict[str, list[Element]] = {}
        for each in dict.fromkeys(needed):
            for name in reads.intersection(each.output_names):
                found.setdefault(name, []).append(each)
        return found

    @cached_property
    def output_names(self) -> list[str]:
        if self.kind != "decision" or self.logic is None:
            return []
        return (
            [each.text or self.name for each in self.table.outputs] if self.table else [self.name]
        )

    @cached_property
    def _names_upstream(self) -> set[str]:
        """Spares most decisions of a large graph the walk through it."""
        names: set[str] = set()
        for _, each in self.requires:
            names.update(each.output_names, each._names_upstream)
        return names

    @cached_property
    def named(self) -> list[tuple[str, Element]]:
        """The requirements that it knows by the name of their variable."""
        # In the other tools an input is only drawn, and does not hide a decision's output.
        hidden = () if self.is_standard else self.producers
        return [
            (prefix, each)
            for prefix, each in self.requires
            if prefix or (each.has_variable and not (each.kind == "input" and each.name in hidden))
        ]

    @cached_property
    def free_names(self) -> list[str]:
        """The other names that it reads: outputs of decisions, or the caller's variables."""
        given = {prefix or each.name for prefix, each in self.named}
        return sorted(self.logic.reads - given) if self.logic and self.kind == "decision" else []

    def required(self, name: str) -> Element | None:
        """The required decision with that id or name."""
        found = (each for _, each in self.requires if name in (each.key, each.name))
        return next((each for each in found if each.kind == "decision"), None)

    def reachable(self) -> list[Element]:
        """Itself, and all that it needs."""
        found, pending = {self: None}, [self]
        while pending:
            element = pending.pop(0)
            needed = [*element.outputs, *(each for _, each in element.requires)]
            pending += [each for each in needed if each not in found]
            found |= dict.fromkeys(needed)
        return list(found)

    @property
    def needed_keys(self) -> set[str]:
        return {each.key for each in self.reachable()[1:]}

    def tables(self) -> Iterator[Table]:
        for each in self.reachable():
            yield from (table for table, _ in (each.logic.tables if each.logic else ()))

    def evaluate(self, variables: Mapping[str, Any], now: datetime | None = None) -> Evaluation:
        """The variables are JSON, with exact numbers. Raises DecisionFailed."""
        evaluation = self.attempt(variables, now)
        if evaluation.failure:
            raise DecisionFailed(evaluation)
        return evaluation

    def attempt(self, variables: Mapping[str, Any], now: datetime | None = None) -> Evaluation:
        run = Deciding(variables, now)
        try:
            result, rows, by_decision = run.do(self._as_json, run)
        except ExpressionError as error:
            run.failure = None
            run.fail(str(error).removesuffix("."))
        if run.failure:
            result, rows, by_decision = None, [], {}
        rules = {table.key: sorted(numbers) for table, numbers in run.matched.items()}
        return Evaluation(result, rows, by_decision, run.inputs, run.absent, rules, run.failure)

    def _as_json(self, run: Deciding) -> tuple[Any, list[Row], dict[str, list[Row]]]:
        value = Frame().called(self)
        by_decision = {
            each.key: to_json(run.rows_of.get(each, [])) for each in self.outputs or [self]
        }
        rows = by_decision[self.key] if self.kind == "decision" else to_json([self.by_name(value)])
        return to_json(value), rows, by_decision

    def by_name(self, value: Any) -> Row:
        """Its value under its name; for a service, that of each of its output decisions."""
        if len(self.outputs) > 1:
            return dict(value or {})
        return {(self.outputs[0] if self.outputs else self).name: value}


class Frame:
    """The values of a graph's elements. Each call of a decision service has a frame of its own."""

    def __init__(self, given: Mapping[Element, Any] | None = None) -> None:
        self._values = dict(given or {})
        self.rows: dict[Element, list[Row]] = {}

    def called(self, element: Element) -> Any:
        """Its value. A service or a knowledge model takes its arguments from the variables."""
        run = deciding()
        run.place = element.label
        try:
            value = self.value(element)
        except KeyError:
            run.fail("it has no logic, and no variable of its name is given")
            return None
        if element.kind not in ("service", "knowledge") or type(value) is not Function:
            return value
        arguments = {}
        for name, kind in value.parameters.items():
            try:
                arguments[name] = from_json(kind, run.read(name), like_java=not element.is_standard)
            except KeyError:
                run.fail(f"there is no variable '{name}'")
        return run.explained(lambda _: value.call_by_name(arguments), {}, "the result")

    def value(self, element: Element) -> Any:
        """Raises KeyError for an input that is not given."""
        if element not in self._values:
            if element.flaw:
                raise ExpressionError(element.flaw)
            if element.kind == "service":
                self._values[element] = _service(element)
            elif element.logic is None:
                self._values[element] = self._given(element)
            else:
                self._values[element] = self._computed(element, element.logic)
        return self._values[element]

    def _given(self, element: Element) -> Any:
        run = deciding()
        qualified = element.namespace, element.name
        value = run.qualified[qualified] if qualified in run.qualified else run.read(element.name)
        value = from_json(element.type, value, like_java=not element.is_standard)
        return run.coerced(element.type, value, f"the input '{element.name}'")

    def _computed(self, element: Element, logic: Logic) -> Any:
        run = deciding()
        outer, run.place = run.place, element.label
        scope = self._scope(element, logic)
        value = run.explained(logic.run, scope, "the result")
        if element.kind == "knowledge":
            value = scope[element.name] = _returning(element, value)
        else:
            if element.table:
                # An output need not have a name, if it is the only one.
                self.rows[element] = [
                    {name or element.name: each for name, each in row.items()} for row in run.rows
                ]
            value = run.coerced(_result_type(element), value, "the result")
            run.rows_of[element] = self.rows.setdefault(element, [{element.name: value}])
        run.place = outer
        return value

    def _scope(self, element: Element, logic: Logic) -> Scope:
        run = deciding()
        scope: Scope = {}
        for _, needed in element.requires:
            if not needed.has_variable:
                self.value(needed)
        for prefix, needed in element.named:
            name = prefix or needed.name
            if needed.kind == "input" and name not in logic.reads and name not in logic.calls:
                continue
            with suppress(KeyError):
                value = self.value(needed)
                if prefix:
                    scope[prefix] = {**scope.get(prefix, {}), needed.name: value}
                else:
                    scope[name] = value
        for name in element.free_names:
            with suppress(KeyError):
                scope[name] = self._free(element, name, run)
        return scope

    def _free(self, element: Element, name: str, run: Deciding) -> Any:
        """Raises KeyError. Camunda 7 knows a decision by its outputs, and Camunda 8 by its id."""
        evaluated = [each for each in element.producers.get(name, ()) if each in self.rows]
        for each in evaluated:
            values = [row[name] for row in self.rows[each] if name in row]
            if values:
                return values if each.table and each.table.gives_a_list else values[0]
        needed = None if evaluated else element.required(name)
        if needed and needed.has_variable:
            return self.value(needed)
        try:
            return run.read(name)
        except KeyError:
            if evaluated:
                return [] if (table := evaluated[0].table) and table.gives_a_list else None
            if needed:
                return self.value(needed)
            raise


def _result_type(element: Element) -> Type:
    """Camunda's modeler gives a table's decision no type, or that of one of its results."""
    return ANY if element.table and not element.is_standard else element.type


def _returning(element: Element, function: Any) -> Any:
    kind = element.type.root
    # Before DMN 1.3 there were no types for functions, and a service had that of its result.
    result = element.type if element.kind == "service" else ANY
    result = (kind.item or ANY) if kind.kind == "function" else result
    if result is ANY or type(function) is not Function:
        return function
    what = f"the result of '{element.name}'"
    return function_of(
        function.parameters,
        lambda given: deciding().coerced(result, function.call_by_name(given), what),
        f"'{element.name}'",
    )


def _service(service: Element) -> Any:
    inputs = [each for _, each in service.requires]

    def run(given: dict[str, Any]) -> Any:
        frame = Frame({each: given[each.name] for each in inputs})
        results = {each.name: frame.called(each) for each in service.outputs}
        return results if len(results) > 1 else next(iter(results.values()), None)

    parameters = {each.name: each.type for each in inputs}
    return _returning(service, function_of(parameters, run, f"'{service.name}'"))
