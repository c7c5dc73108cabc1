"""Compiles a decision's logic: DMN's boxed expressions, which nest in one another."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from amends.engine.decisions.deciding import deciding
from amends.engine.decisions.formulas import NOTHING, Formulas
from amends.engine.decisions.item_types import ItemTypes
from amends.engine.decisions.source import Source, Xml, name_of
from amends.engine.decisions.table_reader import TableReader
from amends.engine.decisions.tables import Table
from amends.engine.expressions.feel import iteration
from amends.engine.expressions.feel.compiler import Program, context_of
from amends.engine.expressions.feel.iteration import Evaluator, Scope
from amends.engine.expressions.feel.run import fault
from amends.engine.expressions.feel.types import ANY, Type, function_of
from amends.engine.expressions.feel.values import Function, described

BOXES = (
    *("literalExpression", "decisionTable", "context", "invocation", "functionDefinition"),
    *("relation", "list", "conditional", "filter", "for", "some", "every"),
)


@dataclass
class Logic:
    run: Evaluator = NOTHING.run
    reads: set[str] = field(default_factory=set)
    calls: dict[str, Xml] = field(default_factory=dict)
    is_table: bool = False
    tables: list[tuple[Table, Xml]] = field(default_factory=list)
    outline: list[tuple[str, str]] = field(default_factory=list)
    """For people: each formula outside the tables, after the path of boxes that leads to it."""


class Boxes:
    """Compiles the logic of one decision or knowledge model."""

    def __init__(
        self, source: Source, formulas: Formulas, types: ItemTypes, tables: TableReader, key: str
    ) -> None:
        self._source, self._formulas, self._types, self._tables = source, formulas, types, tables
        self._key, self._logic = key, Logic()
        self._bound: frozenset[str] = frozenset()
        self._path: tuple[str, ...] = ()

    def compile(self, xml: Xml, name: str) -> Logic:
        self._path = (name,)
        self._logic.run = self._box(xml)
        self._logic.is_table = self._source.tag(xml) == "decisionTable"
        return self._logic

    def _box(self, xml: Xml) -> Evaluator:
        tag = self._source.tag(xml)
        compilers: dict[str, Callable[[Xml], Evaluator]] = {
            "literalExpression": self._literal,
            "decisionTable": self._table,
            "context": self._context,
            "invocation": self._invocation,
            "functionDefinition": self._function,
            "encapsulatedLogic": self._function,
            "relation": self._relation,
            "list": self._list,
            "conditional": self._conditional,
            "filter": self._filter,
        }
        evaluator, kind = compilers.get(tag, self._loop)(xml), self._types.of(xml)
        # On a function or a table, modelers write the type of one result rather than of the whole.
        if tag in ("functionDefinition", "encapsulatedLogic") or (
            tag == "decisionTable" and self._logic.tables[-1][0].gives_a_list
        ):
            return evaluator
        return self._typed(evaluator, kind)

    def _typed(self, evaluator: Evaluator, kind: Type) -> Evaluator:
        what = f"'{self._path[-1]}'"
        if kind is ANY:
            return evaluator
        return lambda scope: deciding().coerced(kind, evaluator(scope), what)

    @contextmanager
    def _inside(self, label: str, bound: Collection[str] = ()) -> Iterator[None]:
        before = self._path, self._bound
        self._path, self._bound = (*self._path, label), self._bound.union(bound)
        yield
        self._path, self._bound = before

    def _part(self, xml: Xml, tag: str, bound: Collection[str] = ()) -> Evaluator:
        holder = self._source.one(xml, tag)
        if holder is None or self._source.one(holder, *BOXES) is None:
            self._source.refuse(xml, f"The {self._source.tag(xml)} has no '{tag}'.", "Fill it in.")
            return NOTHING.run
        with self._inside(f"{tag} {' '.join(bound)}".strip(), bound):
            return self._held(holder)

    def _held(self, holder: Xml) -> Evaluator:
        box = self._source.one(holder, *BOXES)
        return NOTHING.run if box is None else self._box(box)

    def _use(self, program: Program | None, xml: Xml) -> None:
        if program is not None and (program.reads or program.calls):
            self._logic.reads |= program.reads - self._bound
            self._logic.calls |= dict.fromkeys(program.calls - self._bound, xml)

    def _literal(self, xml: Xml) -> Evaluator:
        program = self._formulas.expression(xml, "The expression", may_be_function=True)
        self._use(program, xml)
        self._logic.outline.append((" / ".join(self._path), self._source.text(xml)))
        return program.run

    def _table(self, xml: Xml) -> Evaluator:
        count = len(self._logic.tables)
        key = f"{self._key}#{count + 1}" if count else self._key
        table = self._tables.read(xml, key, " / ".join(self._path))
        self._logic.tables.append((table, xml))
        for column in table.columns + table.outputs:
            self._use(column.program, xml)
        for rule in table.rules:
            for program in rule.tests + rule.outputs:
                self._use(program, xml)
        return table.evaluate

    def _context(self, xml: Xml) -> Evaluator:
        entries: dict[str, Evaluator] = {}
        result = None
        for each in self._source.all(xml, "contextEntry"):
            variable = self._source.one(each, "variable")
            name = name_of(variable)
            if result is not None:
                self._source.refuse(each, "An entry follows the context's result.", "Move it up.")
            elif name in entries:
                self._source.refuse(each, f"The context has '{name}' twice.", "Rename one.")
            is_function = self._source.one(each, "functionDefinition") is not None
            with self._inside(name or "result", [*entries, *[name] * is_function]):
                kind = self._types.of(variable)
                evaluator = self._held(each)
                if not is_function:
                    evaluator = self._typed(evaluator, kind)
            if name:
                entries[name] = evaluator
            else:
                result = evaluator
        return context_of(list(entries.items()), result)

    def _invocation(self, xml: Xml) -> Evaluator:
        if self._source.one(xml, *BOXES) is None:
            self._source.refuse(xml, "The invocation does not say what it calls.")
        with self._inside("call"):
            find = self._held(xml)
        arguments = {}
        for binding in self._source.all(xml, "binding"):
            name = name_of(self._source.one(binding, "parameter"))
            with self._inside(name):
                arguments[name] = self._held(binding)

        def run(scope: Scope) -> Any:
            if type(function := find(scope)) is not Function:
                fault(f"{described(function)} is no function")
                return None
            return function.call_by_name({name: each(scope) for name, each in arguments.items()})

        return run

    def _function(self, xml: Xml) -> Evaluator:
        kinds = (value for name, value in xml.items() if name.rpartition("}")[2] == "kind")
        if (kind := next(kinds, "FEEL")) not in ("FEEL", "F"):
            cause = f"External functions ({kind:.20}) are not supported."
            self._source.refuse(xml, cause, "Write it in FEEL, or make it a job.")
            return NOTHING.run
        listed = self._source.all(xml, "formalParameter")
        parameters = {name_of(each): self._types.of(each) for each in listed}
        name = f"'{self._path[-1]}'"
        signature = ", ".join(f"{each}: {kind.name}" for each, kind in parameters.items())
        self._logic.outline.append((" / ".join(self._path), f"function({signature})"))
        before = self._bound
        self._bound = before.union(parameters)
        body = self._held(xml)
        self._bound = before
        return lambda scope: function_of(parameters, lambda given: body({**scope, **given}), name)

    def _list(self, xml: Xml) -> Evaluator:
        items = [self._box(each) for each in self._source.all(xml, *BOXES)]
        return lambda scope: [item(scope) for item in items]

    def _relation(self, xml: Xml) -> Evaluator:
        names = [name_of(each) for each in self._source.all(xml, "column")]
        rows = []
        for number, row in enumerate(self._source.all(xml, "row"), 1):
            if len(self._source.all(row, *BOXES)) != len(names):
                self._source.refuse(row, f"Row {number} does not have {len(names)} cells.")
            with self._inside(f"row {number}"):
                rows.append(self._list(row))
        return lambda scope: [dict(zip(names, row(scope), strict=False)) for row in rows]

    def _conditional(self, xml: Xml) -> Evaluator:
        test, then, otherwise = (self._part(xml, tag) for tag in ("if", "then", "else"))
        return _strictly(lambda scope: then(scope) if _truth(test, scope) else otherwise(scope))

    def _filter(self, xml: Xml) -> Evaluator:
        source, test = self._part(xml, "in"), self._part(xml, "match", ["item"])
        return _strictly(
            lambda scope: iteration.filtered(source(scope), lambda each: _truth(test, each), scope)
        )

    def _loop(self, xml: Xml) -> Evaluator:
        word, name = self._source.tag(xml), name_of(xml, "iteratorVariable")
        loops = [(name, self._part(xml, "in"))]
        if word == "for":
            body = self._part(xml, "return", [name, "partial"])
            uses_partial = any("partial" in (each.text or "") for each in xml.iter())
            return iteration.looping(word, loops, body, uses_partial=uses_partial)
        test = self._part(xml, "satisfies", [name])
        return _strictly(
            iteration.looping(word, loops, lambda scope: _truth(test, scope), uses_partial=False)
        )


class _NoTruth(Exception):
    pass


def _truth(test: Evaluator, scope: Scope) -> bool:
    value = test(scope)
    if value is not None and type(value) is not bool:
        fault(f"a condition gives {described(value)}, not true or false")
        raise _NoTruth
    return bool(value)


def _strictly(evaluator: Evaluator) -> Evaluator:
    """Unlike in FEEL's text, a box is null if its condition is not a boolean."""

    def run(scope: Scope) -> Any:
        try:
            return evaluator(scope)
        except _NoTruth:
            return None

    return run
