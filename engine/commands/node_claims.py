"""How a node takes jobs for its own handlers. It saves work where there is a backlog."""

from collections import deque
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice

from amends.engine.commands.claims import ClaimJobs
from amends.engine.commands.job_turns import Head, heads_of
from amends.engine.transactions.batch import Batch
from amends.engine.transactions.memory import Turn
from amends.models.work.job_offers import Choice
from amends.models.work.job_queues import Offer

_HEAD_START = timedelta(seconds=1)
_MOST_READ_AHEAD = 256


class ClaimForNode(ClaimJobs, frozen=True):
    """It goes on with the line that the claim before it has read, if that was a moment ago.

    A job whose case is in the node's cache counts as a second older than it is. So busy nodes
    each keep to their own cases, which they need neither lock nor load.
    """

    is_top_up: bool = False
    """Another claim follows if this one is not full, so it need not notice every new job."""

    def heads(self, batch: Batch, choices: Sequence[Choice], reach: int) -> list[Head]:
        turns = {choice: batch.memory.turn_of(choice.topic, batch.now) for choice in choices}
        heads = {
            choice: Head(turn.leftovers, is_left_over=bool(turn.leftovers))
            for choice, turn in turns.items()
            if self._can_go_on(batch, turn)
        }
        if unread := [choice for choice in choices if choice not in heads]:
            # Leftovers soon expire, so it reads only a few times as many as were taken last time.
            used = max(turns[each].jobs_read - len(turns[each].leftovers) for each in unread)
            reach = max(reach, min(4 * max(used, self.limit), _MOST_READ_AHEAD // len(unread)))
            for choice, head in zip(unread, heads_of(batch, unread, reach), strict=True):
                turn = turns[choice]
                heads[choice] = head._replace(line=_cached_first(batch, head.line))
                turn.leftovers = deque() if head.has_crowd else heads[choice].line
                turn.read_at, turn.jobs_read = batch.now, len(turn.leftovers)
        return [heads[choice] for choice in choices]

    def _can_go_on(self, batch: Batch, turn: Turn) -> bool:
        if not turn.leftovers:
            return self.is_top_up and turn.was_just_empty(batch.now)
        next_jobs = list(islice(turn.leftovers, self.limit))
        return (
            turn.was_just_read(batch.now)
            and len(next_jobs) == self.limit
            # Any new job would go ahead of one whose priority is below the default.
            and next_jobs[-1].job_rank <= 0
            # Another node has probably taken a job whose case is not cached here.
            and all(job.case_id in batch.memory.cases for job in next_jobs)
        )


def _cached_first(batch: Batch, line: deque[Offer]) -> deque[Offer]:
    def place(job: Offer) -> tuple[int, datetime]:
        is_cached = job.case_id in batch.memory.cases
        return job.job_rank, job.available_at - _HEAD_START if is_cached else job.available_at

    return deque(sorted(line, key=place))
