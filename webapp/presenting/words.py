"""Business words for the engine's names."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from flask_babel import format_date
from flask_babel import gettext as _

from amends.engine.forms.fields import Field
from amends.engine.runtime.process import Process
from amends.webapp.accounts import User
from amends.webapp.presenting import formats

MAX_SHOWN_LENGTH = 2000


class Fact(NamedTuple):
    name: str
    label: str
    text: str


def case_states() -> dict[str, str]:
    return {
        "active": _("Running"),
        "suspended": _("Suspended"),
        "compensating": _("Being undone"),
        "completed": _("Finished"),
        "cancelled": _("Cancelled"),
        "compensated": _("Undone"),
    }


def incident_kinds() -> dict[str, str]:
    return {
        "outcome_unknown": _("Outcome unknown"),
        "attempts_exhausted": _("Out of attempts"),
        "uncaught_error": _("Business error with no path"),
        "done_twice": _("Done twice"),
        "done_too_late": _("Done too late"),
        "model_fault": _("Fault in the model or its data"),
        "endless_loop": _("Endless loop"),
    }


def resolutions() -> dict[str, str]:
    return {
        "retry": _("Retried"),
        "done": _("Marked done"),
        "skip": _("Skipped"),
        "error": _("Ended in a business error"),
        "answered": _("The service answered after all"),
        "withdrawn": _("The step was withdrawn"),
        "superseded": _("A later incident took its place"),
    }


def roles() -> dict[str, str]:
    return {
        "admin": _("Admin"),
        "modeler": _("Modeler"),
        "lead": _("Lead"),
        "staff": _("Staff"),
        "auditor": _("Auditor"),
        "service": _("Service"),
    }


def position(user: User) -> str:
    named = ", ".join(roles()[role] for role in user.roles)
    return " · ".join(filter(None, (named, ", ".join(user.groups))))


def case_name(business_key: str | None, case_id: str) -> str:
    return business_key or f"#{case_id[-8:]}"


def facts(process: Process, variables: Mapping[str, Any]) -> list[Fact]:
    """Variables under the labels that the model's forms give them."""
    fields = _fields(process)
    return [
        Fact(name, _label(name, fields.get(name)), _fact_text(fields, name, value))
        for name, value in variables.items()
    ]


def _fact_text(fields: Mapping[str, Field], name: str, value: Any) -> str:
    """A map that a form fills reads as its fields do."""
    if not (isinstance(value, dict) and any(key.startswith(f"{name}.") for key in fields)):
        return field_value(fields.get(name), value)
    lines = (
        f"{_label(key, fields.get(f'{name}.{key}'))}: {_fact_text(fields, f'{name}.{key}', entry)}"
        for key, entry in value.items()
    )
    return "\n".join(lines)[:MAX_SHOWN_LENGTH]


def search_facts(process: Process, texts: Mapping[str, str]) -> list[Fact]:
    return facts(process, {name: texts[name] for name in process.search if name in texts})


def field_value(field: Field | None, value: Any) -> str:
    if field is not None and field.type == "list" and isinstance(value, list):
        value = ", ".join(field.choices.get(text, text) for text in map(formats.value_text, value))
    if field is not None and isinstance(value, str | int) and not isinstance(value, bool):
        with suppress(ValueError):  # A service may have written anything there.
            if field.type == "date":
                return str(format_date(date.fromisoformat(str(value))))
            if field.type == "decimal" and formats.PLAIN_NUMBER.fullmatch(str(value)):
                value = Decimal(value)
        value = field.choices.get(str(value), value)
    text = formats.value_text(value)
    return text if len(text) <= MAX_SHOWN_LENGTH else f"{text[:MAX_SHOWN_LENGTH]}…"


def _fields(process: Process) -> dict[str, Field]:
    forms = (element.form for element in process.elements.values() if element.form)
    return {field.id: field for form in forms for field in form.fields}


def _label(name: str, field: Field | None) -> str:
    if field is not None:
        return field.label
    if not re.fullmatch(r"[a-z]+([A-Z_][a-z]+)*", name):
        return name
    return re.sub(r"_|(?=[A-Z])", " ", name).capitalize()
