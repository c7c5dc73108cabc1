"""Changes that one lead must not make alone: how they come to wait, and who is named for them."""

import secrets
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import Struct

from amends.client.values import decode, encode
from amends.engine.actors import Actor
from amends.engine.commands.base import CaseCommand
from amends.engine.errors import Forbidden, Phrase
from amends.engine.runtime import four_eyes
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.process import Process
from amends.engine.runtime.seen import shortened
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Values, is_same_value
from amends.engine.transactions.batch import Batch
from amends.engine.transactions.reader import Reader
from amends.models.cases import proposals
from amends.models.db.schema import Record
from amends.models.versions import processes


class Proposed(Struct):
    """Nothing has changed yet: the change waits until a different lead confirms it."""

    proposal: str


class Planned(NamedTuple):
    make: Callable[[], None]
    at: Token
    """The step that it concerns, or the root of the case."""
    could_matter: Callable[[], bool]
    """Whether it could affect a later step."""
    variables: Values = {}


class Intervention(CaseCommand[Proposed | None], frozen=True, tag_field="kind"):
    """A lead's change to the data or the course of a case."""

    def plan(self, case: Case, batch: Batch) -> Planned:
        """Raises a rejection now, and changes nothing."""
        raise NotImplementedError

    def change(self, case: Case, batch: Batch) -> Proposed | None:
        planned, standing = self.plan(case, batch), batch.caller.four_eyes
        if standing is None or not (four_eyes.is_guarded(case) and planned.could_matter()):
            planned.make()
        elif standing == "exempt":
            make_signed(planned, batch, exempt=True)
        else:
            return self._propose(planned, batch)
        return None

    def _propose(self, planned: Planned, batch: Batch) -> Proposed:
        at, case, caller = planned.at, planned.at.case, batch.caller
        step, visible = None if at is case.task_tree else at, at.visible()
        change = encode(self).decode()
        seen = encode({name: shortened(visible.get(name)) for name in planned.variables}).decode()
        for earlier in proposals.of_case(batch.connection, case.id):
            if (earlier.change, earlier.seen) == (change, seen):  # The form was sent twice.
                return Proposed(earlier.id)
        row = proposals.ProposalRow(
            secrets.token_hex(13),
            case.process.key,
            case.id,
            step.id if step else None,
            getattr(self, "incident", None),
            change,
            seen,
            caller.name,
            caller.person,
            batch.now,
        )
        batch.database.dialect.write(batch.connection, [(proposals.ADD, [row])])
        told = {name: getattr(self, name, None) for name in ("reason", "action", "to")}
        case.note(
            Happened.CHANGE_PROPOSED,
            step,
            by=caller.name,
            variables=planned.variables,
            proposal=row.id,
            **told,
        )
        return Proposed(row.id)


def make_signed(planned: Planned, batch: Batch, **sign_off: object) -> None:
    """Makes the change, and adds the sign-off to each history entry that names its author."""
    known = len(batch.effects.history)
    planned.make()
    for entry in batch.effects.history[known:]:
        if entry.actor is not None:
            entry.details = encode(decode(entry.details or "{}") | sign_off).decode()


def check_is_second(proposal: Record, by: Actor) -> None:
    if is_own(proposal, by):
        raise Forbidden(Phrase("A different lead must confirm this change."))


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


def check_no_overwrite(batch: Batch, token: Token, values: Values) -> None:
    """A lead's message or task must not do alone what a correction needs a second lead for."""
    if not _is_bound(batch):
        return
    visible, case = token.visible(), token.case
    for name in sorted(beyond_form(token.task_spec, values) & visible.keys()):
        if not is_same_value(case.read(values[name]), case.read(visible[name])):
            if four_eyes.is_guarded(case):
                raise _alone(name)
            return


def check_not_sent_blind(
    batch: Batch, takers: Callable[[], Iterable[Element]], values: Values
) -> None:
    """As `check_no_overwrite`, for a message or signal that reaches its cases only later."""
    for taker in takers() if values and _is_bound(batch) else ():
        if (names := beyond_form(taker, values)) and is_under_rule(batch, taker.process):
            raise _alone(min(names))


def beyond_form(element: Element, values: Values) -> set[str]:
    form = element.process.elements[element.bpmn_id].activity.form
    return values.keys() - {
        field.path[0] for field in (form.fields if form else ()) if not field.readonly
    }


def _is_bound(batch: Batch) -> bool:
    return batch.caller.four_eyes == "bound" and not batch.caller.names_people


def _alone(name: str) -> Forbidden:
    return Forbidden(
        Phrase(
            "This process needs four eyes, so one lead cannot set '%(name)s' this way. "
            "Correct it instead: a second lead then confirms that.",
            name=name,
        )
    )


def is_own(proposal: Record, by: Actor) -> bool:
    return bool(by.person == proposal.person or by.name == proposal.proposed_by)
