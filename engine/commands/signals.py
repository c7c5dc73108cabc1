"""Signals. One is stored once, and each case that is owed it takes it in its turn."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial

from amends.client.values import encode
from amends.engine.commands import alone
from amends.engine.commands.base import Command, Variables
from amends.engine.commands.events import awaiting
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.triggers import SignalTrigger
from amends.engine.runtime.values import LargeValue, Packed, Values, admit_all, plain
from amends.engine.runtime.work import Chain
from amends.engine.transactions.arrivals import Stamp
from amends.engine.transactions.batch import Batch
from amends.engine.transactions.unheard_signals import chain_text
from amends.models.cases import follow_ups, signals
from amends.models.db.schema import Record
from amends.models.versions import processes


class SendSignal(Command[int], frozen=True):
    """Returns the number of listeners. It locks none of them."""

    name: str
    variables: Variables = {}
    by: str | None = None

    def prepare(self, batch: Batch) -> Callable[[], int]:
        batch.caller.limits.check_all_processes()
        name, variables = checked_name("A signal's name", self.name), admit_all(self.variables)

        def apply() -> int:
            listening = signals.listening(batch.connection, name)
            alone.check_for_later(batch, partial(_takers, batch, name, listening), variables)
            return sum(row.size for row in listening) + broadcast(batch, name, variables, self.by)

        return apply


def _takers(batch: Batch, name: str, listening: Sequence[Record]) -> Iterator[Element]:
    yield from (batch.version(row.version_id).elements[row.element] for row in listening)
    yield from awaiting(batch, name, SignalTrigger)  # A case that is behind may yet get there.


class StartAtEvent(Command[None], frozen=True, tag="start"):
    version_id: int
    element: str
    variables: Variables = {}
    by: str | None = None
    key: str | None = None
    signal: int | None = None
    chain: Chain | None = None
    caused_at: datetime | None = None
    """When the signal was sent, or the timer fell due."""

    def prepare(self, batch: Batch) -> Callable[[], None]:
        def apply() -> None:
            process = batch.version(self.version_id)
            starts = [process.elements[self.element]]
            heard = batch.signals.newest if self.signal is None else self.signal
            cause = Stamp(self.caused_at or batch.now, heard, chain=self.chain)
            batch.start(process, starts, self.key, admit_all(self.variables), self.by, cause)

        return apply


def broadcast(
    batch: Batch,
    name: str,
    variables: Values,
    by: str | None,
    *,
    sender: str | None = None,
    key: str | None = None,
    chain: Chain | None = None,
) -> int:
    """Gives the number of cases that the signal will start, each with `key` as its business key."""
    signal = signals.add(
        batch.connection,
        batch.database.dialect,
        name=name,
        variables=encode(Packed.of(variables)),
        sent_at=batch.now,
        sent_by=by,
        sender=sender,
        chain=chain_text(chain),
    )
    batch.note_signals()
    batch.news.agenda = batch.has_written = True
    large = (value for value in variables.values() if isinstance(value, LargeValue))
    contents = [signals.ValueRow(signal, value.digest, value.unsaved or b"") for value in large]
    # At once, since a later command of this batch may have a case hear it.
    batch.database.dialect.write(batch.connection, [(signals.KEEP_VALUES, contents)])
    starts = processes.starts_on(batch.connection, "signal", name)
    for row in starts:
        start = StartAtEvent(
            row.version_id, row.element, plain(variables), by, key, signal, chain, batch.now
        )
        batch.rows[follow_ups.ADD].append(follow_ups.FollowUpRow(encode(start), sender, signal))
    return len(starts)
