"""Staff may write only what a form lets them, through the API as on the pages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from amends.engine.errors import Forbidden
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms import validation
from amends.engine.forms.fields import Form
from amends.engine.transactions import inspection
from amends.models.cases import case_lists
from amends.webapp.api.routing import refuse_field
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, allows
from amends.webapp.presenting import field_texts, formats
from amends.webapp.visibility import require_process, visible_case

Variables = Mapping[str, Any]


def at_start(key: str, version: int | None, sent: Variables, path: Sequence[str]) -> Variables:
    if allows(user(), Permission.SEND_DATA):
        return sent
    with engine().reading() as reader:
        process = require_process(reader, user(), key)
    if version not in (None, process.number):
        raise Forbidden("This token's role starts only the current version.")
    form = next((event.form for event in process.spec.default_starts() if event.form), None)
    return _checked(form, sent, Standalone({}, reader.now), path)


def at_step(case_id: str, step: int, sent: Variables, *, binds_all: bool = False) -> Variables:
    """With `binds_all`, a step that has a form holds every role to it."""
    is_free = allows(user(), Permission.SEND_DATA)
    if is_free and not binds_all:
        return sent
    with engine().reading() as reader:
        case = visible_case(reader, user(), case_id)
        if (row := case_lists.place_of(reader.connection, case_id, step)) is None:
            return {}  # The command refuses it, unless its key shows that it is a repeat.
        form = reader.version(row.version_id).elements[row.element].activity.form
        if form is None and is_free:
            return sent
        held = inspection.variables(reader, case_id, step)
    return _checked(form, sent, Standalone(held, reader.now, case.business_key, case_id), ())


def _checked(
    form: Form | None, sent: Variables, context: Standalone, path: Sequence[str]
) -> Variables:
    """A program is told of a value that the form would not write; a page just drops it."""
    form = form or Form(())
    context = replace(context, now=context.now.astimezone(formats.zone()))
    values = dict(_by_field(sent, (), {field.path for field in form.fields}))
    checked = validation.check(form, values, context)
    for name in values:
        if name not in checked.writable:
            refuse_field([*path, "variables", name[:255]], "The form has no such field to fill in.")
    for field in form.fields:
        if fault := checked.faults.get(field.id):
            refuse_field([*path, "variables", *field.path], field_texts.advice(field, fault))
    return checked.variables


def _by_field(
    values: Variables, around: tuple[str, ...], paths: set[tuple[str, ...]]
) -> Iterator[tuple[str, Any]]:
    holders = {path[: len(around) + 1] for path in paths if len(path) > len(around) + 1}
    for name, value in values.items():
        if (path := (*around, name)) in holders and isinstance(value, dict):
            yield from _by_field(value, path, paths)
        else:
            yield ".".join(path), value
