"""An answer completes its job at once, even in a case that has yet to act on earlier events.

Those keep their place before it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from amends.engine.runtime.work import CaseState

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token


def take_turn(job: Token) -> Token | None:
    """Gives the job's token afterwards: a remnant, or None, if an event has interrupted it."""
    case = job.case
    for listener in _told_around(job):
        if listener.alive:
            _fire_in_place(listener)
    if job.alive and case.state is CaseState.SUSPENDED:
        case.enqueue_last(job)
    return case.token(job.id)


def _told_around(job: Token) -> list[Token]:
    """The listeners that hold an event, and that the job's completion could end. Earliest first."""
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
    """The path that it starts runs when the listener would have."""
    case = listener.case
    case.run_token(listener)
    place = case.queue.index(listener.id)
    for token in case.interjections:
        token.queued = True
        case.queue.insert(place, token.id)
    case.interjections.clear()
