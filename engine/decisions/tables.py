"""A decision table, and its hit policies."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, takewhile
from typing import Any

from amends.engine.decisions.axes import Axis, numbers_in
from amends.engine.decisions.deciding import Deciding, Row, deciding
from amends.engine.decisions.item_types import from_json
from amends.engine.expressions.feel.compiler import INPUT, Program, Tests
from amends.engine.expressions.feel.functions import FUNCTIONS
from amends.engine.expressions.feel.iteration import Scope
from amends.engine.expressions.feel.operators import passes, place, same
from amends.engine.expressions.feel.run import step
from amends.engine.expressions.feel.temporal import parse_temporal
from amends.engine.expressions.feel.types import Type
from amends.engine.expressions.feel.values import TEMPORAL_KINDS, described

SINGLE_HIT = ("UNIQUE", "FIRST", "ANY", "PRIORITY")
POLICIES = (*SINGLE_HIT, "COLLECT", "RULE ORDER", "OUTPUT ORDER")
AGGREGATIONS = ("SUM", "MIN", "MAX", "COUNT")
BLANK = ("", "-")
"""The entries that say nothing."""


@dataclass(eq=False)
class Column:
    label: str
    text: str
    """An input's expression, or an output's name."""
    type: Type
    allowed: Tests | None
    allowed_text: str
    program: Program | None
    """An input's expression, or an output's default."""
    default_text: str = ""

    def rank(self, value: Any) -> int:
        """Where an output stands among the allowed values, which are listed by priority."""
        operands = (self.allowed and self.allowed.operands) or ()
        found = (n for n, operand in enumerate(operands) if passes(value, operand({})))
        return next(found, len(operands))


@dataclass(eq=False, slots=True)
class Rule:
    number: int
    """From 1, as modelers show it."""
    id: str
    texts: list[str]
    """Of the input entries, and then the output entries."""
    note: str
    tests: list[Tests]
    outputs: list[Program | None]


@dataclass(eq=False)
class Input:
    """One value that the rules test, in one column or in several."""

    column: Column
    positions: list[int]
    axis: Axis

    @cached_property
    def described(self) -> str:
        return f"the input '{self.column.label}'"


@dataclass(eq=False)
class Table:
    key: str
    """Tells it from the other tables that one decision uses."""
    name: str
    policy: str
    aggregation: str | None
    is_standard: bool
    columns: list[Column]
    outputs: list[Column]
    rules: list[Rule]
    inputs: list[Input] = field(default_factory=list)

    @property
    def gives_a_list(self) -> bool:
        return self.policy not in SINGLE_HIT and self.aggregation is None

    def evaluate(self, scope: Scope) -> Any:
        run = deciding()
        matched = self._matching(run, scope)
        run.matched.setdefault(self, set()).update([rule.number for rule in matched or ()])
        rows = None if matched is None else self._hits(run, scope, matched)
        run.rows = rows or []
        if rows is None:
            return None
        if len(self.outputs) == 1:
            values = [row.get(self.outputs[0].text) for row in rows]
        else:
            values = [{each.text: row.get(each.text) for each in self.outputs} for row in rows]
        return values if self.gives_a_list else values[0] if values else None

    def _matching(self, run: Deciding, scope: Scope) -> list[Rule] | None:
        """None if an input is not allowed."""
        values: dict[Input, Any] = {}
        unknown: dict[Input, str] = {}
        for each in self.inputs:
            assert each.column.program is not None
            value, cause = run.tried(each.column.program.run, scope, each.described)
            if cause and not each.axis.names_null:
                unknown[each] = cause
            value = values[each] = self._comparable(run, each, value)
            if value is _REFUSED:
                return None
        accepting = self._accepting(run, scope, values)
        matched = list(islice(accepting, 1) if self.policy == "FIRST" else accepting)
        if unknown:
            known = {each: value for each, value in values.items() if each not in unknown}
            last = matched[0].number if matched and self.policy == "FIRST" else len(self.rules)
            _fail_if_needed(run, unknown, self._accepting(run, scope, known), last)
        return matched

    def _accepting(self, run: Deciding, scope: Scope, values: dict[Input, Any]) -> Iterator[Rule]:
        """The rules whose entries pass these inputs. The index spares most of the tests."""
        candidates, unsure = (1 << len(self.rules)) - 1, 0
        for each, value in values.items():
            if (mask := each.axis.mask(value)) is None:
                unsure = -1
            else:
                candidates &= mask
                unsure |= each.axis.unsure
        for index in numbers_in(candidates):
            rule = self.rules[index]
            if not unsure >> index & 1 or _passes(run, rule, scope, values):
                yield rule

    def _comparable(self, run: Deciding, tested: Input, value: Any) -> Any:
        """The value as the column's type has it, or as the constants in the column do."""
        column, axis, what = tested.column, tested.axis, tested.described
        if value is None:
            return None
        value = self._fitted(run, column, value, what, converts=True)
        if value is not _REFUSED and axis.family and place(value)[0] != axis.family:
            if type(value) is str and axis.family in TEMPORAL_KINDS:
                with suppress(ValueError):
                    value = parse_temporal(value)
            is_foreign = type(value) is not list and place(value)[0] != axis.family
            if is_foreign and not (axis.is_mixed or axis.unsure):
                run.fail(f"{what} is {described(value)}, but the rules test a {axis.family}")
        return value

    def _fitted(
        self, run: Deciding, column: Column, value: Any, what: str, *, converts: bool
    ) -> Any:
        if converts:
            value = from_json(column.type, value, like_java=not self.is_standard)
        fitted = run.coerced(column.type, value, what)
        if fitted is None:
            return _REFUSED
        if self.is_standard and column.allowed and column.allowed.run({INPUT: fitted}) is not True:
            run.fail(f"{what} is {described(fitted)}, not one of {column.allowed_text:.200}")
            return _REFUSED
        return fitted

    def _row(self, run: Deciding, scope: Scope, rule: Rule | None) -> Row:
        """The outputs of a rule, or else the defaults. An empty entry is left out."""
        row: Row = {}
        for n, column in enumerate(self.outputs):
            if (program := rule.outputs[n] if rule else column.program) is not None:
                what = f"the output of rule {rule.number}" if rule else "the default output"
                value = run.explained(program.run, scope, what)
                if value is not None:
                    value = self._fitted(run, column, value, what, converts=not self.is_standard)
                row[column.text] = None if value is _REFUSED else value
        return row

    def _hits(self, run: Deciding, scope: Scope, matched: list[Rule]) -> list[Row] | None:
        """None if the hit policy is broken."""
        if self.policy == "UNIQUE" and len(matched) > 1:
            run.fail(f"rules {listed(matched)} match, but the hit policy UNIQUE allows only one")
            return None
        rows = [self._row(run, scope, rule) for rule in matched]
        if not rows and (defaults := self._row(run, scope, None)):
            return [defaults]
        if self.policy == "ANY" and not all(same(row, rows[0]) for row in rows):
            run.fail(f"rules {listed(matched)} match with different outputs, which ANY forbids")
            return None
        if self.policy in ("PRIORITY", "OUTPUT ORDER"):
            rows.sort(key=self.priority)
        if self.aggregation:
            return self._aggregated(run, scope, rows)
        return rows if self.gives_a_list else rows[:1]

    def priority(self, row: Row) -> list[int]:
        """The lowest comes first."""
        return [each.rank(row.get(each.text)) for each in self.outputs if each.allowed]

    def _aggregated(self, run: Deciding, scope: Scope, rows: list[Row]) -> list[Row]:
        name, how = self.outputs[0].text, self.aggregation or ""
        values = [value for row in rows if (value := row.get(name)) is not None]
        if not values and how != "COUNT":
            return []
        call: Callable[[Any], Any] = FUNCTIONS[how.lower()].call
        return [{name: run.explained(lambda _: call([values]), scope, f"the {how}")}]


_REFUSED = object()


def _passes(run: Deciding, rule: Rule, scope: Scope, values: dict[Input, Any]) -> bool:
    """An entry that cannot be evaluated is a failure, unless another one rules the rule out."""
    step()
    inner, matches, failure = scope.copy(), True, None
    for each, inner[INPUT] in values.items():
        for position in each.positions:
            passed, cause = run.tried(rule.tests[position].run, inner, "an entry")
            # In a column of numbers and strings, some entries make no sense for any one value.
            if cause and not (each.axis.is_mixed and rule.tests[position].reads <= inner.keys()):
                failure = failure or cause
            elif passed is not True:
                return False
            matches = matches and passed is True
    if failure:
        run.fail(f"in rule {rule.number}, {failure}")
    return matches


def _fail_if_needed(
    run: Deciding, unknown: dict[Input, str], possible: Iterable[Rule], last: int
) -> None:
    """An input with no value is a failure only if a rule that might have counted tests it."""
    for rule in takewhile(lambda rule: rule.number <= last, possible):
        for each, cause in unknown.items():
            if any(rule.texts[position] not in BLANK for position in each.positions):
                run.fail(cause)
                return


def listed(rules: Sequence[Rule], most: int = 10) -> str:
    numbers = [str(rule.number) for rule in rules[:most]]
    if len(rules) > most:
        numbers.append(f"{len(rules) - most:,} more")
    return " and ".join(filter(None, [", ".join(numbers[:-1]), numbers[-1]]))
