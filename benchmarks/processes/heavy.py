"""Handlers that compute in Python for some milliseconds, and so hold the interpreter's lock."""

from functools import partial

from amends.client import Job, handler
from benchmarks.contenders import STEPS


def compute(job: Job) -> dict[str, int]:
    return {job.topic: sum(n * n % 7 for n in range(100_000))}


globals().update({topic: handler(topic)(partial(compute)) for topic in STEPS["straight"]})
