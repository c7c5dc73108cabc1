"""Decisions on a page: which rules of a table to show, and the form that tries one."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from flask_babel import gettext as _
from msgspec import DecodeError

from amends.client.values import decode, encode
from amends.engine.errors import Invalid
from amends.webapp.presenting import formats

RULES_PER_PAGE = 200
_SHOWN_WHOLE = 25
_AS_TEXT = ("string", "date", "time", "date and time")


class Excerpt(NamedTuple):
    rules: Sequence[Any]
    number: int
    """Of the page."""
    has_more: bool


def excerpt(rules: Sequence[Any], matched: Collection[int] | None, page: int = 1) -> Excerpt:
    """Of a long table that was evaluated, only the rules that matched."""
    if matched is not None and len(rules) > _SHOWN_WHOLE:
        return Excerpt([rules[number - 1] for number in matched][:RULES_PER_PAGE], 1, False)
    page = page if len(rules) > RULES_PER_PAGE else 1
    end = page * RULES_PER_PAGE
    return Excerpt(rules[end - RULES_PER_PAGE : end], page, len(rules) > end)


def value_text(value: Any) -> str:
    return formats.value_text(value) if value not in (None, "", [], {}) else encode(value).decode()


def input_name(path: Sequence[str]) -> str:
    return f"input.{'.'.join(path)}"


def read_inputs(parameters: Sequence[Any], form: Mapping[str, str]) -> dict[str, Any]:
    """A field that is left empty is null."""
    variables: dict[str, Any] = {}
    for path, kind, _suggestions in parameters:
        holder, text = variables, form.get(input_name(path), "").strip()
        for name in path[:-1]:
            holder = holder.setdefault(name, {})
        try:
            holder[path[-1]] = _read(kind, text) if text else None
        except Invalid as fault:
            raise Invalid(f"{'.'.join(path)}: {formats.translated(fault.args[0])}") from None
    return variables


def _read(kind: str, text: str) -> Any:
    if kind == "number":
        return formats.read_number(text)
    if kind in _AS_TEXT or kind.endswith("duration"):
        return text
    try:
        return decode(text)
    except (DecodeError, ArithmeticError, RecursionError):
        if kind == "Any" and not text.startswith(("{", "[")):
            return text
        raise Invalid(_('Write JSON, such as true, null, [1, 2] or {"a": "b"}.')) from None
