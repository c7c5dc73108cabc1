"""Reads a decision table, and builds its index."""

from amends.engine.decisions import tables
from amends.engine.decisions.axes import Axis
from amends.engine.decisions.formulas import Formulas
from amends.engine.decisions.item_types import ItemTypes, limited
from amends.engine.decisions.source import Source, Xml, name_of
from amends.engine.decisions.tables import Column, Input, Rule, Table
from amends.engine.expressions.feel.compiler import Program, Tests
from amends.engine.expressions.feel.run import current
from amends.engine.expressions.feel.types import ANY

MAX_RULES = 20_000
_INDEX_BYTES = 128 * 2**20
"""For one file. Inputs past it are tested rule by rule, on the rules that the others leave."""
_TRUE = Program(lambda scope: True, frozenset(), frozenset())
"""The input of a column that has none, whose entries are conditions such as `isExpress`."""


class TableReader:
    def __init__(self, source: Source, formulas: Formulas, types: ItemTypes) -> None:
        self._source, self._formulas, self._types = source, formulas, types
        self._index_bytes = 0
        self._tried: set[int] = set()

    def read(self, xml: Xml, key: str, name: str) -> Table:
        source = self._source
        source.allow_only(xml, "input", "output", "annotation", "rule")
        clauses, rules = source.all(xml, "input"), source.all(xml, "rule")
        table = Table(
            key,
            name,
            name_of(xml, "hitPolicy").replace("_", " ") or "UNIQUE",
            name_of(xml, "aggregation") or None,
            source.is_standard,
            list(map(self._input, clauses)),
            [self._output(each, name) for each in source.all(xml, "output")],
            [],
        )
        self._check_shape(xml, table)
        if len(rules) > MAX_RULES:
            source.refuse(xml, f"A table may have at most {MAX_RULES:,} rules.", "Split it.")
            return table
        aliases = list(map(_alias, clauses))
        read = (self._rule(each, number, table, aliases) for number, each in enumerate(rules, 1))
        table.rules = list(filter(None, read))
        self._index(table)
        return table

    def _input(self, xml: Xml) -> Column:
        expression = self._source.one(xml, "inputExpression")
        text = self._source.text(expression)
        if not text:
            return Column(name_of(xml, "label"), "", ANY, None, "", _TRUE)
        program = self._formulas.expression(expression, "The input")
        kind = self._types.of(expression)
        return Column(name_of(xml, "label") or text, text, kind, *self._allowed(xml), program)

    def _output(self, xml: Xml, table_name: str) -> Column:
        default = self._source.one(xml, "defaultOutputEntry")
        text, name = self._source.text(default), name_of(xml)
        program = self._formulas.expression(default, "The default output") if text else None
        kind = self._types.of(xml)
        # Some modelers give a lone output the type of the whole list that the table collects.
        kind = ANY if kind.root.kind == "list" else kind
        label = name_of(xml, "label") or name or table_name
        return Column(label, name, kind, *self._allowed(xml), program, text)

    def _allowed(self, clause: Xml) -> tuple[Tests | None, str]:
        xml = self._source.one(clause, "inputValues", "outputValues")
        text = self._source.text(xml)
        return self._formulas.tests(xml, "The allowed values") if text else None, text

    def _check_shape(self, xml: Xml, table: Table) -> None:
        source, names = self._source, [each.text for each in table.outputs]
        if table.policy not in tables.POLICIES:
            choices = f"Choose one of {', '.join(tables.POLICIES)}."
            source.refuse(xml, f"There is no hit policy '{table.policy:.80}'.", choices)
        if table.policy != "COLLECT":
            table.aggregation = None  # Modelers leave it behind when the policy is changed.
        elif table.aggregation not in (None, *tables.AGGREGATIONS):
            choices = f"Choose one of {', '.join(tables.AGGREGATIONS)}."
            source.refuse(xml, f"There is no aggregation '{table.aggregation:.80}'.", choices)
        if not names:
            source.refuse(xml, "The table has no output.", "Add one.")
        elif len(names) > 1 and table.aggregation:
            source.refuse(xml, f"{table.aggregation} takes a table with one output.")
        elif len(names) > 1 and (not all(names) or len(set(names)) < len(names)):
            source.refuse(xml, "Each of several outputs needs a name of its own.")
        if table.policy in ("PRIORITY", "OUTPUT ORDER"):
            for each in table.outputs:
                if each.allowed is None and (kind := limited(each.type)):
                    each.allowed, each.allowed_text = kind.limits, kind.allowed_text
            if not any(each.allowed for each in table.outputs):
                cause = f"{table.policy} ranks by an output's allowed values, and none has any."
                source.warn(xml, cause, "List them, the most important first.")

    def _rule(self, xml: Xml, number: int, table: Table, aliases: list[str]) -> Rule | None:
        source, what = self._source, f"Rule {number}"
        inputs, outputs = source.all(xml, "inputEntry"), source.all(xml, "outputEntry")
        if (len(inputs), len(outputs)) != (len(table.columns), len(table.outputs)):
            source.refuse(
                xml,
                f"{what} has {len(inputs)} input and {len(outputs)} output entries, but the table "
                f"has {len(table.columns)} inputs and {len(table.outputs)} outputs.",
            )
            return None
        texts = list(map(source.text, inputs + outputs))
        tests = [self._formulas.tests(each, what, aliases[n]) for n, each in enumerate(inputs)]
        programs = [
            None if text in tables.BLANK else self._formulas.expression(each, what)
            for each, text in zip(outputs, texts[len(inputs) :], strict=True)
        ]
        for entry, program in zip(inputs + outputs, tests + programs, strict=True):
            if program is not None and id(program) not in self._tried:
                self._try(entry, program, what)
        notes = [
            source.text(xml, "description"),
            *map(source.text, source.all(xml, "annotationEntry")),
        ]
        return Rule(
            number, name_of(xml, "id"), texts, " ".join(filter(None, notes)), tests, programs
        )

    def _try(self, xml: Xml, program: Program, what: str) -> None:
        """A constant that makes no sense, such as the 30th of February, is found now."""
        self._tried.add(id(program))
        if program.is_constant:
            run = current()
            run.fault = None
            for each in (program.operands or ()) if isinstance(program, Tests) else [program.run]:
                each({})
            if run.fault:
                self._source.refuse(xml, f"{what}: {run.fault}.")

    def _index(self, table: Table) -> None:
        alike: dict[object, list[int]] = {}
        for n, column in enumerate(table.columns):
            alike.setdefault((column.text or n, column.type, column.allowed_text), []).append(n)
        for positions in alike.values():
            column = table.columns[positions[0]]
            kind = limited(column.type)
            limits = list(filter(None, [column.allowed, kind.limits if kind else None]))
            axis = Axis([[rule.tests[n] for n in positions] for rule in table.rules], limits)
            self._index_bytes += axis.size * len(table.rules) // 8
            if self._index_bytes <= _INDEX_BYTES:
                axis.build()
            table.inputs.append(Input(column, positions, axis))


def _alias(clause: Xml) -> str:
    named = (value for name, value in clause.items() if name.endswith("}inputVariable"))
    return str(next(named, "")).strip() or "cellInput"
