"""Finds the sentences that the engine makes as plain text: findings, misfits and refusals.

They are stored and sent to programs in English. A page translates them by their templates.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase

# Those whose words reach a page. The others speak to operators and programs.
_PLACES = (
    *("access", "bpmn", "commands", "decisions", "deployment", "forms", "operations", "retention"),
    *("runtime", "timing", "versions", "views", "xml_files.py"),
)
_ALSO_FOR_PAGES = {"intake.py"}
_NOT_FOR_PAGES = {"doctor.py", "element_templates.py", "jobs.py", "long_polls.py", "claims.py"}
_MARKED_OR_UNSEEN = re.compile(r"Phrase|gettext|Meta|log\.\w+")
_SENTENCE = re.compile(
    r"(?=.*[a-z]{2} |.* [a-z]{2})([A-Z'`%<]|amends\.|camunda:).*([.?]|[.:] %\(\w\)s|\.%\(\w\)s)",
    re.DOTALL,
)
_CLAUSE = re.compile(r"(?=(.*\b[a-z]{2,} ){2}|(an?|the) [a-z])[a-z]+ [a-zA-Z0-9%()' ,.=-]+")
# Their first argument becomes a part of a sentence.
_NAMING = re.compile(r"(\w+\.)?(checked_name|optional_name|listable|part_of_sentence)")


def in_engine(root: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted((root / "engine").rglob("*.py")):
        place = path.relative_to(root)
        is_excepted = path.name in _NOT_FOR_PAGES and place.parts[1] != "runtime"
        if (place.parts[1] in _PLACES and not is_excepted) or path.name in _ALSO_FOR_PAGES:
            yield from ((place, text) for text in _sentences(ast.parse(path.read_text())))


def _sentences(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.Call):
        called = ast.unparse(node.func)
        if _MARKED_OR_UNSEEN.fullmatch(called):
            return
        if _NAMING.fullmatch(called) and isinstance(node.args[0], ast.Constant | ast.JoinedStr):
            yield _template(node.args[0])
    if isinstance(node, ast.Constant | ast.JoinedStr):
        if _SENTENCE.fullmatch(template := _template(node)) or _CLAUSE.fullmatch(template):
            yield template
    else:
        for child in ast.iter_child_nodes(node):
            yield from _sentences(child)


def _template(node: ast.Constant | ast.JoinedStr) -> str:
    names = iter(ascii_lowercase)
    return "".join(
        str(part.value).replace("%", "%%")
        if isinstance(part, ast.Constant)
        else f"%({next(names)})s"
        for part in (node.values if isinstance(node, ast.JoinedStr) else [node])
    )
