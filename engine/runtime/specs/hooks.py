"""A listener that a worker runs: a job inside another element, which waits for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.values import Values

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

Writes = Literal["nearest", "element", "outside"]


class HookJob(JobTask):
    writes: Writes = "nearest"
    """Where its results go: as any job's, into its element's own variables, or past those."""

    def take(self, token: Token, results: Values) -> None:
        if self.writes == "element":
            for name, value in results.items():
                token.holder.set_own(name, value)
        else:
            token.holder.store(results, past_own=self.writes == "outside")
