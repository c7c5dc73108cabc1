"""The texts of a model, in FEEL or in JUEL, compiled to one shape."""

import re
from collections.abc import Collection
from datetime import UTC, datetime

from amends.engine.decisions.source import Dialect, Source, Xml
from amends.engine.expressions import ExpressionError, UndefinedVariable, compile_juel
from amends.engine.expressions.feel.compiler import INPUT, Language, Program, Tests
from amends.engine.expressions.feel.iteration import Scope
from amends.engine.expressions.feel.run import current
from amends.engine.expressions.feel.values import to_json
from amends.engine.expressions.juel.syntax import split
from amends.engine.expressions.standalone import Standalone

NOTHING = Program(lambda scope: None, frozenset(), frozenset())
_JUEL = re.compile(r"[$#]\{")
_JUEL_NAME = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?<![.\w])([^\W\d]\w*)\b(?!\s*\()"""
)
_JUEL_WORDS = {"", "true", "false", "null", "empty", "not", "and", "or", "div", "mod"}
_JUEL_WORDS |= {"eq", "ne", "lt", "gt", "le", "ge"}
_JUEL_CALL = re.compile(r"\b(?:now|dateTime)\s*\(")
_STRING = re.compile(r'"(?:\\.|[^"\\])*"')
_ONLY_JUEL = re.compile(r"==|&&|\|\||!(?!=)|['%]|\?.*:|\.\w+\(|\[0\]|\bempty \w")
_LITERAL = r"""("[^"\\]*"|-?[0-9]+(?:\.[0-9]+)?|true|false|null)"""
_FLOWABLE_TEST = re.compile(rf"(?:=(?==))?(=|!=|[<>]=?|)\s*{_LITERAL}")
_FLOWABLE_DATE = re.compile(r"""(?:fn_date|date:toDate)\(\s*['"]([-0-9T:]+)['"]\s*\)""")


class Formulas:
    """What cannot be read is refused, and stands as null."""

    def __init__(self, source: Source, language: Language) -> None:
        self._source, self._language = source, language
        default = "juel" if source.dialect is Dialect.FLOWABLE else "feel"
        self._default = source.root.get("expressionLanguage") or default
        self._compiled: dict[tuple[object, ...], Program] = {}
        """A large table has the same entries over and over."""

    def expression(self, xml: Xml, what: str, *, may_be_function: bool = False) -> Program:
        if not (text := self._source.text(xml)):
            return NOTHING
        key = (text, xml.get("expressionLanguage"), may_be_function)
        if key not in self._compiled:
            try:
                if self._is_juel(xml, text) or self._is_old_juel(xml, text):
                    self._compiled[key] = _juel(_FLOWABLE_DATE.sub(r"'\1'", text))
                else:
                    compile_feel = self._language.expression
                    self._compiled[key] = compile_feel(text, may_be_function=may_be_function)
            except ExpressionError as error:
                self._source.refuse(xml, f"{what}: {error}.")
                return NOTHING
        return self._compiled[key]

    def tests(self, xml: Xml, what: str, alias: str = "cellInput") -> Tests:
        """`alias` is another name for the value that is tested."""
        text = self._source.text(xml)
        key = (text, xml.get("expressionLanguage"), alias, INPUT)
        if (tests := self._compiled.get(key)) is None:
            try:
                tests = self._compiled[key] = self._tests(xml, text, alias)
            except ExpressionError as error:
                self._source.refuse(xml, f"{what}: {error}.")
                tests = self._language.tests("-")
        assert isinstance(tests, Tests)
        return tests

    def _tests(self, xml: Xml, text: str, alias: str) -> Tests:
        is_entry = self._source.tag(xml) == "inputEntry"
        if text in ("", "-") or not (is_entry and self._is_juel(xml, text)):
            return self._language.tests(text, [alias])
        if self._source.dialect is Dialect.FLOWABLE and not _JUEL.match(text):
            # Flowable puts the input in front. A plain comparison is FEEL too, and can be indexed.
            if plain := _FLOWABLE_TEST.fullmatch(text):
                return self._language.tests(plain[1] + plain[2])
            if (day := _FLOWABLE_DATE.search(text)) and (
                plain := _FLOWABLE_TEST.fullmatch(text.replace(day[0], "0"))
            ):
                return self._language.tests(f'{plain[1]}@"{day[1]}"')
            text = alias + (text if text.startswith((".", "==", "!=", "<", ">")) else f"=={text}")
        program = _juel(text, [alias])
        return Tests(
            lambda scope: program.run({**scope, alias: scope[INPUT]}),
            program.reads,
            program.calls,
            is_negated=False,
            operands=None,
        )

    def _is_juel(self, xml: Xml, text: str) -> bool:
        language = (xml.get("expressionLanguage") or self._default).strip()
        if "feel" not in language.lower() and language.lower() != "juel":
            raise ExpressionError(f"the language {language!r:.80} is not supported; use FEEL")
        return language.lower() == "juel" or bool(_JUEL.match(text))

    def _is_old_juel(self, xml: Xml, text: str) -> bool:
        """Up to 7.12, Camunda read all but input entries as JUEL, and wrote DMN 1.1."""
        source = self._source
        is_stated = xml.get("expressionLanguage") or source.root.get("expressionLanguage")
        is_old = source.dialect is Dialect.CAMUNDA and "20151101" in xml.tag and not is_stated
        return is_old and bool(_ONLY_JUEL.search(_STRING.sub("", text)))


def _juel(text: str, bound: Collection[str] = ()) -> Program:
    code = text if _JUEL.search(text) else f"${{{text}}}"
    expression = compile_juel(code)
    names = {*_JUEL_NAME.findall(" ".join(split(code)[1::2]))} - _JUEL_WORDS

    def run(scope: Scope) -> object:
        state = current()
        variables = {name: to_json(scope[name]) for name in names if name in scope}
        try:
            return expression.evaluate(Standalone(variables, state.now or datetime.now(UTC)))
        except UndefinedVariable:
            if not (missing := names - variables.keys()):
                raise
            state.missing = state.missing or min(missing)
            return None

    calls = frozenset(["now"] if _JUEL_CALL.search(code) else [])
    return Program(run, frozenset(names).difference(bound), calls)
