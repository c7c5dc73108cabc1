"""The index of a table: for one input, which rules accept which values.

The constants in a column cut the input's values into regions: null, then each gap and each constant
in rising order. Every value in a region passes the same tests, so the region's rules are worked out
once, as the bits of a number. A look-up is a binary search, and an AND for each input.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import xor
from typing import Any

from amends.engine.expressions.feel.compiler import INPUT, Tests
from amends.engine.expressions.feel.operators import clock_zone, is_local, is_ordered, place
from amends.engine.expressions.feel.values import Range

NULL = 0
"""The region of null."""
Spans = list[tuple[int, int]]
"""Runs of regions, rising and apart: the first of each, and the one after its last."""


class Axis:
    def __init__(self, entries: Sequence[Sequence[Tests]], limits: Sequence[Tests]) -> None:
        """For each rule, its entries in the columns of this input. `limits` hold for all rules."""
        distinct = {id(tests): tests for row in (*entries, limits) for tests in row}
        ranges = {key: _ranges(tests) for key, tests in distinct.items()}
        bounds = {key: _bounds(each or ()) for key, each in ranges.items()}
        families = Counter(place(bound)[0] for each in bounds.values() for bound in each)
        self.family: str | None = families.most_common(1)[0][0] if families else None
        self.is_mixed = len(families) > 1
        points = {
            key: bound
            for each in bounds.values()
            for bound, (family, key) in zip(each, map(place, each), strict=True)
            if family == self.family
        }
        self._locality = {is_local(bound) for each in bounds.values() for bound in each} - {None}
        self.keys = sorted(points)
        self.points = [points[key] for key in self.keys]
        self.size = 2 * len(self.keys) + 2
        self.names_null = any(tests.asks_for_null for tests in distinct.values()) or any(
            one.bound is None for each in ranges.values() for one in each or ()
        )
        """Whether an entry tests for null, so that the model expects this input to be missing."""
        known = {
            key: self._spans(distinct[key], each)
            for key, each in ranges.items()
            if each is not None and all(place(bound)[0] == self.family for bound in bounds[key])
        }
        everything = [(0, self.size)]
        self.allowed = _common([everything, *(known.get(id(each), everything) for each in limits)])
        self.spans = [_common([known.get(id(each), everything) for each in row]) for row in entries]
        """By rule. An entry that is not constant counts as accepting everything."""
        self.unsure = sum(
            1 << n for n, row in enumerate(entries) if any(id(each) not in known for each in row)
        )
        """The rules with such an entry."""
        self.masks: list[int] = []

    def build(self) -> None:
        changes = [0] * (self.size + 1)
        for number, spans in enumerate(self.spans):
            for first, after in spans:
                changes[first] ^= 1 << number
                changes[after] ^= 1 << number
        self.masks = list(accumulate(changes[:-1], xor))

    def mask(self, value: Any) -> int | None:
        """The rules that may accept the value. None if each rule must be asked."""
        # The regions place a time with no zone in UTC, which is wrong where the clock has another.
        if self._locality and self._locality != {is_local(value)} and clock_zone():
            return None
        region = self.region(value) if self.masks else None
        return None if region is None else self.masks[region]

    def region(self, value: Any) -> int | None:
        """None for a value that cannot be compared with the constants."""
        if value is None:
            return NULL
        family, key = place(value)
        if family != self.family:
            return 1 if self.family is None and family not in ("list", "range") else None
        at = bisect_left(self.keys, key)
        return 2 * at + 1 + (at < len(self.keys) and self.keys[at] == key)

    def _spans(self, tests: Tests, ranges: list[Range]) -> Spans:
        accepted = _merged([span for each in ranges for span in self._of_range(each)])
        if tests.is_negated:
            edges = [1, *(edge for span in accepted for edge in span), self.size]
            accepted = list(zip(edges[::2], edges[1::2], strict=True))
        return _merged([*accepted, (NULL, int(tests.run({INPUT: None}) is True))])

    def _of_range(self, span: Range) -> Spans:
        if span.bound is None:
            return [(1, self.size)] if span.sign == "!=" else []
        start, end = (self.region(each) or 0 for each in (span.start, span.end))
        if span.sign == "!=":
            return [(1, start), (start + 1, self.size)]
        first = start + (not span.has_start) if start else 1
        return [(first, end + span.has_end if end else self.size)]


def numbers_in(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _ranges(tests: Tests) -> list[Range] | None:
    """None unless each test is a constant that the index can place."""
    if tests.operands is None or not tests.is_constant:
        return None
    ranges = []
    for operand in tests.operands:
        value = operand({})
        for each in value if type(value) is list else [value]:
            ranges.append(each if type(each) is Range else Range.comparing("=", each))
            if type(each) is bool and tests.has_conditions:
                return None
    return ranges if all(map(_is_plain, ranges)) else None


def _is_plain(span: Range) -> bool:
    if span.sign in ("=", "!="):
        return span.bound is None or type(span.bound) is bool or is_ordered(place(span.bound)[0])
    ends = [span.bound] if span.sign else [span.start, span.end]
    return all(is_ordered(place(each)[0]) for each in ends)


def _bounds(ranges: Sequence[Range]) -> list[Any]:
    return [end for each in ranges for end in (each.start, each.end) if end is not None]


def _merged(spans: Spans) -> Spans:
    merged: Spans = []
    for first, after in sorted(span for span in spans if span[0] < span[1]):
        if merged and first <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(after, merged[-1][1])
        else:
            merged.append((first, after))
    return merged


def _common(several: Sequence[Spans]) -> Spans:
    common = several[0]
    for spans in several[1:]:
        common = shared(common, spans)
    return common


def shared(one: Spans, other: Spans) -> Spans:
    both: Spans = []
    mine = theirs = 0
    while mine < len(one) and theirs < len(other):
        first, after = max(one[mine][0], other[theirs][0]), min(one[mine][1], other[theirs][1])
        if first < after:
            both.append((first, after))
        mine, theirs = mine + (one[mine][1] == after), theirs + (other[theirs][1] == after)
    return both
