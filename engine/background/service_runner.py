"""Runs the steps of one service, in places that no other service shares."""

import logging

from amends.client import Job
from amends.client.handlers import Terms
from amends.engine.background.runner import JobRunner
from amends.engine.commands import Command, FailJob, Outcome
from amends.engine.commands.claims import HttpJob
from amends.engine.engine import Engine
from amends.engine.runtime.specs.http import topic_of
from amends.engine.services.caller import Caller

log = logging.getLogger("amends.engine")


class ServiceRunner(JobRunner):
    def __init__(self, engine: Engine, service: str) -> None:
        super().__init__(engine, {}, engine.settings.services[service].at_once)
        self.serve({topic_of(service): Terms()})


def not_for_a_service(job: Job) -> FailJob:
    cause = f"The topic '{job.topic}' is for HTTP steps, and this step is not one."
    return FailJob(job.id, Outcome.NOT_DONE, cause)


class HttpRunner(ServiceRunner):
    def __init__(self, engine: Engine, service: str) -> None:
        super().__init__(engine, service)
        self._caller = Caller(engine, service)

    def stop(self) -> None:
        super().stop()
        self._caller.outbound.close()

    def answer(self, job: Job) -> Command[bool]:
        if not isinstance(job, HttpJob):
            return not_for_a_service(job)
        try:
            return self._caller.call(job)
        except Exception as error:
            # Only its type is told: its text could hold a credential.
            cause = f"The call ended in an unexpected {type(error).__name__}."
            log.error("Job %s: %s", job.id, cause, extra={"job_id": job.id})
            return FailJob(job.id, Outcome.UNKNOWN, cause)
