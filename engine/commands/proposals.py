"""Deciding on a change to a case that waits for a second lead."""

from collections.abc import Callable
from decimal import Decimal

import msgspec

from amends.client.values import decode
from amends.engine.actors import Actor
from amends.engine.commands.base import CaseCommand, checked_reason
from amends.engine.commands.corrections import SetVariables
from amends.engine.commands.four_eyes import check_is_second, make_signed, missed_by
from amends.engine.commands.incidents import ResolveIncident
from amends.engine.commands.migrations import MoveStep
from amends.engine.errors import Conflict, NotFound, Phrase
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.seen import check_unchanged
from amends.engine.transactions.batch import Batch
from amends.models.cases import proposals
from amends.models.db.schema import Record

Change = SetVariables | ResolveIncident | MoveStep
read_change: Callable[[str], Change] = msgspec.json.Decoder(Change, float_hook=Decimal).decode


class _Decision(CaseCommand[None], frozen=True):
    proposal: str
    actor: Actor

    def waiting(self, batch: Batch) -> Record:
        row = proposals.with_ids(batch.connection, [self.proposal]).get(self.proposal)
        if row is None or row.case_id != self.case_id:
            raise no_such_proposal()
        return row

    def remove(self, batch: Batch) -> None:
        key = proposals.ProposalKey(self.proposal)
        batch.database.dialect.write(batch.connection, [(proposals.REMOVE, [key])])


class ConfirmChange(_Decision, frozen=True):
    def change(self, case: Case, batch: Batch) -> None:
        row = self.waiting(batch)
        check_is_second(row, self.actor)
        change = read_change(row.change)
        planned = change.plan(case, batch)
        check_unchanged(planned.at, decode(row.seen))
        for step, label in missed_by(planned).items():
            if step not in change.sent:
                raise Conflict(
                    Phrase(
                        "'%(step)s' was sent with the old values after this was asked for. "
                        "Decline it, and check the case.",
                        step=label,
                    )
                )
        self.remove(batch)
        make_signed(planned, batch, confirmed_by=self.actor.name, proposal=row.id)


class DeclineChange(_Decision, frozen=True):
    reason: str | None = None

    def change(self, case: Case, batch: Batch) -> None:
        row, reason = self.waiting(batch), checked_reason(self.reason)
        self.remove(batch)
        case.note(
            Happened.CHANGE_DECLINED,
            by=self.actor.name,
            reason=reason,
            proposal=row.id,
            proposed_by=row.proposed_by,
        )


def no_such_proposal() -> NotFound:
    return NotFound(Phrase("No such change waits. It may have been confirmed or declined."))
