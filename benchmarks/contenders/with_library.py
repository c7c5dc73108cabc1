"""Amends as an application uses it: `from amends import Amends`, with its default settings."""

from amends import Amends
from benchmarks.contenders import MODELS, with_amends


class Contender(with_amends.Contender):
    def __init__(self, url: str, workload: str) -> None:
        self.amends = Amends(url, handlers=with_amends.HANDLERS, schema="library").start()
        self.amends.deploy(MODELS / f"{workload}.bpmn")
        self.watch(self.amends._node().engine, workload)  # Only to see when cases have ended.

    def run_case(self) -> None:
        started = self.amends.start_case(self.workload, variables={"amount": 800})
        if self.workload == "human":
            [task] = started.waits_at
            self.amends.complete_task(started.id, task.step, {"approve": "done"})

    def close(self) -> None:
        self.amends.close()
