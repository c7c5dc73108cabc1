"""Idempotency keys. An answer is stored in the commit that has the effects, or not at all."""

from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar, cast

import msgspec

from amends.client.values import encode
from amends.engine.commands.callers import Wrapper
from amends.engine.errors import Conflict, Rejected
from amends.engine.transactions.batch import Batch
from amends.models.cases import replays

R = TypeVar("R")


class KeyReused(Conflict):
    """The key belongs to another request."""


class Key(msgspec.Struct, frozen=True):
    digest: str
    fingerprint: str
    """A digest of the whole request, to detect a key that is reused for another."""
    part: int = 0

    def earlier(self, parts: Mapping[int, replays.ReplayRow]) -> bytes | None:
        """What this part has answered before, given all that is stored under the key."""
        if parts and next(iter(parts.values())).fingerprint != self.fingerprint:
            raise KeyReused("This Idempotency-Key has been used for another request.")
        return parts[self.part].result if self.part in parts else None

    def row(self, result: object, now: datetime) -> replays.ReplayRow:
        return replays.ReplayRow(self.digest, self.part, self.fingerprint, encode(result), now)


@cache
def decoder_of(shape: Any) -> Callable[[bytes], Any]:
    return msgspec.json.Decoder(shape, float_hook=Decimal).decode


class Once(Wrapper[R], frozen=True):
    """Runs a command once per key. A rejection changed nothing, so it is not stored."""

    key: Key
    shape: Any
    """The type as which a stored result is read."""
    stored: Callable[[R], Any] | None = None
    """What to store in place of the result. Nothing is stored if it gives None."""
    restored: Callable[[Batch, Any], R] | None = None
    """Makes the result again from what `stored` gave."""

    def prepare(self, batch: Batch) -> Callable[[], R]:
        batch.replays.want(self.key.digest)
        action: Callable[[], R] | Rejected
        try:
            action = self.command.prepare(batch)
        # Perhaps only because it has run before, so look for a stored result first.
        except Rejected as rejection:
            action = rejection

        def apply() -> R:
            parts = batch.replays.get(self.key.digest) or {}
            if (earlier := self.key.earlier(parts)) is not None:
                found = decoder_of(self.shape)(earlier)
                return self.restored(batch, found) if self.restored else cast("R", found)
            if isinstance(action, Rejected):
                raise action
            result = action()
            kept = result if self.stored is None else self.stored(result)
            if self.stored is None or kept is not None:
                parts[self.key.part] = row = self.key.row(kept, batch.now)
                batch.replays.set(self.key.digest, parts)
                batch.rows[replays.ADD].append(row)
                batch.memory.replays_added += 1
            return result

        return apply
