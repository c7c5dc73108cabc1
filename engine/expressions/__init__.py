"""The expressions and scripts of a model: JUEL, FEEL, and Python in a sandbox."""

from amends.engine.expressions.base import Context, Expression, ExpressionError, UndefinedVariable
from amends.engine.expressions.juel.compiler import compile_juel
from amends.engine.expressions.languages import compile_condition, compile_value
from amends.engine.expressions.python.compiler import compile_python, compile_script
from amends.engine.expressions.values import to_text

__all__ = [
    "Context",
    "Expression",
    "ExpressionError",
    "UndefinedVariable",
    "compile_condition",
    "compile_juel",
    "compile_python",
    "compile_script",
    "compile_value",
    "to_text",
]
