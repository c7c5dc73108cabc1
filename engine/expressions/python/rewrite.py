"""Rewrites Python so that fractions are decimals, and so that `del`, which Monty lacks, works.

Monty has `Decimal` but, like CPython, will not mix it with a float. So no float is left to
arise: literals, quotients and the results of calls all become decimals.
"""

import ast

from amends.engine.expressions.base import ExpressionError

# Builtins are kept under names of their own, as a case may have a variable called `int`.
PRELUDE = """
import json
from datetime import date as __date, datetime, time as __time, timedelta
from decimal import Decimal
__Decimal, __is, __int, __float, __repr, __locals = Decimal, isinstance, int, float, repr, locals
__span, __round, __dumps = timedelta, round, json.dumps
__DATA = (type(None), int, float, Decimal, str, list, tuple, dict, __date, datetime, __time,
          timedelta)
def __exact(value):
    return __Decimal(__repr(value)) if __is(value, __float) else value
def __inexact(value):
    return __float(value) if __is(value, __Decimal) else value
def __fraction(value):
    return __Decimal(value) if __is(value, __int) else __exact(value)
def __divide(left, right):
    if __is(left, (__int, __float, __Decimal)):
        return __fraction(left) / __exact(right)
    return __exact(left / __inexact(right))
def __timedelta(days=0, seconds=0, microseconds=0, milliseconds=0, minutes=0, hours=0, weeks=0):
    seconds += (((weeks * 7 + days) * 24 + hours) * 60 + minutes) * 60
    return __span(microseconds=__round((seconds * 1000 + milliseconds) * 1000 + microseconds))
def __data(scope, names):
    data = {name: scope[name] if __is(scope[name], __DATA) else ...
            for name in names if name in scope}
    # Refuses a list that holds itself, which would leave the sandbox as the text "[...]".
    __dumps(data, default=__repr, skipkeys=True)
    return data
"""

_TAKE_FLOATS = {"fromtimestamp", "uniform", "sleep"}


def _helper(name: str) -> ast.expr:
    return ast.Name(f"__{name}", ast.Load())


def _call(helper: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(_helper(helper), list(arguments), [])


class Rewriter(ast.NodeTransformer):
    def __init__(self, source: str) -> None:
        self._lines = source.encode().splitlines()
        self._in_f_string = False

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        outer, self._in_f_string = self._in_f_string, True
        self.generic_visit(node)
        self._in_f_string = outer
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, float):
            return node
        if self._in_f_string:  # Python 3.11 can neither place nor quote a literal in there.
            return _call("exact", node)
        digits = self._lines[node.lineno - 1][node.col_offset : node.end_col_offset]
        return _call("Decimal", ast.Constant(digits.decode().replace("_", "")))

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        return node  # A pattern cannot hold a call.

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        is_constant = node.attr in ("pi", "e", "tau", "inf") and isinstance(node.ctx, ast.Load)
        return _call("exact", node) if is_constant else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Div):
            return _call("divide", node.left, node.right)
        return _call("exact", node) if isinstance(node.op, ast.Pow) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Div):
            node.value = _call("fraction", node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        self.generic_visit(node)
        if name == "timedelta":  # Monty's own takes whole numbers only.
            node.func = _helper("timedelta")
        elif name in _TAKE_FLOATS:
            node.args = [
                each if isinstance(each, ast.Starred) else _call("inexact", each)
                for each in node.args
            ]
            for keyword in node.keywords:
                keyword.value = _call("inexact", keyword.value)
        elif name == "dumps" and all(each.arg != "default" for each in node.keywords):
            node.keywords.append(ast.keyword("default", _helper("float")))
        elif name == "loads" and not node.keywords:
            node.keywords.append(ast.keyword("parse_float", _helper("Decimal")))
        elif name == "isinstance" and len(node.args) == 2:
            for kind in ast.walk(node.args[1]):
                if isinstance(kind, ast.Name) and kind.id == "float":
                    kind.id = "__Decimal"
        return _call("exact", node)

    def visit_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        self.generic_visit(node)
        return [ast.copy_location(_deletion(target), node) for target in node.targets]

    def visit_Yield(self, node: ast.expr) -> ast.AST:
        raise ExpressionError(f"yield is not supported (line {node.lineno})")

    def visit_YieldFrom(self, node: ast.YieldFrom) -> ast.AST:
        return self.visit_Yield(node)


def _deletion(target: ast.expr) -> ast.stmt:
    if isinstance(target, ast.Name):  # `...` is not data, so the name is not stored.
        return ast.Assign([target], ast.Constant(...))
    if isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Slice):
        pop = ast.Attribute(target.value, "pop", ast.Load())
        return ast.Expr(ast.Call(pop, [target.slice], []))
    raise ExpressionError(f"del works on a name or one item only (line {target.lineno})")
