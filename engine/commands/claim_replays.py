"""A claim's jobs as they are kept for a repeated request: large values only by their digests."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, cast

from msgspec.structs import replace

from amends.client import Job
from amends.engine.commands.claims import ClaimedJob, ClaimJobs
from amends.engine.commands.once import Key, Once
from amends.engine.runtime.values import Packed, Snapshot
from amends.engine.transactions.batch import Batch
from amends.models.cases.replays import CLAIM_PART

_NAMES = [each.name for each in fields(Job)]


@dataclass(slots=True)
class _StoredJob(Job):
    lease_ends_at: datetime
    large: dict[str, str] = field(default_factory=dict)


def claim_once(claim: ClaimJobs, key: Key) -> Once[list[Job]]:
    """A claim that finds nothing has done nothing, so it leaves its key free."""
    return Once(claim, replace(key, part=CLAIM_PART), list[_StoredJob], _stored, _restored)


def _stored(jobs: list[Job]) -> list[_StoredJob] | None:
    stored = []
    for job in cast("list[ClaimedJob]", jobs):
        packed = cast("Snapshot", job.variables).packed()
        plain: dict[str, Any] = {name: getattr(job, name) for name in _NAMES}
        plain["variables"] = packed.small
        stored.append(_StoredJob(**plain, lease_ends_at=job.lease_ends_at, large=packed.large))
    return stored or None


def _restored(batch: Batch, jobs: list[_StoredJob]) -> list[Job]:
    for job in jobs:
        values = Packed(dict(job.variables), job.large).unpack()
        job.variables = batch.snapshot(job.case_id, values)
    return list(jobs)
