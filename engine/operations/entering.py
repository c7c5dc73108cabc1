"""Holds what someone enters at a step to that step's form."""

from collections.abc import Mapping
from typing import Any

from amends.engine.access.principals import Permission, Principal
from amends.engine.commands.cases import optional_name
from amends.engine.commands.events import awaiting
from amends.engine.door import Door
from amends.engine.errors import Invalid, NotFound
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms.entries import Accepted, Entered, Typed, accept, accept_corrections
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.seen import Seen, seen_at
from amends.engine.runtime.values import admit_all, plain
from amends.engine.transactions import inspection
from amends.models.cases import case_lists, messages


def is_held_to_forms(by: Principal) -> bool:
    """People are, wherever there is a form. Only programs start cases and send messages freely."""
    return by.account is not None or not by.may(Permission.SEND_DATA)


def held_to_form(door: Door, case_id: str, step: int, entered: Entered) -> tuple[Accepted, Seen]:
    """Gives the variables to write, and the values of the case that they rest on.

    A step without a form takes variables only from those who may send data.
    """
    with door.reading() as viewer:
        viewer.case(case_id)
        if (row := case_lists.place_of(viewer.connection, case_id, step)) is None:
            # The command refuses it, unless its key shows that it is a repeat.
            return Accepted({}), {}
        form = viewer.version(row.version_id).elements[row.element].activity.form
        if form is None:
            if door.by.may(Permission.SEND_DATA) and not isinstance(entered, Typed):
                return Accepted(entered), {}
            return accept(None, entered, Standalone({}, viewer.now)), {}
        token = inspection.token_at(viewer, case_id, step)
        context, seen = inspection.context_of(viewer, token), seen_at(token, form)
    accepted = accept(form, entered, context)
    return accepted, {field.path[0]: seen.get(field.path[0]) for field in form.fields}


def held_to_message_forms(
    door: Door, name: str, key: str | None, variables: Mapping[str, Any]
) -> Mapping[str, Any]:
    """For a message by name. If no step waits yet, it must fit the form of each that could."""
    with door.reading() as viewer:
        name, key = checked_name("A message's name", name), optional_name("A key", key)
        takers = messages.listeners(viewer.connection, "message", name, key, 2)
        if not takers:
            context = Standalone({}, viewer.local_now)
            for form in filter(None, (each.form for each in awaiting(viewer, name))):
                _without_files(accept(form, variables, context))
    if len(takers) != 1:
        return variables
    return _without_files(held_to_form(door, takers[0].case_id, takers[0].step, variables)[0])


def _without_files(accepted: Accepted) -> Mapping[str, Any]:
    if accepted.files:
        raise Invalid("A message by name carries no files. Send it to the step that waits for it.")
    return accepted.variables


def held_to_fields(
    door: Door, case_id: str, step: int | None, variables: Mapping[str, Any]
) -> Mapping[str, Any]:
    """For a correction, or a result that a lead gives in a service's place."""
    if not variables:
        return variables
    with door.reading() as viewer:
        viewer.case(case_id)
        try:
            token = inspection.token_at(viewer, case_id, step)
        except NotFound:
            return variables  # The command refuses it, unless its key shows that it is a repeat.
        context = inspection.context_of(viewer, token)
    return accept_corrections(token.task_spec.process.fields, plain(admit_all(variables)), context)
