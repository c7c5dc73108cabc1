"""FEEL's grammar, as far as the server evaluates it."""

from functools import cache
from typing import TYPE_CHECKING, Any

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.values import MAX_CODE, excerpt

if TYPE_CHECKING:
    from lark import Lark, Tree

_GRAMMAR = r"""
?start: expression
?expression: either
    | "if" expression "then" expression "else" expression -> choice
    | "some" NAME "in" sum "satisfies" expression -> some
    | "every" NAME "in" sum "satisfies" expression -> every
?either: both ("or" both)*
?both: comparison ("and" comparison)*
?comparison: sum
    | sum COMPARES sum -> compare
    | sum "between" sum "and" sum -> between
    | sum "in" listing -> among
    | sum "in" "(" sum ("," sum)+ ")" -> among_listed
    | sum "in" "[" sum ".." sum closing -> from_bound
    | sum "in" "(" sum ".." sum closing -> past_bound
!closing: ")" | "]"
?listing: items | reference
?reference: NAME -> variable | reference "." NAME -> path
!?sum: product (("+" | "-") product)*
!?product: unary (("*" | "/") unary)*
?unary: access | "-" unary -> negative
?access: atom | access "." NAME -> path
?atom: NUMBER -> number
    | STRING -> string
    | "true" -> true
    | "false" -> false
    | "null" -> null
    | NAME -> variable
    | FUNCTION "(" (expression ("," expression)*)? ")" -> call
    | "(" expression ")" -> group
    | items
items: "[" (expression ("," expression)*)? "]"

COMPARES: "=" | "!=" | "<=" | ">=" | "<" | ">"
FUNCTION.2: /(?!KEYWORD)[^\W\d]\w*(?: (?!KEYWORD)[a-z]+){0,3}(?=\s*\()/
NAME: /[^\W\d]\w*/
NUMBER: /[0-9]+(?:\.[0-9]+)?|\.[0-9]+/
STRING: /"(?:[^"\\\n]|\\["\\nt])*"/
%ignore /\s+/
""".replace("KEYWORD", r"(?:if|then|else|and|or|in|between|satisfies)\b")


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def parse(code: str) -> "Tree[Any]":
    from lark import UnexpectedInput, UnexpectedToken

    if len(code) > MAX_CODE:
        raise ExpressionError(f"the expression is longer than {MAX_CODE:,} characters")
    try:
        return _parser().parse(code)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            cause = "it ends too early"
        else:
            cause = f"{excerpt(code[error.pos_in_stream or 0 :])} is not supported here"
        raise ExpressionError(f"cannot read the FEEL {excerpt(code)}: {cause}") from None
