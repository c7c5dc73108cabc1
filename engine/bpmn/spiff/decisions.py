"""Decision tables whose cells are Python. One belongs to its model, and runs as one script."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.spiff import files
from amends.engine.expressions import Context, Expression, ExpressionError
from amends.engine.expressions.compiled import Constant
from amends.engine.expressions.python.compiler import compile_program
from amends.engine.runtime.specs.element import Element, InlineTask
from amends.engine.runtime.specs.scope import ScopeSpec

_QUOTED_OR_INPUT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\?""")


@dataclass(frozen=True)
class Outputs:
    """Makes variables of the rows that a table's script gives."""

    rows: Expression
    collects: bool
    variables: frozenset[str]
    is_literal = False

    @property
    def source(self) -> str:
        return self.rows.source

    def evaluate(self, context: Context) -> None:
        outputs: dict[str, Any] = {}
        for row in map(_nested, self.rows.evaluate(context)):
            for name, value in row.items():
                outputs[name] = [*outputs.get(name, ()), value] if self.collects else value
        held = set(context.names())
        for name, value in outputs.items():
            context.assign(name, _merged(context.lookup(name), value) if name in held else value)


def _nested(row: dict[str, Any]) -> dict[str, Any]:
    """An output named `order.size` is an entry of the variable `order`."""
    nested: dict[str, Any] = {}
    for name, output in row.items():
        value = output
        for key in reversed(name.split(".")):
            value = {key: value}
        nested = _merged(nested, value)
    return nested


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def table_task(scope: ScopeSpec, name: str, node: Node, key: str) -> Element:
    task = InlineTask(scope, name, node.id)
    task.expression = Constant(None)
    if root := files.decision(node, key):
        what = f"The decision {key}"
        if table := node.parse(lambda _: _table(root[0], key), key, what):
            collects = table.hit_policy == "COLLECT"
            script = node.parse(lambda _: _script(table, collects=collects), key, what)
            if rows := node.parse(compile_program, script, what):
                names = ((each.name or each.label).split(".")[0] for each in table.outputs)
                task.expression = Outputs(rows, collects, frozenset(names))
    return task


def _table(root: Any, key: str) -> Any:
    from SpiffWorkflow.bpmn.parser.ValidationException import ValidationException
    from SpiffWorkflow.dmn.parser.DMNParser import DMNParser

    parser = DMNParser(None, root, {"dmn": root.tag[1:].partition("}")[0]})
    try:
        parser.parse()
        return parser.decision.decisionTables[0]
    except (ValidationException, AttributeError, IndexError, KeyError) as error:
        raise ExpressionError(f"SpiffWorkflow cannot read its table: {error!s:.300}") from None


def _script(table: Any, *, collects: bool) -> str:
    """As in SpiffWorkflow, each policy but COLLECT takes the first rule that matches."""
    lines = ["__rows = []"]
    for rule in table.rules:
        try:
            tests = [
                _test(entry.input.expression or entry.input.label, cell.strip())
                for entry in rule.inputEntries
                for cell in entry.lhs
                if cell and cell.strip()
            ]
            outputs = ", ".join(
                f"{(each.output.name or each.output.label)!r}: {_code(each.text or repr(''))}"
                for each in rule.outputEntries
            )
        except (SyntaxError, RecursionError, MemoryError) as error:
            cause = f"{error.msg} in {error.text!r:.80}" if isinstance(error, SyntaxError) else ""
            raise ExpressionError(f"rule {rule.row_number} is not Python: {cause}") from None
        condition = " and ".join(["True" if collects else "not __rows", *tests])
        lines.append(f"if {condition}: __rows.append({{{outputs}}})")
    return "\n".join([*lines, "__rows"])


def _test(tested: str, cell: str) -> str:
    """A cell is a value, a comparison without its left side, or a test with `?` for the input."""
    tested = _code(tested)
    with_input = _QUOTED_OR_INPUT.sub(lambda found: found[1] or tested, cell)
    if with_input != cell:
        return _code(with_input)
    try:
        return f"{tested} == {_code(cell)}"
    except SyntaxError:
        return _code(f"{tested} {cell}")


def _code(text: str) -> str:
    """One expression by itself, so that no cell can reach into its neighbours."""
    return f"({ast.unparse(ast.parse(text.strip(), mode='eval'))})"
