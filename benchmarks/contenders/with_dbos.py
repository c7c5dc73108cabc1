"""DBOS, with each workflow called in its caller's thread: its quickest way to run one."""

import os
from collections.abc import Callable

import psycopg
from dbos import DBOS

from benchmarks.contenders import STEPS


class Refused(Exception):
    pass


def _step(name: str) -> Callable[[], dict[str, str]]:
    @DBOS.step(name=name)
    def step() -> dict[str, str]:
        if name == "d":
            raise Refused
        return {name: "done"}

    return step


_STEPS = {name: _step(name) for name in STEPS["straight"] + STEPS["saga"]}


@DBOS.workflow()
def straight(amount: int) -> None:
    for name in STEPS["straight"]:
        _STEPS[name]()


@DBOS.workflow()
def saga(amount: int) -> None:
    done = []
    try:
        for name in "abcd":
            _STEPS[name]()
            done.append(name)
    except Refused:
        for name in reversed(done):
            _STEPS[f"undo_{name}"]()


@DBOS.workflow()
def human(amount: int) -> object:
    return DBOS.recv("approve", timeout_seconds=600)


class Contender:
    def __init__(self, url: str, workload: str) -> None:
        self.url, self.workload = url, workload
        DBOS(
            config={
                "name": "benchmark",
                "system_database_url": url,
                "executor_id": str(os.getpid()),
                "log_level": "ERROR",
            }
        )
        DBOS.launch()

    def run_case(self) -> None:
        if self.workload == "human":
            handle = DBOS.start_workflow(human, 800)
            DBOS.send(handle.workflow_id, {"approve": "done"}, "approve")
            handle.get_result()
        else:
            {"straight": straight, "saga": saga}[self.workload](800)

    run_case_alone = run_case

    def wait_for_all(self) -> None:
        """Each case has ended when `run_case` returns."""

    def steps_run(self) -> dict[str, int]:
        with psycopg.connect(self.url) as connection:
            query = "SELECT function_name, count(*) FROM dbos.operation_outputs GROUP BY 1"
            counts: dict[str, int] = dict(connection.execute(query).fetchall())
        return counts | {"approve": counts.get("DBOS.recv", 0)}

    def close(self) -> None:
        DBOS.destroy()
