"""Sends what cases have thrown, in the commit of the throw, unless its chain is stopped."""

from collections.abc import Callable

from amends.client.values import encode
from amends.engine.commands.base import Command
from amends.engine.commands.events import expiry
from amends.engine.commands.signals import broadcast
from amends.engine.runtime.chains import roots_of
from amends.engine.runtime.effects import Thrown
from amends.engine.runtime.specs.events import OWN_MESSAGE
from amends.engine.runtime.values import admit_all
from amends.engine.transactions.batch import Batch
from amends.engine.transactions.unheard_signals import chain_text
from amends.models.cases import chains, follow_ups, messages


class ThrowAgain(Command[None], frozen=True, tag="throw"):
    thrown: Thrown

    def prepare(self, batch: Batch) -> Callable[[], None]:
        return lambda: batch.effects.thrown.append(self.thrown)


def send_thrown(batch: Batch) -> None:
    for thrown in (each for each in batch.effects.thrown if not each.is_private):
        thrown.chain = batch.holds.chain_of(thrown)
        if root := batch.chains.stopped_among(roots_of(thrown.chain)):
            held = follow_ups.FollowUpRow(encode(ThrowAgain(thrown)), thrown.case_id, held_for=root)
            batch.rows[follow_ups.ADD].append(held)
        elif thrown.kind == "signal":
            broadcast(
                batch,
                thrown.name,
                admit_all(thrown.variables),
                None,
                sender=thrown.case_id,
                key=thrown.key,
                chain=thrown.chain,
            )
        else:
            batch.rows[messages.KEEP].append(_row_of(batch, thrown))
    batch.rows[chains.COUNT].extend(
        chains.LapRow(root, lap, batch.effects.revision, width, batch.now)
        for (root, lap), width in batch.chains.counted.items()
        if width
    )


def _row_of(batch: Batch, thrown: Thrown) -> messages.MessageRow:
    """With a key it can be delivered at once, like any kept message. A sweep routes the rest."""
    return messages.MessageRow(
        thrown.name,
        thrown.key,
        encode(thrown.variables),
        batch.now,
        None,
        "thrown",
        None if thrown.key is None else expiry(batch),
        thrown.case_id,
        batch.signals.newest,
        chain_text(thrown.chain),
        thrown.case_id if thrown.kind == OWN_MESSAGE else None,
    )
