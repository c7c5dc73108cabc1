"""Callers who keep a node busy over HTTP, each waiting for its last cases before it starts more."""

import secrets
import time
from typing import Any

from amends.client import Client
from amends.client.shapes import NewCase
from tests.support import diagrams as d

ORDER = d.model(
    d.line(
        d.job("a", undo=d.job("undo_a")),
        d.user("approve"),
        d.receive("wait", "paid"),
        d.catch("cool_off", d.timer("PT1S")),
        d.job("d"),
    ),
    [d.boundary("late", "approve", d.timer("P1D")), d.user("chase")],
    [d.boundary("refused", "d", d.error()), d.throw("undo_all", d.compensation())],
    key="order",
)
"""It passes through every queue: jobs, a task with a deadline, a message, a timer and an undo."""
STEPS = {"a": "order", "approve": "order", "d": "order", "undo_a": "order", "step5": "straight"}
"""Some that every case of a process must have run once."""


def run_straight_cases(client: Client, count: int = 500) -> int:
    client.start_cases([NewCase("straight", variables={"amount": 800})] * count)
    wait_for_all(client, "straight")
    return count


def run_orders(client: Client, count: int = 20) -> int:
    keys = [secrets.token_hex(8) for _ in range(count)]
    for key in keys:
        client.start_case("order", key)
        client.send_message("paid", key)  # Early, so it is kept.
    done = 0
    while done < count:
        for task in list(client.tasks()):
            client.complete_task(task.case_id, task.step)
            done += 1
        time.sleep(0.05)
    return count


def wait_for_all(client: Client, process: str) -> None:
    still_open = {"process": process, "state": "active", "limit": 1}
    while client.request("GET", "/cases", dict[str, Any], params=still_open)["items"]:
        time.sleep(0.05)
