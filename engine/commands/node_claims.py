"""How a node takes jobs for its own handlers. It saves work where there is a backlog."""

from collections import deque
from collections.abc import Sequence
from datetime import timedelta
from itertools import islice

from amends.engine.commands.claims import ClaimJobs
from amends.engine.commands.job_turns import Head, heads_of
from amends.engine.transactions.batch import Batch
from amends.engine.transactions.memory import Turn
from amends.models.work.job_offers import Choice
from amends.models.work.job_queues import Offer

_HEAD_START = timedelta(seconds=1)
_READ_AHEAD = 256


class ClaimForNode(ClaimJobs, frozen=True):
    """A job whose case is in the node's cache counts as a second older than it is.

    So busy nodes each keep to their own cases, which they need neither lock nor load.
    """

    may_use_leftovers: bool = False
    """Whether it may go on with the line that a claim read a moment ago."""

    def heads(self, batch: Batch, choices: Sequence[Choice], reach: int) -> list[Head]:
        turns = {choice: batch.memory.turn_of(choice.topic, batch.now) for choice in choices}
        heads = {
            choice: Head(turn.leftovers)
            for choice, turn in turns.items()
            if self.may_use_leftovers and self._can_go_on(batch, turn)
        }
        if unread := [choice for choice in choices if choice not in heads]:
            if any(turns[choice].had_cached_cases for choice in unread):
                reach = max(reach, _READ_AHEAD // len(unread))
            for choice, head in zip(unread, heads_of(batch, unread, reach), strict=True):
                heads[choice] = _cached_first(batch, turns[choice], head)
        return [heads[choice] for choice in choices]

    def _can_go_on(self, batch: Batch, turn: Turn) -> bool:
        """Any other node may have taken a job whose case is not cached here."""
        if not turn.leftovers:
            return turn.was_just_empty(batch.now)
        return (
            turn.was_just_read(batch.now)
            and len(turn.leftovers) >= self.limit
            and all(
                # A new job would go ahead of one whose priority is below the default.
                job.job_rank <= 0 and job.case_id in batch.memory.cases
                for job in islice(turn.leftovers, self.limit)
            )
        )


def _cached_first(batch: Batch, turn: Turn, head: Head) -> Head:
    cached = {job.case_id for job in head.line if job.case_id in batch.memory.cases}

    def place(job: Offer) -> tuple[object, ...]:
        return job.job_rank, job.available_at - _HEAD_START * (job.case_id in cached)

    if 0 < len(cached) < len(head.line):
        head = head._replace(line=deque(sorted(head.line, key=place)))
    turn.leftovers = deque() if head.has_crowd else head.line
    turn.read_at, turn.had_cached_cases = batch.now, bool(cached)
    return head
