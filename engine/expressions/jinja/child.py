"""The process that fills templates: a line of JSON comes in for each, and one goes back.

Jinja's sandbox keeps a template from Python's insides, but limits neither time nor memory. This
process does, and can open no file or socket once it serves.
"""

import json
import re
import signal
import sys
import textwrap  # noqa: F401  Jinja imports these three late, when no file can be opened.
from functools import lru_cache
from pprint import pformat  # noqa: F401
from typing import Any

import jinja2.debug
from jinja2 import nodes
from jinja2.runtime import Context, Macro
from jinja2.sandbox import SandboxedEnvironment

_LONGEST = 1_000_000
_MEANINGFUL = re.compile(r"[!-/:-@\[-`{-~\t\r\n]|^ | \Z")
"""What Markdown could read as markup."""
_PRIVATE_USE = 0xF0000
_ENTITIES = {_PRIVATE_USE + code: f"&#{code};" for code in range(128)}


class Markdown(str):
    """What the template marks `safe`. Whatever is made of it is plain text again.

    Jinja's own `Markup` stays safe when a variable is joined to it, with only HTML escaped.
    """


def as_text(value: Any) -> str:
    """Moves markup to private characters until the end, so that nothing is escaped twice."""
    if isinstance(value, Markdown):
        return value
    return _MEANINGFUL.sub(lambda found: chr(_PRIVATE_USE + ord(found[0])), str(value))


class _Environment(SandboxedEnvironment):
    def call(self, context: Context, called: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = super().call(context, called, *args, **kwargs)
        return Markdown(result) if isinstance(called, Macro) else result


_environment = _Environment(lstrip_blocks=True, trim_blocks=True, finalize=as_text)
_environment.globals["sanitize_for_md"] = as_text
_environment.filters |= dict.fromkeys(("sanitize_for_md", "e", "escape", "forceescape"), as_text)
_environment.filters["safe"] = Markdown
_environment.filters["tojson"] = lambda value, indent=None: json.dumps(value, indent=indent)


@lru_cache(maxsize=64)
def _template(text: str) -> jinja2.Template:
    tree = _environment.parse(text)
    for block in tree.find_all(nodes.AssignBlock):  # Like a macro, it holds the author's Markdown.
        block.filter = block.filter or nodes.Filter(None, "safe", [], [], None, None, lineno=1)
    tree.set_environment(_environment)
    return _environment.from_string(tree)


def _filled(text: str, variables: dict[str, Any]) -> str:
    filled = _template(text).render(variables).translate(_ENTITIES)
    if len(filled) > _LONGEST:
        raise jinja2.TemplateError(f"it gives more than {_LONGEST:,} characters")
    return filled


def serve(seconds: float, megabytes: int) -> None:
    _filled("{{ 'Jinja loads its lexer now.' }}", {})
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2 * megabytes * 2**20,) * 2)
        for kind in (resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC):
            resource.setrlimit(kind, (0, 0))
    for request in sys.stdin.buffer:
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            answer = {"text": _filled(**json.loads(request))}
        except MemoryError:
            answer = {"error": "it needs too much memory"}
        except Exception as error:  # A template can raise anything.
            answer = {"error": str(error)[:500]}
        sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False).encode(errors="replace"))
        sys.stdout.buffer.write(b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(float(sys.argv[1]), int(sys.argv[2]))
