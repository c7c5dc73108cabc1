"""Reads FEEL into a tree. No grammar library fits, since what a name is depends on the scope."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn, TypeVar

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.feel.temporal import parse_temporal
from amends.engine.expressions.feel.tokens import Names, Token, tokenize, unquote
from amends.engine.expressions.feel.types import ANY, Type
from amends.engine.expressions.feel.values import DECIMAL128
from amends.engine.expressions.values import MAX_DEPTH, MAX_SCRIPT, excerpt

T = TypeVar("T")

_OR, _AND, _COMPARISON, _SUM, _PRODUCT, _POWER, _INSTANCE, _NEGATION = range(1, 9)
_SIGNS = ("=", "!=", "<", "<=", ">", ">=")
_STRENGTH = {
    "or": _OR,
    "and": _AND,
    **dict.fromkeys((*_SIGNS, "between", "in"), _COMPARISON),
    "+": _SUM,
    "-": _SUM,
    "*": _PRODUCT,
    "/": _PRODUCT,
    "**": _POWER,
    "instance": _INSTANCE,
}
_CONSTANTS = {"true": True, "false": False, "null": None}
_ENDS_A_NAME = {"and", "or", "in", "between", "then", "else", "return", "satisfies"}
_INSIDE_A_NAME = {".", "/", "-", "'", "\u2019", "+", "*"}


class Node(NamedTuple):
    kind: str
    value: Any = None
    parts: tuple["Node", ...] = ()


class Parser:
    def __init__(self, code: str, names: Names, types: Mapping[str, Type]) -> None:
        if len(code) > MAX_SCRIPT:
            raise ExpressionError(f"the expression is longer than {MAX_SCRIPT:,} characters")
        self._code, self._types = code, types
        self._names = Names(outer=names)
        self._tokens = [*tokenize(code), *[Token("end", "", len(code))] * 3]
        self._at = self._depth = 0

    def expression(self) -> Node:
        return self._whole(self._expression())

    def type(self) -> Type:
        return self._whole(self._type())

    def unary_tests(self) -> tuple[bool, list[Node]]:
        """Whether they are inside `not(...)`, and the tests. `-` has none, and is negated."""
        if [each.text for each in self._tokens[:-3]] in ([], ["-"]):
            return True, []
        if self._take("not") and self._take("("):
            tests = self._listed(self._expression, ")")
            if tests and self._peek().kind == "end":
                return True, tests
        self._at = 0
        return False, self._listed(self._expression, "")

    def _whole(self, result: T) -> T:
        self._expect("")
        return result

    def _peek(self, ahead: int = 0) -> Token:
        return self._tokens[self._at + ahead]

    def _next(self) -> Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def _take(self, text: str) -> bool:
        found = self._tokens[self._at].text == text
        self._at += found
        return found

    def _expect(self, text: str) -> None:
        if not self._take(text):
            self._refuse(f"'{text}' is expected" if text else "")

    def _refuse(self, hint: str = "") -> NoReturn:
        token = self._peek()
        rest = excerpt(self._code[token.start :])
        causes = {"end": "it ends too early", "unclosed": f"{rest} is never closed"}
        cause = causes.get(token.kind, f"{rest} does not fit here") + (hint and f"; {hint}")
        raise ExpressionError(f"cannot read the FEEL {excerpt(self._code)}: {cause}")

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ExpressionError(f"the expression is nested more than {MAX_DEPTH} levels deep")

    def _listed(self, read: Callable[[], T], closing: str) -> list[T]:
        if self._take(closing):
            return []
        items = [read()]
        while self._take(","):
            items.append(read())
        self._expect(closing)
        return items

    def _expression(self, above: int = 0, *, ends_range: bool = False) -> Node:
        depth = self._depth
        self._deeper()
        if self._take("-"):
            left = Node("negative", None, (self._expression(_NEGATION, ends_range=ends_range),))
        else:
            left = self._suffixed(self._primary(), ends_range)
        while (strength := _STRENGTH.get(self._peek().text, 0)) > above:
            self._deeper()
            if strength in (_COMPARISON, _INSTANCE):
                left = self._comparison(left, self._next().text)
                continue
            signs, parts = [], [left]
            while _STRENGTH.get(self._peek().text) == strength:
                signs.append(self._next().text)
                parts.append(self._expression(strength, ends_range=ends_range))
            left = Node("logic" if strength <= _AND else "arithmetic", tuple(signs), tuple(parts))
        self._depth = depth
        return left

    def _comparison(self, left: Node, word: str) -> Node:
        if word == "instance":
            self._expect("of")
            return Node("instance", self._type(), (left,))
        if word == "in" and self._peek().text == "(" and self._is_list_of_tests():
            self._next()
            return Node("within", None, (left, *self._listed(self._expression, ")")))
        if word == "=" and self._peek().text == "=":
            self._refuse("FEEL compares with a single '='")
        right = self._expression(_COMPARISON)
        if word == "between":
            self._expect("and")
            span = Node("range", (True, True), (right, self._expression(_COMPARISON)))
            return Node("within", word, (left, span))
        return Node("within" if word == "in" else "comparison", word, (left, right))

    def _is_list_of_tests(self) -> bool:
        """Looks ahead from a '(' for a comma at its own level. A range has no brackets to match."""
        opened: list[bool] = []
        for at in range(self._at, len(self._tokens)):
            text, before = self._tokens[at].text, self._tokens[at - 1].text
            if text == ".." and opened:
                opened[-1] = True
            elif text == "," and len(opened) == 1:
                return True
            elif text == "]" and before in ("(", ","):
                opened.append(False)
            elif text in (")", "]", "}") or (text == "[" and opened[-1] and self._closes(at)):
                opened.pop()
                if not opened:
                    break
            elif text in ("(", "[", "{"):
                opened.append(False)
        return False

    def _closes(self, at: int) -> bool:
        """Whether this '[' ends a range such as `[1..5[`, rather than begins a filter."""
        following = self._tokens[at + 1].text
        return following in ("", ",", ")", "]", "}", ".", "instance", *_SIGNS, *_ENDS_A_NAME)

    def _suffixed(self, node: Node, ends_range: bool) -> Node:
        while True:
            if self._take("."):
                node = Node("path", self._name(), (node,))
            elif self._take("("):
                node = self._call(node)
            elif not (ends_range and self._closes(self._at)) and self._take("["):
                node = Node("filter", None, (node, self._expression()))
                self._expect("]")
            else:
                return node
            self._deeper()

    def _call(self, function: Node) -> Node:
        if not self._is_declaration(":"):
            return Node("call", None, (function, *self._listed(self._expression, ")")))
        names, parts = zip(*self._listed(self._entry, ")"), strict=True)
        return Node("call", names, (function, *parts))

    def _primary(self) -> Node:
        token = self._peek()
        if token.kind in ("word", "quoted"):
            return self._worded()
        if (known := self._names.longest(self._tokens, self._at))[0] > 1 and token.kind == "number":
            self._at += known[0]
            return Node("name", known[1])
        self._next()
        if token.kind == "number":
            return Node("constant", self._number(token.text))
        if token.kind == "string":
            return Node("constant", unquote(token.text))
        if token.text == "@" and self._peek().kind == "string":
            try:
                return Node("constant", parse_temporal(unquote(self._next().text)))
            except ValueError as error:
                return Node("senseless", str(error))
        if token.text in _SIGNS:
            if self._peek().text in _SIGNS:
                self._refuse("FEEL compares with =, !=, <, <=, > or >=")
            return Node("test", token.text, (self._expression(_COMPARISON),))
        if token.text == "{":
            entries = self._listed(self._entry, "}")
            return Node("context", tuple(e[0] for e in entries), tuple(e[1] for e in entries))
        if token.text not in ("(", "[", "]"):
            self._at -= 1
            self._refuse()
        return self._bracketed(token.text)

    def _number(self, text: str) -> Any:
        try:
            return (
                int(text) if text.isdigit() and len(text) < 30 else DECIMAL128.create_decimal(text)
            )
        except ArithmeticError:
            raise ExpressionError(f"the number {excerpt(text)} is out of range") from None

    def _bracketed(self, opening: str) -> Node:
        if opening == "[" and self._peek().text == "]" and not self._opens_range():
            self._next()
            return Node("list")
        first = self._expression()
        if self._take(".."):
            last = self._expression(_COMPARISON, ends_range=True)
            if self._peek().text not in ("]", ")", "["):
                self._refuse("the range is not closed")
            return Node("range", (opening == "[", self._next().text == "]"), (first, last))
        if opening == "[":
            items = [first]
            while self._take(","):
                items.append(self._expression())
            self._expect("]")
            return Node("list", None, tuple(items))
        self._expect(")" if opening == "(" else "..")
        return first

    def _opens_range(self) -> bool:
        """Tells `[]1..5]]`, a list that holds a range, from the empty list."""
        after = self._peek(1)
        return after.kind in ("number", "string") or after.text == "@"

    def _worded(self) -> Node:
        word, following = self._peek().text, self._peek(1)
        if self._names.longest(self._tokens, self._at)[0] > 1:
            return Node("name", self._name())
        if word in _CONSTANTS:
            return Node("constant", _CONSTANTS[self._next().text])
        if self._take("if"):
            condition = self._expression()
            self._expect("then")
            then = self._expression()
            self._expect("else")
            return Node("choice", None, (condition, then, self._expression()))
        if word in ("for", "some", "every") and following.kind in ("word", "quoted"):
            self._next()
            loops = self._listed(self._loop, "return" if word == "for" else "satisfies")
            if not loops:
                self._refuse("there is nothing to go through")
            names, sources = zip(*loops, strict=True)
            return Node("loop", (word, names), (*sources, self._expression()))
        if word == "function" and following.text == "(":
            self._at += 2
            parameters = dict(self._listed(self._parameter, ")"))
            if self._peek().text == "external":
                raise ExpressionError("external functions, in Java or PMML, are not supported")
            return Node("function", parameters, (self._expression(),))
        # `and()` and `or()` are functions, and deployed forms may have a variable called `return`.
        is_name = word == "return" or (word in ("and", "or") and following.text == "(")
        if word in _ENDS_A_NAME and not is_name:
            self._refuse()
        return Node("name", self._name())

    def _name(self) -> str:
        """The longest known name, or else all the words up to a keyword or a sign."""
        if self._peek().kind == "quoted":
            return self._next().text[1:-1]
        if self._peek().kind != "word":
            self._refuse("a name is expected")
        known, name = self._names.longest(self._tokens, self._at)
        length = 1
        while (token := self._peek(length)).kind in ("word", "number") or token.text in (
            "'",
            "\u2019",
        ):
            is_instance_of = token.text == "instance" and self._peek(length + 1).text == "of"
            if token.text in _ENDS_A_NAME or is_instance_of:
                break
            length += 1
        if known >= length:
            self._at += known
            return name
        return self._spelled(length)

    def _spelled(self, length: int) -> str:
        first, last = self._peek(), self._peek(length - 1)
        self._at += length
        return " ".join(self._code[first.start : last.start + len(last.text)].split())

    def _declared_length(self, *ends: str) -> int:
        length = 0
        while (token := self._peek(length)).kind in (
            "word",
            "number",
        ) or token.text in _INSIDE_A_NAME:
            if length and token.text in ends:
                break
            length += 1
        return length if self._peek().kind == "word" else int(self._peek().kind == "quoted")

    def _is_declaration(self, end: str) -> bool:
        length = self._declared_length(end)
        return bool(length) and self._peek(length).text == end

    def _declared(self, *ends: str) -> str:
        """A name where it is introduced. From here on it is known."""
        if self._peek().kind != "word":
            return self._name()
        name = self._spelled(self._declared_length(*ends))
        self._names.add(name)
        return name

    def _entry(self) -> tuple[str, Node]:
        if self._peek().kind == "string":
            self._names.add(name := unquote(self._next().text))
        else:
            name = self._declared()
        self._expect(":")
        return name, self._expression()

    def _loop(self) -> tuple[str, Node]:
        self._deeper()
        name = self._declared("in")
        self._expect("in")
        source = self._expression()
        if self._take(".."):
            source = Node("sequence", None, (source, self._expression()))
        return name, source

    def _parameter(self) -> tuple[str, Type]:
        return self._declared(), self._type() if self._take(":") else ANY

    def _type(self) -> Type:
        start, kind = self._peek().start, self._peek().text
        if kind not in ("list", "range", "context", "function") or self._peek(1).text != "<":
            name = self._name()
            if name not in self._types:
                raise ExpressionError(f"there is no type {excerpt(name)}")
            return self._types[name]
        self._at += 2
        self._deeper()
        made = Type(kind, kind)
        if kind == "context":
            made.members = dict(self._listed(self._parameter, ">"))
        elif kind == "function":
            made.parameters = self._listed(self._type, ">")
            self._expect("->")
            made.item = self._type()
        else:
            made.item = self._type()
            self._expect(">")
        self._depth -= 1
        made.name = self._code[start : self._peek().start].strip()
        return made
