"""JUEL's grammar, and the cutting of mixed text into plain and evaluated parts."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.values import MAX_CODE, excerpt

if TYPE_CHECKING:
    from lark import Lark, Tree

# Operators of one rank form a flat chain, so that a long sum does not count as deep nesting.
_GRAMMAR = r"""
?start: choice
?choice: either | either "?" choice ":" choice
?either: both (("||" | "or") both)*
?both: equality (("&&" | "and") equality)*
!?equality: ordering (("==" | "!=" | "eq" | "ne") ordering)*
!?ordering: sum (("<" | ">" | "<=" | ">=" | "lt" | "gt" | "le" | "ge") sum)*
!?sum: product (("+" | "-") product)*
!?product: unary (("*" | "/" | "%" | "div" | "mod") unary)*
!?unary: access | ("-" | "!" | "not" | "empty") unary
?access: atom
    | access "." NAME -> property
    | access "." NAME arguments -> method
    | access "[" choice "]" -> index
?atom: NUMBER -> number
    | STRING -> string
    | "true" -> true
    | "false" -> false
    | "null" -> null
    | NAME -> variable
    | NAME arguments -> function
    | "(" choice ")"
arguments: "(" (choice ("," choice)*)? ")"

NAME: /(?:[^\W\d]|\$)[\w$]*/
NUMBER: /(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?/
STRING: /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/s
%ignore /\s+/
"""

_OPENING = re.compile(r"\\?[$#]\{")
_BODY = re.compile(r"""((?:[^'"}]|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")*+)\}""", re.DOTALL)
_PREFIXED_CALL = re.compile(r"\b(\w+:\w+)\(")


def split(text: str) -> list[str]:
    """Plain text at the even positions, and the code between at the odd ones."""
    parts: list[str] = []
    plain: list[str] = []
    position = code_length = 0
    while opening := _OPENING.search(text, position):
        plain.append(text[position : opening.start()])
        position = opening.end()
        if opening[0].startswith("\\"):
            plain.append(opening[0][1:])
            continue
        body = _BODY.match(text, position)
        if not body:
            raise ExpressionError(f"{excerpt(text[opening.start() :])} lacks a closing }} or quote")
        code_length += len(body[1])
        if code_length > MAX_CODE:
            raise ExpressionError(f"the expression is longer than {MAX_CODE:,} characters")
        parts += ["".join(plain), body[1]]
        plain = []
        position = body.end()
    return [*parts, "".join(plain) + text[position:]]


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def parse(code: str) -> "Tree[Any]":
    from lark import UnexpectedInput, UnexpectedToken

    try:
        return _parser().parse(code)
    except UnexpectedInput as error:
        position = error.pos_in_stream or 0
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            cause = "it ends too early"
        elif code[position] == ":" and (call := _PREFIXED_CALL.search(code)):
            cause = f"the function {call[1]}() is not supported"
        else:
            cause = f"unexpected {excerpt(code[position:])}"
        raise ExpressionError(f"cannot read the expression {excerpt(code)}: {cause}") from None
