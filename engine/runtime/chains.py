"""Stops cases that set each other off without end, by message or by signal.

Each throw carries its chain to the cases that it reaches. A lap is over when a process that has
thrown in the chain throws again. Length alone is no fault, nor is width: a chain runs away if it
goes round without any case waiting for anything else, or if it grows from lap to lap.
"""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amends.engine.runtime.effects import StepKey
from amends.engine.runtime.token import Token, number_of
from amends.engine.runtime.work import Chain, Fault, IncidentKind

if TYPE_CHECKING:
    from amends.engine.runtime.case import Case

MAX_HOPS = 200
MAX_WIDTH = 300
LIFETIME = timedelta(hours=1)
"""After this long, a throw begins a new chain."""


def join(case: Case, chain: Chain | None) -> None:
    """Something has arrived at the case: with its chain, if another case threw it."""
    if chain is None:
        note_wait(case)
    else:
        has_waited = case.chain is not None and not case.chain.hops
        case.chain = replace(chain, hops=1 if has_waited else chain.hops)
        case.tokens_at_join = case.token_count


def note_wait(case: Case) -> None:
    if case.chain is not None:
        case.chain.hops = 0


def note_item(instance: Token) -> None:
    """A case that asks and is answered for each item of a list is not going round: lists end."""
    if number_of(instance.id) <= instance.case.tokens_at_join:
        note_wait(instance.case)


def extend(token: Token) -> Chain:
    """The chain for what the token is about to throw. The first throw too many raises Fault."""
    case, key = token.case, token.case.process.key
    chains, before = case.host.chains, case.chain
    if before is None or token.instant - before.began > LIFETIME:
        before = Chain(token.instant)
    root, lap = before.trail.get(key, (case.id, -1))
    lap += 1
    chain = Chain(before.began, before.trail | {key: (root, lap)}, before.hops + 1)
    if lap and not chains.stopped_among(roots_of(chain)):
        if not before.is_counted:
            before.is_counted = True
            chains.count(root, lap)
        if cause := _runs_away(case, root, lap, chain.hops):
            chains.stop(root, StepKey(case.id, token.id))
            raise Fault(cause, IncidentKind.ENDLESS_CHAIN)
    return chain


def roots_of(chain: Chain | None) -> list[str]:
    """If one of these is stopped, the chain is held back. One that has not come round never is."""
    trail = chain.trail.values() if chain else ()
    return [root for root, _ in trail] if any(lap for _, lap in trail) else []


def _runs_away(case: Case, root: str, lap: int, hops: int) -> str | None:
    if hops > MAX_HOPS:
        return f"Cases have set each other off {MAX_HOPS:,} times in a row, with no wait between."
    if lap < 2:
        return None
    first, earlier, last, width = case.host.chains.widths(root, [1, lap - 2, lap - 1, lap])
    if lap == 2:
        earlier = 1  # The case that began it.
    if 0 < earlier < last < width and width > max(MAX_WIDTH, 2 * first):
        return f"Cases set each other off in growing numbers: {earlier:,}, {last:,}, then more."
    return None
