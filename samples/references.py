"""References as the pretend back ends hand them out."""

import hashlib

from amends.client import Job


def reference_for(job: Job, prefix: str) -> str:
    """The same on every attempt at a step, which is how a back end knows a repeated request."""
    digest = hashlib.sha256(job.idempotency_key.encode()).hexdigest()
    return f"{prefix}-{digest[:8].upper()}"
