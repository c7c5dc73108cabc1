"""What workers do: claiming jobs and answering them. And pausing a topic, which a lead does.

A claim and an answer are plain values, so interfaces build them from the types named here.
"""

from collections.abc import Generator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from datetime import datetime, timedelta
from typing import Any, cast

from amends.client import Job
from amends.client.values import decode
from amends.engine.access.principals import Permission
from amends.engine.commands import (
    ClaimJob,
    ClaimJobs,
    CompleteJob,
    ExtendLease,
    FailJob,
    Outcome,
    OwnRetries,
    PauseTopic,
    ReportAbandoned,
    ReportJobError,
    ResumeTopic,
    Wanted,
    on_behalf_of,
)
from amends.engine.commands.answers import Answer
from amends.engine.commands.base import Command
from amends.engine.commands.claim_replays import claim_once
from amends.engine.commands.claims import MAX_CLAIMED, MAX_TOPICS, ClaimedJob
from amends.engine.door import Door, needs
from amends.engine.errors import Invalid, NotFound, Rejected
from amends.engine.operations.long_polls import LONGEST_WAIT, JobPolls
from amends.engine.runtime.doubts import DEFAULT_LEASE
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.names import checked_name, split_attempt_id
from amends.engine.services.callbacks import PATH as CALLBACK_PATH
from amends.engine.services.callbacks import SIGNATURE_HEADER, Callbacks
from amends.engine.views.topics import topics_of
from amends.models.cases import history
from amends.models.versions import processes

__all__ = [
    "CALLBACK_PATH",
    "DEFAULT_LEASE",
    "LONGEST_WAIT",
    "MAX_CLAIMED",
    "MAX_TOPICS",
    "SIGNATURE_HEADER",
    "Answer",
    "Callbacks",
    "ClaimJobs",
    "ClaimedJob",
    "CompleteJob",
    "ExtendLease",
    "FailJob",
    "Outcome",
    "OwnRetries",
    "ReportJobError",
    "Wanted",
    "answer",
    "answer_and_claim",
    "answer_if_awaited",
    "claim",
    "claim_one",
    "pause_topic",
    "report_abandoned",
    "resume_topic",
    "version_id",
    "wait",
]

Answered = bool | datetime | None


@needs(Permission.DO_JOBS)
def claim(door: Door, wanted: ClaimJobs) -> list[Job]:
    return door.engine.execute(on_behalf_of(door.by, _checked(door, wanted)))


@needs(Permission.DO_JOBS)
def wait(
    door: Door, polls: JobPolls, wanted: ClaimJobs, longest: timedelta
) -> Generator[list[Job], None, None]:
    """For a claim that has just found nothing. `JobPolls.hold` says what it yields."""
    command = on_behalf_of(door.by, _once(door, wanted))
    return polls.hold(list(wanted.choices(door.by.limits)), wanted.limit, longest, command)


@needs(Permission.DO_JOBS)
def claim_one(door: Door, job_id: str, worker: str, lease: timedelta) -> Job:
    case_id, step, attempt = split_attempt_id(job_id)
    return door.run(ClaimJob(case_id, step, worker, lease, attempt))


@needs(Permission.DO_JOBS)
def answer(door: Door, given: Answer[Any]) -> Answered:
    """False if it has no effect, as when it is repeated. An extension gives the lease's end."""
    return cast("Answered", door.run(given, Answered))


@needs(Permission.DO_JOBS)
def answer_if_awaited(door: Door, given: CompleteJob | FailJob | ReportJobError) -> None:
    """For workers that cannot be told "no effect": an answer that is discarded finds no job."""
    if not answer(door, given) and not _is_repeated(door, given):
        raise NotFound(f"The job {given.job_id} is over, so this answer is discarded.")


def _is_repeated(door: Door, given: Answer[bool]) -> bool:
    case_id, step, attempt = split_attempt_id(given.job_id)
    with door.reading() as viewer:
        entries = history.of_step(viewer.connection, case_id, step)
    if isinstance(given, ReportJobError):
        # A suspended case notes the error only when it resumes.
        endings = {Happened.STEP_COMPLETED, Happened.STEP_INTERRUPTED, Happened.STEP_SKIPPED}
        return endings.isdisjoint(each.kind for each in entries)
    succeeded = Happened.STEP_COMPLETED, Happened.LATE_SUCCESS
    return any(
        each.kind in (succeeded if isinstance(given, CompleteJob) else [Happened.ATTEMPT_FAILED])
        and each.actor is None
        and decode(each.details or "{}").get("attempt", 1) == attempt
        for each in entries
    )


@needs(Permission.DO_JOBS)
def answer_and_claim(
    door: Door,
    answers: Sequence[Answer[Any]],
    wanted: ClaimJobs | None,
) -> tuple[list[Answered | Rejected], list[Job]]:
    """Each answer is taken or refused by itself."""
    if wanted is None:
        return door.run_each(answers, Answered), []
    *outcomes, claimed = door.run_each(answers, Answered, _checked(door, wanted))
    return outcomes, [] if isinstance(claimed, Rejected) else claimed


@needs(Permission.DO_JOBS)
def report_abandoned(door: Door, worker: str, threads: Mapping[str, int]) -> None:
    """By topic, the worker's threads whose handlers are past their time-out and still run."""
    door.run(ReportAbandoned(worker, threads))


@needs(Permission.STEER)
def pause_topic(door: Door, topic: str, reason: str) -> None:
    door.run(PauseTopic(topic, reason, door.by.name))


@needs(Permission.STEER)
def resume_topic(door: Door, topic: str, reason: str | None = None) -> None:
    door.run(ResumeTopic(topic, reason, door.by.name))


def _checked(door: Door, wanted: ClaimJobs) -> Command[list[Job]]:
    """Checked before it is sent, so that a bad claim stops the answers that come with it."""
    checked_name("A worker's id", wanted.worker)
    choices = wanted.choices(door.by.limits)
    for choice in choices:
        if choice.indexed:
            _require_indexed(door, choice.topic, dict(choice.indexed).keys())
    door.engine.served_topics.note(choice.topic for choice in choices)
    return _once(door, wanted)


def _require_indexed(door: Door, topic: str, names: AbstractSet[str]) -> None:
    """No claim opens a case to look at its variables, so only indexed ones can choose jobs."""
    with door.reading() as viewer:
        for row in processes.current_versions(viewer.connection):
            process = viewer.version(row.id)
            if (missing := names - {*process.search}) and any(
                each.source == topic for each in topics_of(process)
            ):
                raise Invalid(
                    f"processVariables can only filter by indexed variables: name "
                    f"{min(missing)!r:.80} in amends.search of each process with this topic."
                )


def _once(door: Door, wanted: ClaimJobs) -> Command[list[Job]]:
    return wanted if door.key is None else claim_once(wanted, door.key)


@needs(Permission.DO_JOBS)
def version_id(door: Door, process: str, number: int) -> int:
    """For `Wanted`. It may be of a process that one within the worker's limit calls."""
    with door.reading() as viewer:
        if (found := processes.version_id(viewer.connection, process, number)) is None:
            raise NotFound(f"There is no version {number} of '{process}'.")
    return found
