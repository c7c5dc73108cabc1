"""Compiles FEEL to closures."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from amends.engine.expressions.feel import browser, iteration, operators, types
from amends.engine.expressions.feel.functions import FUNCTIONS, UNSTEADY
from amends.engine.expressions.feel.iteration import Evaluator, Scope
from amends.engine.expressions.feel.run import current, fault
from amends.engine.expressions.feel.syntax import Node, Parser
from amends.engine.expressions.feel.tokens import Names
from amends.engine.expressions.feel.types import Type
from amends.engine.expressions.feel.values import Function, Range, described

INPUT = "?"
_BUILT_IN_NAMES = Names([*FUNCTIONS, *types.BUILT_IN])
_NULL = Node("constant")
_ASKS_FOR_NULL = ("is defined", "get or else")
_TAKES_A_FUNCTION = ("sort", "list replace")
_YES_OR_NO = ("comparison", "logic", "within", "instance", "loop", "call")


@dataclass(frozen=True, slots=True)
class Program:
    run: Evaluator
    """Call it inside a `Run`."""
    reads: frozenset[str]
    """The names that it takes from the scope."""
    calls: frozenset[str]
    """The functions that it calls by a name which it does not define itself."""

    @property
    def is_constant(self) -> bool:
        return not self.reads and self.calls <= FUNCTIONS.keys() - UNSTEADY


@dataclass(frozen=True, slots=True)
class Tests(Program):
    """Unary tests. `run` tests the value that the scope has under the name `?`."""

    is_negated: bool
    operands: tuple[Evaluator, ...] | None
    """What the value is held against; None if a test names `?`."""
    has_conditions: bool = False
    """Whether an operand such as `age > 18` may decide by itself."""
    asks_for_null: bool = False
    """Whether a test such as `? = null` or `is defined(?)` expects the value to be null."""


class Language:
    """FEEL, with the names and the types of one model."""

    def __init__(
        self,
        names: Iterable[str] = (),
        known: Mapping[str, Type] | None = None,
        *,
        like_browser: bool = False,
    ) -> None:
        self._compiler = _FormCompiler if like_browser else _Compiler
        self.types = {**types.BUILT_IN, **(known or {})}
        self._names = Names([*names, *(known or ())], _BUILT_IN_NAMES)

    def parser(self, code: str) -> Parser:
        return Parser(code, self._names, self.types)

    def expression(self, code: str, *, may_be_function: bool = False) -> Program:
        compiler, node = self._compiler(), self.parser(code).expression()
        run = compiler.value(node) if may_be_function else compiler.compile(node)
        return Program(run, frozenset(compiler.reads), frozenset(compiler.calls))

    def tests(self, code: str, aliases: Collection[str] = ()) -> Tests:
        """`aliases` are other names for `?`."""
        is_negated, nodes = self.parser(code).unary_tests()
        compiler, inputs = self._compiler(), {INPUT, *aliases}
        tests, operands = compiler.tests(nodes, inputs)

        def run(scope: Scope) -> bool | None:
            passed = operators.decide((test(scope[INPUT], scope) for test in tests), True)
            return None if passed is None else passed != is_negated

        reads, calls = frozenset(compiler.reads - inputs), frozenset(compiler.calls)
        has_conditions = any(node.kind in _YES_OR_NO for node in nodes)
        asks_for_null = not inputs.isdisjoint(compiler.may_be_null)
        return Tests(run, reads, calls, is_negated, operands, has_conditions, asks_for_null)


class _Compiler:
    compare = staticmethod(operators.compare)
    looping = staticmethod(iteration.looping)
    functions: Mapping[str, Function] = FUNCTIONS

    def __init__(self) -> None:
        self.reads: set[str] = set()
        self.calls: set[str] = set()
        self.may_be_null: set[str] = set()

    def compile(self, node: Node) -> Evaluator:
        evaluator: Evaluator = getattr(self, f"_{node.kind}")(node.value, *node.parts)
        return evaluator

    def value(self, node: Node) -> Evaluator:
        """Only where a function makes sense is a missing `count` taken for the built-in one."""
        if node.kind != "name" or node.value not in FUNCTIONS:
            return self.compile(node)
        name, function = node.value, FUNCTIONS[node.value]
        self.reads.add(name)
        return lambda scope: scope.get(name, function)

    def tests(
        self, nodes: Sequence[Node], inputs: Collection[str]
    ) -> tuple[list[Callable[[Any, Scope], Any]], tuple[Evaluator, ...] | None]:
        tests, operands = [], []
        for node in nodes:
            operand, used = self._apart(node, inputs)
            tests.append(_test(operand, inputs if used else (), node.kind in _YES_OR_NO))
            if not used:
                operands.append(operand)
        return tests, tuple(operands) if len(operands) == len(nodes) else None

    def _apart(self, node: Node, bound: Collection[str]) -> tuple[Evaluator, set[str]]:
        """Compiles a part in which some names are bound. Also says which of those it uses."""
        reads, calls = self.reads, self.calls
        self.reads, self.calls = set(), set()
        evaluator = self.compile(node) if INPUT in bound else self.value(node)
        used = (self.reads | self.calls).intersection(bound)
        reads |= self.reads - used
        calls |= self.calls - used
        self.reads, self.calls = reads, calls
        return evaluator, used

    def _forgiving(self, node: Node) -> Evaluator:
        """Where a model asks whether something is null, it is no fault that it is missing."""
        if node.kind == "name":
            self.may_be_null.add(node.value)
        evaluator = self.compile(node)

        def run(scope: Scope) -> Any:
            state = current()
            before = state.fault, state.missing
            value = evaluator(scope)
            state.fault, state.missing = before
            return value

        return run

    def _constant(self, value: Any) -> Evaluator:
        return lambda scope: value

    def _senseless(self, cause: str) -> Evaluator:
        return lambda scope: fault(cause)

    def _name(self, name: str) -> Evaluator:
        self.reads.add(name)
        base, _, last = name.rpartition(".")
        if base:
            # A parameter may be called `Person.Name`. Outside its function, that is a path.
            path = self._path(last.strip(), Node("name", base.strip()))
            return lambda scope: scope[name] if name in scope else path(scope)

        def run(scope: Scope) -> Any:
            try:
                return scope[name]
            except KeyError:
                state = current()
                state.missing = state.missing or name
                return None

        return run

    def _path(self, name: str, base: Node) -> Evaluator:
        holder = self.compile(base)
        return lambda scope: operators.member(holder(scope), name)

    def _negative(self, _: None, part: Node) -> Evaluator:
        operand = self.compile(part)
        return lambda scope: operators.negative(operand(scope))

    def _arithmetic(self, signs: Sequence[str], *parts: Node) -> Evaluator:
        first, *others = map(self.compile, parts)
        steps = list(zip(signs, others, strict=True))

        def run(scope: Scope) -> Any:
            result = first(scope)
            for sign, operand in steps:
                result = operators.calculate(result, sign, operand(scope))
            return result

        return run

    def _logic(self, words: Sequence[str], *parts: Node) -> Evaluator:
        operands, decisive = list(map(self.compile, parts)), words[0] == "or"
        return lambda scope: operators.decide((each(scope) for each in operands), decisive)

    def _comparison(self, sign: str, *parts: Node) -> Evaluator:
        left, right = map(self._forgiving if _NULL in parts else self.compile, parts)
        return lambda scope: self.compare(left(scope), sign, right(scope))

    def _within(self, _: object, subject: Node, *parts: Node) -> Evaluator:
        left, tests = self.compile(subject), self.tests(parts, [INPUT])[0]

        def run(scope: Scope) -> bool | None:
            value = left(scope)
            return operators.decide((test(value, scope) for test in tests), True)

        return run

    def _instance(self, kind: Type, part: Node) -> Evaluator:
        operand, wants_null = self._forgiving(part), kind.kind == "null"

        def run(scope: Scope) -> bool:
            value = operand(scope)
            return wants_null if value is None else kind.holds(value, limits=False)

        return run

    def _test(self, sign: str, part: Node) -> Evaluator:
        bound = self.compile(part)
        return lambda scope: Range.comparing(sign, bound(scope))

    def _range(self, included: tuple[bool, bool], *parts: Node) -> Evaluator:
        start, end = map(self.compile, parts)
        return lambda scope: Range(start(scope), end(scope), *included)

    def _sequence(self, _: None, *parts: Node) -> Evaluator:
        first, last = map(self.compile, parts)
        return lambda scope: iteration.sequence(first(scope), last(scope))

    def _list(self, _: None, *parts: Node) -> Evaluator:
        items = list(map(self.value, parts))
        return lambda scope: [item(scope) for item in items]

    def _context(self, names: Sequence[str], *parts: Node) -> Evaluator:
        if len(set(names)) < len(names):
            return self._senseless("a context has the same key twice")
        entries, bound = [], set()
        for name, part in zip(names, parts, strict=True):
            if part.kind == "function":
                bound.add(name)
            entries.append((name, self._apart(part, bound)[0]))
            bound.add(name)
        return context_of(entries)

    def _choice(self, _: None, condition: Node, *branches: Node) -> Evaluator:
        test, (then, otherwise) = self.compile(condition), map(self.value, branches)
        return lambda scope: then(scope) if test(scope) is True else otherwise(scope)

    def _loop(self, head: tuple[str, Sequence[str]], *parts: Node) -> Evaluator:
        word, names = head
        loops = [(name, self._apart(parts[n], names[:n])[0]) for n, name in enumerate(names)]
        body, used = self._apart(parts[-1], [*names, "partial"] if word == "for" else names)
        uses_partial = "partial" in used and "partial" not in names
        return self.looping(word, loops, body, uses_partial=uses_partial)

    def _filter(self, _: None, base: Node, condition: Node) -> Evaluator:
        source, (test, _used) = self.compile(base), self._apart(condition, ["item"])
        return lambda scope: iteration.filtered(source(scope), test, scope)

    def _function(self, parameters: dict[str, Type], part: Node) -> Evaluator:
        body = self._apart(part, parameters)[0]
        return lambda scope: types.function_of(parameters, lambda given: body({**scope, **given}))

    def _call(self, names: Sequence[str] | None, callee: Node, *parts: Node) -> Evaluator:
        name = callee.value if callee.kind == "name" else None
        built_in = self.functions.get(name or "")
        if name is None:
            find = self.compile(callee)
        else:
            self.calls.add(name)
            find = _function_named(name, built_in)
        compile_argument = (
            self.compile if built_in and name not in _TAKES_A_FUNCTION else self.value
        )
        arguments = list(
            map(self._forgiving if name in _ASKS_FOR_NULL else compile_argument, parts)
        )

        def run(scope: Scope) -> Any:
            function = find(scope)
            if type(function) is not Function:
                fault(
                    f"there is no function {name}()"
                    if name
                    else f"{described(function)} is no function"
                )
                return None
            values = [argument(scope) for argument in arguments]
            if names is None:
                return function.call(values)
            return function.call_by_name(dict(zip(names, values, strict=True)))

        return run


class _FormCompiler(_Compiler):
    """See `browser`."""

    compare = staticmethod(browser.compare)
    looping = staticmethod(browser.looping)
    functions = FUNCTIONS | browser.OWN_FUNCTIONS

    def _within(self, word: object, subject: Node, *parts: Node) -> Evaluator:
        value, operands = self.compile(subject), list(map(self.compile, parts))

        def run(scope: Scope) -> bool | None:
            tested, tests = value(scope), [each(scope) for each in operands]
            if word == "between" and None in (tests[0].start, tests[0].end):
                return None
            passed = browser.passes(tested, tests[0] if len(tests) == 1 else tests)
            return bool(passed) if word != "between" and type(tests[0]) is Range else passed

        return run

    def _choice(self, _: None, condition: Node, *branches: Node) -> Evaluator:
        test, (then, otherwise) = self.compile(condition), map(self.value, branches)

        def run(scope: Scope) -> Any:
            met = test(scope)
            return otherwise(scope) if met is None or met is False else then(scope)

        return run


STANDARD, IN_FORMS = Language(), Language(like_browser=True)


def context_of(
    entries: Sequence[tuple[str, Evaluator]], result: Evaluator | None = None
) -> Evaluator:
    """Each entry sees those before it."""

    def run(scope: Scope) -> Any:
        inner, made = scope.copy(), {}
        for name, entry in entries:
            inner[name] = made[name] = entry(inner)
        return made if result is None else result(inner)

    return run


def _function_named(name: str, built_in: Function | None) -> Evaluator:
    """A variable called `date` does not hide the function `date()`."""
    return lambda scope: found if type(found := scope.get(name)) is Function else built_in


def _test(
    operand: Evaluator, inputs: Collection[str], may_decide: bool
) -> Callable[[Any, Scope], Any]:
    if inputs:
        return lambda value, scope: operand({**scope, **dict.fromkeys(inputs, value)})

    def test(value: Any, scope: Scope) -> Any:
        found = operand(scope)
        # A condition such as `age > 18` decides by itself, unless a boolean is being tested.
        if may_decide and type(found) is bool and type(value) is not bool:
            return found
        return operators.passes(value, found)

    return test
