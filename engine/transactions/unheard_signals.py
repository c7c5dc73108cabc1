"""What one transaction knows of the signals that some case has yet to hear."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from amends.engine.runtime.values import Packed
from amends.engine.runtime.work import Chain
from amends.engine.transactions.memory import Memory
from amends.models.cases import signals
from amends.models.cases.assumptions import Assumptions
from amends.models.db.schema import Record

_read_packed = msgspec.json.Decoder(Packed, float_hook=Decimal).decode
_read_chain = msgspec.json.Decoder(Chain).decode


def chain_text(chain: Chain | None) -> str | None:
    return None if chain is None else msgspec.json.encode(chain).decode()


def chain_in(row: Record) -> Chain | None:
    return None if row.chain is None else _read_chain(row.chain)


class Signal(NamedTuple):
    id: int
    sent_at: datetime
    sent_by: str | None
    sender: str | None
    variables: Packed
    chain: Chain | None


def _signal_in(row: Record) -> Signal:
    variables = _read_packed(row.variables)
    return Signal(row.id, row.sent_at, row.sent_by, row.sender, variables, chain_in(row))


class UnheardSignals:
    def __init__(
        self, connect: Callable[[], Connection], memory: Memory, assumed: Assumptions
    ) -> None:
        self._connect, self._memory, self._assumed = connect, memory, assumed
        self._next: dict[tuple[str, int], Signal | None] = {}

    @property
    def newest(self) -> int:
        return self._newest.id if self._newest else 0

    def last_before(self, moment: datetime) -> int:
        if self._newest is None or self._newest.sent_at < moment:
            return self.newest
        return min(signals.last_before(self._connect(), moment), self.newest)

    def next_after(self, name: str, heard: int) -> Signal | None:
        if heard >= self.newest:
            return None
        if (name, heard) not in self._next:
            row = signals.next_after(self._connect(), name, heard)
            self._next[name, heard] = None if row is None else _signal_in(row)
        found = self._next[name, heard]
        return found if found and found.id <= self.newest else None

    @cached_property
    def _newest(self) -> Record | None:
        if self._memory.expects_no_signal:
            self._assumed.no_signal_is_unheard = True
            return None
        row = signals.newest(self._connect())
        self._memory.looks_without_signals = 0 if row else self._memory.looks_without_signals + 1
        return row
