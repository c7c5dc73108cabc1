"""Finds a table's overlaps, dead rules and gaps from its index, each with an example.

Only constant entries can be judged. A rule with any other entry is never blamed, and is taken to
fill whatever gap it might.
"""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property, reduce
from itertools import accumulate
from operator import or_
from time import thread_time
from typing import Any

from amends.engine.decisions.axes import NULL, Spans, numbers_in
from amends.engine.decisions.deciding import Deciding
from amends.engine.decisions.item_types import WHOLE
from amends.engine.decisions.models import Model
from amends.engine.decisions.source import Source, Xml
from amends.engine.decisions.tables import SINGLE_HIT, Input, Rule, Table, listed
from amends.engine.expressions import ExpressionError
from amends.engine.expressions.feel import temporal
from amends.engine.expressions.feel.functions.lists import identity
from amends.engine.expressions.feel.operators import calculate, place
from amends.engine.expressions.feel.types import Type
from amends.engine.expressions.feel.values import as_text

SECONDS = 10.0
"""For all the tables of one upload."""
MOST_NAMED = 25
"""Findings of one kind, on one table."""
_NONE = object()
_OTHER = "other"
_DEAD = "can never match"


class _OutOfTime(Exception):
    pass


def analyse(models: Sequence[Model], seconds: float = SECONDS) -> None:
    """Adds warnings to the models that have no errors."""
    deadline = thread_time() + seconds
    for model in models:
        for element in () if model.source.error_count else model.elements.values():
            for table, xml in element.logic.tables if element.logic else ():
                run = Deciding({}, None)
                run.deadline = deadline + 60
                check = _Check(model.source, table, xml, deadline)
                try:
                    run.do(check.run)
                except (_OutOfTime, ExpressionError):
                    cause = f"The check of the table stopped {check.stage}, as it is too large."
                    model.source.warn(xml, cause, "Split the table, to have all of it checked.")


class _Dimension:
    """An input's axis, less the regions in which no allowed value lies."""

    def __init__(self, tested: Input) -> None:
        self.column, self.axis = tested.column, tested.axis
        if not self.axis.masks:
            raise _OutOfTime
        allowed = {region for span in self.axis.allowed for region in range(*span)}
        self.examples = {
            region: example
            for region in sorted(allowed - {NULL})
            if (example := self._example(region)) is not _NONE
        }
        if self.axis.names_null:
            self.examples[NULL] = None
        live = [mask if n in self.examples else 0 for n, mask in enumerate(self.axis.masks)]
        # A segment tree, so that the rules of any run of regions are found in a few steps.
        self._tree = [0] * len(live) + live
        for n in range(len(live) - 1, 0, -1):
            self._tree[n] = self._tree[2 * n] | self._tree[2 * n + 1]
        self._touching: dict[int, int] = {}

    def regions(self, spans: Spans) -> Iterator[int]:
        """Those with the most helpful examples come first, and null last."""
        other = self.axis.region(_OTHER) if self.axis.family == "string" else None
        if other in self.examples and any(other in range(*span) for span in spans):
            yield other
        yield from (n for span in spans for n in range(*span) if n and n in self.examples)
        if spans and spans[0][0] == NULL and NULL in self.examples:
            yield NULL

    def touching(self, spans: Spans) -> int:
        """The rules that accept some value in these regions."""
        if (mask := self._touching.get(id(spans))) is None:
            mask = 0
            for first, after in spans:
                low, high = first + self.axis.size, after + self.axis.size
                while low < high:
                    mask |= (self._tree[low] if low & 1 else 0) | (
                        self._tree[high - 1] if high & 1 else 0
                    )
                    low, high = (low + 1) // 2, high // 2
            self._touching[id(spans)] = mask
        return mask

    @cached_property
    def _unit(self) -> Any:
        """The smallest step between two values."""
        points, family = self.axis.points, self.axis.family
        if family == "number":
            return 1
        if family == "years and months duration":
            return temporal.Months(1)
        is_daily = all(type(each) is temporal.Date for each in points)
        is_daily &= self.column.type.root.kind != "date and time"
        return temporal.Span(temporal.DAY if is_daily else temporal.SECOND)

    def _example(self, region: int) -> Any:
        axis, at = self.axis, (region - 1) // 2
        below, above = (axis.points[n] if 0 <= n < len(axis.points) else None for n in (at - 1, at))
        if not region % 2:
            candidates = [above]
        elif axis.family is None:
            return ...
        elif axis.family == "boolean":
            candidates = [False, True]
        elif axis.family == "string":
            candidates = [_OTHER, f"{below or ''}x", f"{below or ''} ", ""]
        else:
            candidates = [calculate(below, "+", self._unit), calculate(above, "-", self._unit)]
            if axis.family == "number" and below is not None and above is not None:
                candidates += [int(below) + 1, int(above), (Decimal(below) + above) / 2]
        fitting = (each for each in candidates if each is not None and axis.region(each) == region)
        is_whole = _is_whole(self.column.type)
        return next(
            (
                each
                for each in fitting
                if not is_whole or place(each)[0] != "number" or each == int(each)
            ),
            _NONE,
        )

    def written(self, region: int) -> str:
        example = self.examples[region]
        return (
            "" if example is ... else f"{self.column.label} = {as_text(example, quoted=True):.80}"
        )


def _is_whole(kind: Type | None) -> bool:
    return kind is not None and (kind is WHOLE or _is_whole(kind.base))


class _Check:
    def __init__(self, source: Source, table: Table, xml: Xml, deadline: float) -> None:
        self._source, self._table, self._xml, self._deadline = source, table, xml, deadline
        self._rule_xml = source.all(xml, "rule")
        self.stage = "before it began"
        self._counts: dict[str, int] = {}

    def run(self) -> None:
        table = self._table
        self._watch_time()
        self._dimensions = list(map(_Dimension, table.inputs))
        self._everyone = (1 << len(table.rules)) - 1
        unsure = reduce(or_, (each.axis.unsure for each in self._dimensions), 0)
        rivals = self._rivals()
        try:
            for index, rule in enumerate(table.rules):
                self.stage = f"at rule {rule.number:,} of {len(table.rules):,}"
                self._watch_time()
                box = [each.axis.spans[index] for each in self._dimensions]
                touching = self._everyone & ~unsure
                for dimension, spans in zip(self._dimensions, box, strict=True):
                    if next(dimension.regions(spans), None) is None:
                        why = f"no allowed value of '{dimension.column.label}' passes its entry"
                        if self._is_to_be_named(_DEAD):
                            self._never(rule, f"Rule {rule.number} can never match: {why}.")
                        touching = 0
                        break
                    touching &= dimension.touching(spans)
                earlier = self._everyone if table.policy == "PRIORITY" else (1 << index) - 1
                if touching >> index & 1 and (others := touching & rivals[index] & earlier):
                    self._judge(rule, box, others)
        finally:
            for kind, count in self._counts.items():
                if count > MOST_NAMED:
                    self._source.warn(self._xml, f"{count - MOST_NAMED:,} more rules {kind}.")
        self.stage = "in the search for gaps, after all its rules"
        self._find_gaps()

    def _rivals(self) -> list[int]:
        """For each rule, those that it must not overlap, or that win over it."""
        table = self._table
        if table.policy not in ("ANY", "PRIORITY"):
            return [self._everyone if table.policy in SINGLE_HIT else 0] * len(table.rules)
        groups: dict[Any, int] = {}
        keys: list[Any] = []
        for index, row in enumerate(map(self._constant_row, table.rules)):
            if row is None:
                keys.append(None)
                continue
            keys.append(identity(row) if table.policy == "ANY" else tuple(table.priority(row)))
            groups[keys[-1]] = groups.get(keys[-1], 0) | 1 << index
        if table.policy == "ANY":
            known = reduce(or_, groups.values(), 0)
            rivals = {key: known & ~group for key, group in groups.items()}
        else:
            ranks = sorted(groups)
            rivals = dict(
                zip(ranks, accumulate(map(groups.__getitem__, ranks), or_, initial=0), strict=False)
            )
        return [rivals.get(key, 0) for key in keys]

    def _constant_row(self, rule: Rule) -> dict[str, Any] | None:
        if not all(each is None or each.is_constant for each in rule.outputs):
            return None
        pairs = zip(self._table.outputs, rule.outputs, strict=True)
        return {column.text: each.run({}) for column, each in pairs if each is not None}

    def _judge(self, rule: Rule, box: list[Spans], others: int) -> None:
        policy = self._table.policy
        if policy in ("UNIQUE", "ANY"):
            if self._is_to_be_named("overlap"):
                other = next(numbers_in(others))
                regions = [
                    next(
                        n for n in dimension.regions(spans) if dimension.axis.masks[n] >> other & 1
                    )
                    for dimension, spans in zip(self._dimensions, box, strict=True)
                ]
                also = [self._table.rules[n] for n in numbers_in(others)][1:]
                self._source.warn(
                    self._rule_xml[rule.number - 1],
                    f"Rules {other + 1} and {rule.number} overlap"
                    f"{' with different outputs' * (policy == 'ANY')}, which {policy} forbids: "
                    f"both match {self._written(regions)}."
                    + (f" Rule {rule.number} also overlaps {listed(also)}." if also else ""),
                    "Narrow one of them, or choose another hit policy.",
                )
        elif next(self._uncovered(box, others), None) is None and self._is_to_be_named(_DEAD):
            regions = [next(d.regions(s)) for d, s in zip(self._dimensions, box, strict=True)]
            winners = listed([self._table.rules[n] for n in numbers_in(others)])
            noun = "rules" if others.bit_count() > 1 else "rule"
            self._never(
                rule,
                f"Rule {rule.number} can never match under {policy}: {noun} {winners} always "
                f"{'win' if noun == 'rules' else 'wins'} over it, as for {self._written(regions)}.",
            )

    def _find_gaps(self) -> None:
        table = self._table
        if table.policy in SINGLE_HIT and not any(each.program for each in table.outputs):
            box = [[(1, each.axis.size)] for each in self._dimensions]
            gaps = self._uncovered(box, self._everyone)
            for _, regions in zip(range(3), gaps, strict=False):
                cause = f"The table has a gap: no rule matches {self._written(regions)}."
                self._source.warn(self._xml, cause, "Add a rule, unless no result is right there.")

    def _uncovered(self, box: list[Spans], rules: int) -> Iterator[list[int]]:
        """Points in the box that none of the rules accepts, as a region for each input."""
        seen: set[tuple[int, int]] = set()

        def search(depth: int, left: int) -> Iterator[list[int]]:
            if depth == len(box):
                yield from () if left else [[]]
                return
            dimension = self._dimensions[depth]
            for region in dimension.regions(box[depth]):
                remaining = left & dimension.axis.masks[region]
                if (key := (depth, remaining)) not in seen:
                    self._watch_time()
                    if len(seen) * (64 + len(self._table.rules) // 8) > 2**26:
                        seen.clear()
                    seen.add(key)
                    yield from ([region, *rest] for rest in search(depth + 1, remaining))

        return search(0, rules)

    def _written(self, regions: list[int]) -> str:
        parts = map(_Dimension.written, self._dimensions, regions)
        return ", ".join(filter(None, parts)) or "any input"

    def _is_to_be_named(self, kind: str) -> bool:
        self._counts[kind] = self._counts.get(kind, 0) + 1
        return self._counts[kind] <= MOST_NAMED

    def _never(self, rule: Rule, cause: str) -> None:
        self._source.warn(self._rule_xml[rule.number - 1], cause, "Correct it, or remove it.")

    def _watch_time(self) -> None:
        if thread_time() > self._deadline:
            raise _OutOfTime
