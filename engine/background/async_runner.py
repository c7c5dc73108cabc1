"""Runs this node's async handlers. A job takes a task where `JobRunner` gives it a thread."""

from asyncio import AbstractEventLoop
from collections.abc import Mapping
from datetime import timedelta
from typing import cast

from amends.client import Job, answers
from amends.client.event_loop import Tasks, most_tasks
from amends.client.signatures import Prepared
from amends.engine.background.answers import command_of, too_late
from amends.engine.background.runner import JobRunner
from amends.engine.commands.claims import ClaimedJob
from amends.engine.engine import Engine


class AsyncRunner(JobRunner):
    grace = timedelta(seconds=5)
    """It is cancelled at its time-out, and may need a moment to clean up."""

    def __init__(
        self, engine: Engine, handlers: Mapping[str, Prepared], loop: AbstractEventLoop | None
    ) -> None:
        super().__init__(engine, handlers, most_tasks(each.terms for each in handlers.values()))
        self.name += ":async"
        self._loop = loop

    def take(self, job: Job) -> None:
        self._held.add(job.id)
        # Noted before its task begins, so that a loop that a handler blocks is noticed too.
        self._running[job.id] = cast("ClaimedJob", job)
        self._tasks.start(self._do, job)

    def _open_pool(self) -> None:
        self._tasks = Tasks(self._loop)

    def _close_pool(self) -> None:
        self._tasks.close()

    def _add_thread(self) -> None:
        """An abandoned task holds no thread that would need replacing."""

    async def _do(self, job: ClaimedJob) -> None:
        if self._still_holds(job):
            self._finish(job, command_of(await answers.wait_for(self._calls[job.topic], job)))
        else:
            self._finish(job, too_late(job))
