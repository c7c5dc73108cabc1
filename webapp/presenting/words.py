"""Business words for the engine's names."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from babel import dates
from flask_babel import format_date, get_locale
from flask_babel import gettext as _

from amends.engine.access.principals import Account
from amends.engine.forms import documents, rows
from amends.engine.forms.fields import Field, Form
from amends.engine.views.cases import Case
from amends.engine.views.people import Absence
from amends.engine.views.rows import Model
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
        "job_refused": _("Refused by its service"),
        "uncaught_error": _("Business error with no path"),
        "done_twice": _("Done twice"),
        "done_too_late": _("Done too late"),
        "model_fault": _("Fault in the model or its data"),
        "endless_loop": _("Endless loop"),
        "endless_chain": _("Endless chain"),
        "held": _("Held after a restore"),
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
        "metrics": _("Metrics"),
    }


def position(account: Account) -> str:
    named = ", ".join(roles()[role] for role in account.roles)
    return " · ".join(filter(None, (named, ", ".join(account.groups))))


def case_name(business_key: str | None, case_id: str) -> str:
    return business_key or f"#{case_id[-8:]}"


def facts(model: Model, variables: Mapping[str, Any]) -> list[Fact]:
    """Variables under the labels that the model's forms give them."""
    return [
        Fact(name, label_of(model, name), text_of(model, name, value))
        for name, value in variables.items()
    ]


def search_facts(model: Model, texts: Mapping[str, str]) -> list[Fact]:
    return facts(model, {name: texts[name] for name in model.search if name in texts})


def field_value(field: Field | None, value: Any) -> str:
    if field is not None and field.type == "files" and isinstance(value, list):
        value = ", ".join(documents.name_of(each) or formats.value_text(each) for each in value)
    if field is not None and field.row is not None and value and rows.rows_in(value) == value:
        value = "\n".join(_row_text(field.row, row) for row in value[:MAX_SHOWN_LENGTH])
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


def _row_text(form: Form, row: Mapping[str, Any]) -> str:
    fields = {each.id: each for each in form.fields}
    return "; ".join(
        f"{fields[name].label if name in fields else name}: {field_value(fields.get(name), value)}"
        for name, value in row.items()
    )


def text_of(model: Model, name: str, value: Any) -> str:
    """A map that a form fills reads as its fields do."""

    if not (isinstance(value, dict) and any(key.startswith(f"{name}.") for key in model.fields)):
        return field_value(model.fields.get(name), value)
    lines = (
        f"{label_of(model, f'{name}.{key}', key)}: {text_of(model, f'{name}.{key}', entry)}"
        for key, entry in value.items()
    )
    return "\n".join(lines)[:MAX_SHOWN_LENGTH]


def label_of(model: Model, field_id: str, name: str | None = None) -> str:
    if field_id in model.fields:
        return model.fields[field_id].label
    if not re.fullmatch(r"[a-z]+([A-Z_][a-z]+)*", name := name or field_id):
        return name
    return re.sub(r"_|(?=[A-Z])", " ", name).capitalize()


def change_text(model: Model, name: str, was: Any, now: Any) -> str:
    """Of a map or a list, only the entries that differ, so that none hides among the others."""
    own = model.fields.get(name)
    if isinstance(was, list) and isinstance(now, list) and not (own and own.row is None):
        was, now = ({str(place): each for place, each in enumerate(side, 1)} for side in (was, now))
    if isinstance(was, dict) and isinstance(now, dict) and was != now:
        return "; ".join(
            f"{label_of(model, f'{name}.{key}', key)}: "
            + change_text(model, f"{name}.{key}", was.get(key), now.get(key))
            for key in was | now
            if was.get(key) != now.get(key)
        )
    return f"{_brief(model, name, was)} → {_brief(model, name, now)}"


def _brief(model: Model, name: str, value: Any) -> str:
    is_digest = isinstance(value, str) and re.fullmatch("sha256:[0-9a-f]{64}", value)
    return str(_("(too large to show here)")) if is_digest else text_of(model, name, value)


def absence(away: Absence) -> str:
    first, last = (
        dates.format_date(at.astimezone(formats.zone()), locale=get_locale())
        for at in (away.starts_at, away.ends_at - timedelta.resolution)
    )
    text = _(
        "%(name)s stands in from %(first)s to %(last)s.", name=away.stand_in, first=first, last=last
    )
    return str(text)


def state_of(case: Case) -> str:
    return str(_("Undone in part")) if case.stands else case_states()[case.state]


def figures() -> dict[str, str]:
    return {
        "started": _("Started"),
        "finished": _("Finished"),
        "cancelled": _("Cancelled"),
        "undone_later": _("Undone after finishing"),
        "undone": _("With an undo"),
        "missed": _("Deadlines missed"),
        "steps": _("Times ended"),
    }
