"""The order in which one topic's jobs are claimed.

The line goes by priority and then by age. In each round every case with a crowd of jobs gets one
turn, after the jobs that stood in line when the round began.
"""

import math
from bisect import insort
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from amends.engine.runtime import attempts
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import JobWork
from amends.engine.transactions.batch import Batch
from amends.engine.transactions.memory import Turn
from amends.models.work import job_queues
from amends.models.work.job_offers import Choice
from amends.models.work.job_queues import Offer

StepId = tuple[str, int]


class Head(NamedTuple):
    """The first of a topic's jobs."""

    line: deque[Offer]
    has_crowd: bool = False
    is_left_over: bool = False
    """The line was read by an earlier claim, so more jobs may stand behind it."""


def in_turn(batch: Batch, choice: Choice, head: Head, reach: int) -> Iterator[StepId]:
    """Each job that it gives from the line is removed from `head`."""
    if head.line:
        _let_in_urgent_jobs(batch, choice, head.line)
    if head.has_crowd:
        yield from _with_crowds(batch, choice, head.line, reach)
    while head.line:
        row = head.line.popleft()
        yield row.case_id, row.step
    for job in sorted(_opened(batch, choice), key=lambda job: -job.work_as(JobWork).priority):
        yield job.case_id, job.id


def heads_of(batch: Batch, choices: Sequence[Choice], reach: int) -> list[Head]:
    """The first jobs that are stored for each choice.

    If none was a moment ago, and the batch has new jobs of its own to give, it does not ask again:
    a worker that does a case's jobs one after another then costs one statement for each.
    """
    turns = [batch.memory.turn_of(choice.topic, batch.now) for choice in choices]
    may_overtake = batch.answered and all(turn.was_just_empty(batch.now) for turn in turns)
    if may_overtake and any(_opened(batch, choice) for choice in choices):
        return [Head(deque()) for _ in choices]
    heads = job_queues.heads(batch.glance(), choices, batch.now, reach, batch.left_out)
    for choice, turn, rows in zip(choices, turns, heads, strict=True):
        turn.read_at = None  # The caller is about to take jobs that may be among the leftovers.
        if rows or choice == Choice(choice.topic):
            turn.found_empty_at = None if rows else batch.now
    return [
        Head(deque(sorted(row for row in rows if not row.crowded)), any(r.crowded for r in rows))
        for rows in heads
    ]


def _opened(batch: Batch, choice: Choice, above: float = -math.inf) -> list[Token]:
    """No query shows the jobs that this batch has opened. Their priority is `above` this."""
    return [
        job
        for case in batch.cases.values()
        for job in case.offered
        if isinstance(job.work, JobWork) and job.work.priority > above and _fits(job, choice)
    ]


def _let_in_urgent_jobs(batch: Batch, choice: Choice, line: deque[Offer]) -> None:
    """A job that this batch has opened goes ahead of the waiting ones with a lower priority."""
    for job in _opened(batch, choice, above=-line[-1].job_rank):
        if not (work := job.work_as(JobWork)).is_crowded:
            offer = Offer(-work.priority, batch.now, job.case_id, job.id, None)
            insort(line, offer, key=lambda each: each.job_rank)


def _with_crowds(batch: Batch, choice: Choice, line: deque[Offer], reach: int) -> Iterator[StepId]:
    turn = batch.memory.turn_of(choice.topic, batch.now)
    for job in _one_of_each(_crowds(batch, choice, turn.last_crowd, reach)):
        if job.case_id <= turn.last_crowd:
            turn.round_began, turn.last_crowd = batch.now, ""
        while line and _goes_first(line[0], job, turn):
            row = line.popleft()
            yield row.case_id, row.step
        turn.last_crowd = job.case_id
        yield job.case_id, job.step


def _goes_first(in_line: Offer, in_crowd: Offer, turn: Turn) -> bool:
    """A crowd's priority lets it pass only the jobs that are below the default."""
    if in_line.job_rank < in_crowd.job_rank:
        return True
    has_waited = in_line.available_at <= turn.round_began
    return has_waited and in_line.job_rank <= max(in_crowd.job_rank, 0)


def _one_of_each(crowds: Iterator[deque[Offer]]) -> Iterator[Offer]:
    """It asks for a further crowd only when that one's turn has come."""
    waiting: deque[deque[Offer]] = deque()
    while crowd := next(crowds, None) or (waiting and waiting.popleft()):
        yield crowd.popleft()
        if crowd:
            waiting.append(crowd)


def _crowds(batch: Batch, choice: Choice, last: str, reach: int) -> Iterator[deque[Offer]]:
    """The first jobs of each case after `last`, and then of those up to it."""
    found = 0
    for start, end in ((last, None), ("", last)):
        after = start
        while after != end:
            # The more cases share a claim, the fewer jobs each can get.
            size = reach // (found + 1) + 1
            rows = job_queues.crowds_after(
                batch.connection, choice, after, batch.now, size, batch.left_out
            )
            for case_id, jobs in groupby(rows, key=lambda row: row.case_id):
                if end is not None and case_id > end:
                    return
                after, found = case_id, found + 1
                yield deque(jobs)
            if len(rows) < size:
                break


def _fits(job: Token, choice: Choice) -> bool:
    process, case = job.task_spec.process, job.case
    return (
        attempts.is_available(job)
        and job.work_as(JobWork).topic == choice.topic
        and (choice.processes is None or process.key in choice.processes)
        and (choice.version_ids is None or process.version_id in choice.version_ids)
        and choice.business_key in (None, case.business_key)
        and (choice.case_processes is None or case.process.key in choice.case_processes)
        and not choice.indexed
    )
