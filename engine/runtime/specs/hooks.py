"""A listener that a worker runs: a job inside another element, which waits for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.tasks import CORRECTIONS
from amends.engine.runtime.values import Values, admit

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

Writes = Literal["nearest", "element", "outside"]


class HookJob(JobTask):
    writes: Writes = "nearest"
    """Where its results go: as any job's, into its element's own variables, or past those."""

    corrects_task = False
    """Its result `task` is no variable: it replaces settings of the task that is about to open."""

    def take(self, token: Token, results: Values) -> None:
        if self.corrects_task and "task" in results:
            results, task = dict(results), token.holder
            given = token.case.read(results.pop("task"))
            earlier = token.case.read(task.data.get(CORRECTIONS, {}))
            are_maps = isinstance(earlier, dict) and isinstance(given, dict)
            task.set_own(CORRECTIONS, admit("task", earlier | given if are_maps else given))
        if self.writes == "element":
            for name, value in results.items():
                token.holder.set_own(name, value)
        else:
            token.holder.store(results, past_own=self.writes == "outside")
