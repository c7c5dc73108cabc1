"""What a step sends to its service, over HTTP and over a broker alike."""

from amends.client.values import encode
from amends.engine.commands.claims import HttpJob


def headers_of(job: HttpJob) -> dict[str, str]:
    headers = {"Idempotency-Key": job.idempotency_key, "traceparent": job.traceparent}
    if job.undoes_key:
        headers["Amends-Undoes-Key"] = job.undoes_key
    return headers


def body_of(job: HttpJob) -> bytes:
    return encode({name: job.variables[name] for name in job.call.inputs})
