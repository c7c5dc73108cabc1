"""Changes that one lead must not make alone: how they come to wait, and who is named for them."""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from amends.client.values import decode, encode
from amends.engine.actors import Actor
from amends.engine.commands.base import CaseCommand
from amends.engine.errors import Forbidden, Phrase
from amends.engine.runtime import four_eyes
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.resolution import sent_jobs
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Values
from amends.engine.transactions.batch import Batch
from amends.models.cases import proposals
from amends.models.db.schema import Record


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


class Intervention(CaseCommand[Proposed | None], frozen=True, tag_field="kind", kw_only=True):
    """A lead's change to the data or the course of a case."""

    sent: dict[int, str] = {}
    """Of a proposal: the jobs that kept their old input when it was made. Labels, by step."""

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
        change = encode(replace(self, sent=missed_by(planned))).decode()
        seen = encode({name: case.read(visible.get(name)) for name in planned.variables}).decode()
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
        if (kept := proposals.add_once(batch.connection, batch.database.dialect, row)) != row.id:
            return Proposed(kept)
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


def missed_by(planned: Planned) -> dict[int, str]:
    return sent_jobs(planned.at) if planned.variables else {}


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


def is_own(proposal: Record, by: Actor) -> bool:
    return bool(by.person == proposal.person or by.name == proposal.proposed_by)
