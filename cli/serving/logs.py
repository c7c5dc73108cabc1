"""The log: lines for people, or JSON that holds ids and never a case's data."""

import json
import logging
import os
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import click
from flask import has_request_context, request

_IDS = "case_id", "step", "job_id", "element"
# By name, so that a node on SQLite need not load psycopg.
_UNREACHABLE = {("psycopg", "OperationalError"), ("sqlite3", "OperationalError")}


def start_logging() -> None:
    handler = logging.StreamHandler()
    # Text quotes exceptions, and so variables: it must not reach a file or a journal unasked.
    match os.environ.get("AMENDS_LOG") or ("text" if handler.stream.isatty() else "json"):
        case "json":
            handler.setFormatter(JsonLines())
        case "text":
            handler.setFormatter(
                logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s")
            )
        case other:
            raise click.ClickException(f"AMENDS_LOG is text or json, not {other!r:.80}.")
    logging.basicConfig(handlers=[handler])
    logging.getLogger("amends").setLevel(logging.INFO)


class JsonLines(logging.Formatter):
    """Of an exception it gives the type and the place. Its text may quote a variable or a row."""

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
        }
        errors = list(_chain(record.exc_info[1] if record.exc_info else None))
        sources = [*map(vars, errors), vars(record)]
        if has_request_context():
            # A path may hold a key, or the secret of a link.
            line["route"] = route = str(request.url_rule)
            if request.path != "/":
                line["message"] = line["message"].replace(request.path, route)
            sources.insert(0, request.view_args or {})
        line |= {name: each[name] for each in sources for name in _IDS if each.get(name)}
        case_id, *numbers = str(line.get("job_id", "")).split(".")
        if len(numbers) == 2 and numbers[0].isdecimal():
            line |= {"case_id": case_id, "step": int(numbers[0])}
        if errors:
            line["errors"] = [{"type": _named(each), "at": _places(each)} for each in errors]
        return json.dumps(line, default=str)


def _message(record: logging.LogRecord) -> str:
    if isinstance(record.msg, BaseException):
        return _named(record.msg)
    if record.args and isinstance(record.args, tuple):
        told = (_named(each) if isinstance(each, BaseException) else each for each in record.args)
        return str(record.msg) % tuple(told)
    return record.getMessage()


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _named(error: BaseException) -> str:
    name = type(error).__name__
    # These say why the database cannot be reached. Rows come only in the lines after the first.
    if any((kind.__module__, kind.__name__) in _UNREACHABLE for kind in type(error).__mro__):
        return f"{name}: {str(error).partition(chr(10))[0]}"
    return name


def _places(error: BaseException) -> list[str]:
    return [
        f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
