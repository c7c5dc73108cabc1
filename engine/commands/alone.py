"""What one person may not do alone under the four-eyes rule, and cannot propose either.

They write only what a step's form asks for, and set off no event that leads around an approval.
"""

from collections.abc import Callable, Iterable, Mapping

from amends.engine.errors import Forbidden, Phrase
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms import rows, validation
from amends.engine.forms.fields import Form, value_at
from amends.engine.runtime import four_eyes
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.listeners import Listener
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Values, is_same_value, plain
from amends.engine.runtime.work import TimerWait
from amends.engine.transactions.batch import Batch
from amends.engine.transactions.reader import Reader
from amends.models.versions import processes


def check_start(batch: Batch, process: Process, values: Values) -> None:
    if not _is_bound(batch):
        return
    current = batch.process(process.key, None)
    if current not in (None, process) and four_eyes.guards(batch, current or process):
        raise Forbidden(
            "This process needs four eyes, so a person starts only its current version."
        )
    if process.start_form and four_eyes.guards(batch, process):
        _check_asked_for(batch, process.start_form, values, {})


def check_import(batch: Batch, process: Process) -> None:
    if batch.caller.four_eyes == "bound" and four_eyes.guards(batch, process):
        raise Forbidden(
            "This process needs four eyes, and an imported case may stand past its approvals. "
            "Import it with `amends case import`."
        )


def check_at_step(batch: Batch, token: Token, values: Values) -> None:
    """For a task, a message or a signal that a waiting step takes now."""
    if _is_bound(batch) and four_eyes.is_guarded(token.case):
        _check_event(batch, token.task_spec)
        if values:
            held = batch.snapshot(token.case.id, token.visible())
            _check_asked_for(batch, _form_of(token.task_spec), values, held)


def check_for_later(batch: Batch, takers: Callable[[], Iterable[Element]], values: Values) -> None:
    """For a message or a signal whose case is not known yet, and nor is what that holds."""
    for taker in takers() if _is_bound(batch) else ():
        if is_under_rule(batch, taker.process):
            _check_event(batch, taker)
            _check_asked_for(batch, _form_of(taker), values, None)


def check_error(batch: Batch, token: Token, code: str) -> None:
    if _is_bound(batch) and four_eyes.is_guarded(token.case):
        for around in token.upwards():
            for catcher in around.task_spec.catchers:
                if catcher.coded.code in (None, code):
                    _check_event(batch, catcher)


def check_timers_hurried(batch: Batch, holder: Token) -> None:
    timers = [
        each.task_spec
        for each in holder.loaded_children.values()
        if isinstance(each.work, TimerWait)
    ]
    if (
        batch.caller.four_eyes == "bound"
        and timers
        and four_eyes.is_guarded(holder.case)
        and (
            any(four_eyes.is_approval(each.task_spec) for each in (holder, *holder.descendants()))
            or any(_leads_around(batch, each) for each in timers)
        )
    ):
        raise Forbidden(
            Phrase(
                "'%(step)s' needs four eyes, so its timer can only be moved later.",
                step=holder.task_spec.label,
            )
        )


def is_under_rule(reader: Reader, process: Process) -> bool:
    """Whether cases under the rule can run this version: its own, or those that call it."""
    if four_eyes.guards(reader, process):
        return True
    current = (reader.version(row.id) for row in processes.current_versions(reader.connection))
    return any(
        four_eyes.guards(reader, caller)
        and any(each.key == process.key for each in four_eyes.with_called(reader, caller)[1:])
        for caller in current
    )


def _is_bound(batch: Batch) -> bool:
    return batch.caller.four_eyes == "bound" and not batch.caller.names_people


def _form_of(element: Element) -> Form | None:
    return element.process.elements[element.bpmn_id].activity.form


def _check_asked_for(
    batch: Batch, form: Form | None, values: Values, held: Mapping[str, object] | None
) -> None:
    """A value that the case holds already may be sent again. `held` is None if it is unknown."""
    sent = plain(values)
    fields = [
        field
        for field in (form.fields if form else ())
        if not field.readonly and (held is not None or len(field.path) == 1)
    ]
    entered = {field.id: value_at(sent, field.path) for field in fields}
    if form is not None and (lists := [field for field in fields if field.row is not None]):
        # A row may hold more than the form asks for, so a list counts as the form would write it.
        context = Standalone(held or {}, batch.local_now)
        checked = validation.check(form, rows.by_field(form, sent, held or {}), context)
        for field in lists:
            is_written = field.id in checked.writable
            entered[field.id] = value_at(checked.variables if is_written else held, field.path)
    allowed = validation.written(fields, entered, held or {})
    if form is not None and form.computed and held is not None:
        # The form's formulas run again, so that nobody can choose what they give.
        now = batch.local_now
        asked = {name: value for name, value in allowed.items() if name in sent}
        allowed |= validation.computed(form, asked, Standalone(held, now))
    for name, value in sorted(sent.items()):
        known = allowed if name in allowed else held or {}
        if name not in known or not is_same_value(
            _without_nulls(value), _without_nulls(known[name])
        ):
            raise Forbidden(
                Phrase(
                    "This process needs four eyes, so one lead cannot set '%(name)s' this way. "
                    "Correct it instead: a second lead then confirms that.",
                    name=name,
                )
            )


def _without_nulls(value: object) -> object:
    """A field inside a map may be left out, where a form would write null."""
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(each) for key, each in value.items() if each is not None}


def _leads_around(batch: Batch, event: Element) -> bool:
    return four_eyes.leads_around(batch, event.event if isinstance(event, Listener) else event)


def _check_event(batch: Batch, event: Element) -> None:
    if _leads_around(batch, event):
        raise Forbidden(
            Phrase(
                "'%(event)s' leads around an approval that needs four eyes, so only a service "
                "can set it off. A lead can move the case instead.",
                event=event.label,
            )
        )
