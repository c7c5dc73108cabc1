"""The part of FEEL that decides in a form. It answers as form-js does in the browser."""

from amends.engine.expressions.feel.compiler import Feel, compile_condition, compile_feel

__all__ = ["Feel", "compile_condition", "compile_feel"]
