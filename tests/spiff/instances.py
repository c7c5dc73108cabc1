"""Models, and how far to run each in stock SpiffWorkflow before it is imported.

The tests run them in the installed version 3. What version 2 makes of them is kept in `version2/`:

    pip install --no-deps --target build/two SpiffWorkflow==2.0.1
    python -m tests.spiff.instances build/two
"""

import gzip
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.spiff.programs import for_spiff
from tests.support import diagrams as d

VERSION_2 = Path(__file__).with_name("version2")
STOCK_RUN = Path(__file__).with_name("stock_run.py")


class Instance(NamedTuple):
    files: list
    moves: list
    """Each is a task's id and its data. With None as data, the task is left as STARTED."""
    data: dict = {}

    def order(self):
        """The arguments of `stock_run.serialized`."""
        models = [for_spiff(each).content.decode() for each in self.files]
        return {"models": models, "data": self.data, "moves": self.moves}


def operation(name, **keywords):
    operator = d.tag(
        "spiffworkflow:serviceTaskOperator",
        d.tag("spiffworkflow:parameters"),
        id=f"travel/{name}",
        resultVariable="booking",
    )
    return d.element("serviceTask", name, extensions=operator, **keywords)


def over_items(*, sequential):
    body = d.tag("loopDataInputRef", "items") + d.tag("loopDataOutputRef", "prices")
    body += d.tag("inputDataItem", id="item", name="item")
    body += d.tag("outputDataItem", id="price", name="price")
    return d.tag("multiInstanceLoopCharacteristics", body, isSequential=sequential)


def trip(*, undo=False):
    """Stock SpiffWorkflow refuses compensation, so only the deployed version has it."""

    def book(name):
        return operation(name, undo=f"un{name}" if undo else None)

    rooms = d.sub("rooms", d.line(book("hotel")))
    return d.model(d.line(book("flight"), rooms, d.user("confirm"), book("pay"), d.user("thank")))


def priced(*, sequential, count=3):
    each = d.sub(
        "each", d.line(d.user("look"), d.user("price_it")), loop=over_items(sequential=sequential)
    )
    moves = [("look", {"seen": "first"}), ("price_it", {"price": 10}), ("look", {"seen": "second"})]
    items = [f"item{n}" for n in range(count)]
    return Instance([d.model(d.line(each, d.user("z")))], moves, {"items": items})


_ON_TWO_DAYS = d.timer(cycle="'R2/2027-03-02T12:00:00+00:00/P1D'")
_BOOKED = [("flight", {"booking": "F-1"}), ("hotel", {"booking": "H-1"})]
INSTANCES = {
    "trip": Instance([trip()], _BOOKED, {"order": "O-1", "sum": 0.1}),
    "paying": Instance([trip()], [*_BOOKED, ("confirm", {}), ("pay", None)]),
    "branches": Instance(
        [
            d.model(
                [d.start(), d.parallel("f"), d.user("a"), d.parallel("j"), d.user("z"), d.end()],
                ["f", d.user("b"), "j"],
                ["f", d.call("c", "q"), "j"],
            ),
            d.model(d.line(d.user("x"), d.catch("y", d.message("Paid"))), key="q"),
        ],
        [("a", {"price": 2, "of_a": 1}), ("b", {"of_b": 1}), ("x", {"of_x": 1})],
        {"price": 1},
    ),
    "timers": Instance(
        [
            d.model(
                [d.start(), d.parallel("f"), d.user("a"), d.end()],
                [d.boundary("late", "a", d.timer("'P3D'")), d.user("escalate"), d.end()],
                [
                    d.boundary("nag", "a", _ON_TWO_DAYS, interrupting=False),
                    d.user("remind"),
                    d.end(),
                ],
                ["f", d.catch("pause", d.timer("'PT36H'")), d.user("after"), d.end()],
                ["f", d.first_of("race"), d.catch("paid", d.message("Paid")), d.end()],
                ["race", d.catch("over", d.timer("'PT60H'")), d.user("dun"), d.end()],
            )
        ],
        [],
    ),
    "parallel": priced(sequential=False),
    "sequential": priced(sequential=True),
    "loop": Instance(
        [d.model(d.line(d.user("a", loop=d.repeat(maximum=3)), d.user("z")))], [("a", {"n": 1})]
    ),
}

if __name__ == "__main__":
    for name, instance in INSTANCES.items():
        saved = subprocess.run(
            [sys.executable, "-P", STOCK_RUN],
            input=json.dumps(instance.order()).encode(),
            env={"PYTHONPATH": sys.argv[1]},
            stdout=subprocess.PIPE,
            check=True,
        ).stdout
        (VERSION_2 / f"{name}.json.gz").write_bytes(gzip.compress(saved, mtime=0))
