"""The part of FEEL that forms use. It gives the same results as form-js in the browser."""

from amends.engine.expressions.feel.compiler import Feel, compile_condition, compile_feel

__all__ = ["Feel", "compile_condition", "compile_feel"]
