"""The second pair of eyes: confirming or declining the changes that another lead has asked for."""

from collections.abc import Callable, Sequence
from functools import partial

from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.commands import ConfirmChange, DeclineChange
from amends.engine.commands.base import Command, Settled
from amends.engine.commands.four_eyes import check_is_second
from amends.engine.commands.proposals import no_such_proposal
from amends.engine.door import Door, needs
from amends.engine.errors import Rejected
from amends.engine.operations import migrations
from amends.models.cases import proposals
from amends.models.db.schema import Record


@needs(Permission.STEER)
def confirm(door: Door, proposal_ids: Sequence[str]) -> list[Rejected | None]:
    """Makes each change, as the case stands now. One that is refused stops no other."""

    def start_migration(viewer: Viewer, row: Record) -> None:
        check_is_second(row, door.by)
        migrations.start_confirmed(viewer, row)

    outcomes = _decide(
        door, proposal_ids, lambda row: ConfirmChange(row.case_id, row.id, door.by), start_migration
    )
    door.engine.wake()
    return outcomes


@needs(Permission.STEER)
def decline(door: Door, proposal_ids: Sequence[str], reason: str | None) -> list[Rejected | None]:
    """Whoever asked for a change can also withdraw it this way."""
    return _decide(
        door,
        proposal_ids,
        lambda row: DeclineChange(row.case_id, row.id, door.by, reason),
        lambda *_: None,
    )


def _decide(
    door: Door,
    ids: Sequence[str],
    for_case: Callable[[Record], Command[None]],
    for_migration: Callable[[Viewer, Record], None],
) -> list[Rejected | None]:
    with door.reading() as viewer:
        rows = proposals.with_ids(viewer.connection, filter(str.isalnum, ids))

    def command(proposal_id: str) -> Command[None]:
        row = rows.get(proposal_id)
        if row is None or not door.by.limits.has_process(row.process_key):
            raise no_such_proposal()
        if row.case_id is not None:
            return for_case(row)
        Door(door.engine, door.by).write(
            partial(_decide_migration, row, for_migration), lock="migration"
        )
        return Settled(None)

    return door.run_made(ids, command)


def _decide_migration(
    row: Record, decide: Callable[[Viewer, Record], None], viewer: Viewer
) -> None:
    if not proposals.with_ids(viewer.connection, [row.id]):
        raise no_such_proposal()
    decide(viewer, row)
    viewer.database.dialect.write(
        viewer.connection, [(proposals.REMOVE, [proposals.ProposalKey(row.id)])]
    )
