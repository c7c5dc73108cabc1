"""Turns a script into an expression, which hands it to the child process with its variables."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from amends.engine.expressions.base import Context, Expression, ExpressionError, UndefinedVariable
from amends.engine.expressions.child_process import Child
from amends.engine.expressions.compiled import Compiled
from amends.engine.expressions.javascript.numbers import GivenNumbers
from amends.engine.expressions.values import MAX_SCRIPT, is_number

NAMES = ("javascript", "js", "ecmascript", "nashorn", "graal.js", "text/javascript")
_TAMPERED = "the script has changed how values are written"
_WORD = re.compile(r"[\w$]+")
_QUOTED_NAME = re.compile(r"""Variable\(\s*(["'])([^"'\\]*)\1\s*\)""")
_READS = re.compile(r"\b(?:get|has)Variables?\b")
_TEXT_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|//.*|/\*[\s\S]*?\*/""")
_OF_EXECUTION = (
    r"(?:get|has|set)Variable|getVariables|setVariableLocal"
    r"|(?:get)?(?:[pP]rocess)?[bB]usinessKey|(?:getP|p)rocessInstanceId"
)
_JAVA = re.compile(
    r"(?<![\w$.])(?:(?:java|javax|org|com)\.[a-z]\w*\.\w+|(?:Java|Packages|Spin)\.\w+"
    r"|(?:load|importPackage|importClass|XML)(?=\()"
    rf"|(?:execution|connector)\.(?!(?:{_OF_EXECUTION})\b)\w+)"
    r"|\.(?:jsonPath|xPath|mapTo)(?=\()"
)
_UNDEFINED = re.compile(r"ReferenceError: '?([\w$]+)'? is not defined")


_child = Child(Path(__file__).with_name("child.py"), "script")


def _ask(request: dict[str, Any]) -> dict[str, Any]:
    answer = _child.ask(request)
    if not (isinstance(answer, dict) and isinstance(answer.get("error", ""), str)):
        raise ExpressionError(_TAMPERED)
    if cause := answer.get("error"):
        if missing := _UNDEFINED.match(cause):
            raise UndefinedVariable(f"there is no variable '{missing[1]}'")
        if cause == "InternalError: interrupted":
            raise ExpressionError(_child.too_slow)
        raise ExpressionError(cause[:500])
    return answer


def java_in(code: str) -> str | None:
    """The first thing that it uses and that only Camunda's JVM has."""
    found = _JAVA.search(_TEXT_OR_COMMENT.sub('""', code))
    return found[0].removeprefix(".") if found else None


@lru_cache(maxsize=256)
def check_syntax(code: str) -> None:
    if len(code) > MAX_SCRIPT:
        raise ExpressionError(f"the script is longer than {MAX_SCRIPT:,} characters")
    _ask({"code": code, "variables": {}, "onlyParse": True})


def compile_javascript(code: str, *, gives_result: bool) -> Expression:
    """Its result is the value of its last statement."""
    quoted = [found[2] for found in _QUOTED_NAME.finditer(code)]
    reads_any = len(_READS.findall(code)) > len(quoted)
    names = {*_WORD.findall(code), *quoted}

    def run(context: Context) -> Any:
        variables = {}
        for name in context.names() if reads_any else names:
            with suppress(KeyError):
                variables[name] = context.lookup(name)
        request = {"code": code, "variables": variables, "givesResult": gives_result}
        request |= {"businessKey": context.business_key, "caseId": context.case_id}
        answer = _ask(request | {"now": int(context.now.timestamp() * 1000)})
        given = GivenNumbers(variables)
        try:
            for name, value, is_local in answer["written"]:
                # A number that is set by itself may have been rounded on purpose.
                exact = given.restore(value, None if is_number(value) else variables.get(name))
                (context.assign_local if is_local else context.assign)(name, exact)
            return given.restore(answer["result"])
        except (KeyError, TypeError, ValueError):
            raise ExpressionError(_TAMPERED) from None

    return Compiled(code, run)
