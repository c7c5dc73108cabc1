"""Keeps a job's answer from overtaking events that its case has yet to act on.

An answer completes its job at once, so queued events that could interrupt the job fire first.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from amends.engine.runtime.work import CaseState

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token


def take_turn(job: Token) -> Token | None:
    """Fire those events. Returns the job's token: a remnant or None if one interrupted it."""
    case = job.case
    for listener in _told_around(job):
        if listener.alive:
            _fire_in_place(listener)
    if job.alive and case.state is CaseState.SUSPENDED:
        case.enqueue_last(job)
    return case.token(job.id)


def _told_around(job: Token) -> list[Token]:
    """The listeners around the job that have an event queued, earliest first."""
    case = job.case
    if not (hosts := {each for each in job.upwards() if each.task_spec.listeners}):
        return []
    return [
        token
        for token in map(case.tasks.get, reversed(case.queue))
        if token and token.owner in hosts and token.inbox
        if token.task_spec in token.holder.task_spec.listeners
    ]


def _fire_in_place(listener: Token) -> None:
    """Fire the listener now. The branch that it starts takes its place in the queue."""
    case = listener.case
    case.run_token(listener)
    place = case.queue.index(listener.id)
    for token in case.interjections:
        token.join_queue()
        case.queue.insert(place, token.id)
    case.interjections.clear()
