"""python -m tests.cluster.make_fixture

Stores a database of the present schema and state format. Run it before a release that changes
either, and never change a file that has been released: every later release must finish its cases.
"""

from decimal import Decimal
from pathlib import Path

from amends.engine.commands import SuspendCase, UndoCase
from amends.engine.runtime import formats
from amends.engine.testing import Kit
from amends.models.db import releases
from tests.cluster.dumps import dump
from tests.support.diagrams import (
    boundary,
    call,
    catch,
    compensation,
    condition,
    end,
    first_of,
    inline,
    job,
    line,
    many,
    message,
    model,
    parallel,
    receive,
    signal,
    start,
    sub,
    throw,
    timer,
    user,
)

FOLDER = Path(__file__).parent / "stored"
PRESENT = FOLDER / f"schema-{releases.THIS}-format-{formats.NEWEST}.jsonl"
LETTER = "Grüße, 日本語. " + "Long. " * 700
VARIABLES = {"letter": LETTER, "amount": Decimal("10000.10"), "ready": False, "items": [*range(20)]}
SCOPES = {
    "task": [line(user("check", candidateGroups="clerks")), boundary("due", "check", timer("P9D"))],
    "receive": [line(receive("hear", "report"))],
    "message": [line(catch("await_offer", message("offer")))],
    "kept": [line(user("prepare"), receive("hear_early", "early"))],
    "signal": [line(catch("await_go", signal("go")))],
    "timer": [line(catch("sleep", timer("P1D")))],
    "condition": [line(catch("await_ready", condition("${ready}")))],
    "gateway": [
        line(first_of("race"), catch("bid", message("bid"))),
        ["race", catch("no_bid", timer("P9D")), end()],
    ],
    "joining": [
        [start(), parallel("fork"), job("quick"), parallel("join"), end()],
        ["fork", sub("inner", line(user("slow"))), "join"],
    ],
    "called": [line(user("in_call"))],
    "caller": [line(call("ask", "called"))],
    "instances": [line(job("each", loop=many("${items}", "item")))],
    "held": [line(job("ship", "never"))],
    "retrying": [line(job("flaky", amends={"retry": "R3/PT3H"}))],
    "unknown": [line(job("pay", "never"))],
    "stuck": [line(inline("compute", "${missing + 1}", "sum"))],
    "doubt": [
        line(job("charge", "never", undo="refund")),
        [boundary("too_slow", "charge", timer("PT1M")), end()],
    ],
    "throwing": [
        line(*(job(f"a{n}", undo=f"undo_a{n}") for n in range(3)), throw("back", compensation()))
    ],
    "cancelling": [line(*(job(f"b{n}", undo=f"undo_b{n}") for n in range(3)), user("never"))],
    "finished": [line(job("c0", undo="undo_c0"))],
    "suspended": [line(job("paused"))],
}


def fill(kit):
    """Each process has one case, whose business key is the process's key."""
    kit.deploy(*(model(*paths, key=key) for key, paths in SCOPES.items()))
    kit.deploy(model([start("daily", timer(cycle="R1/P1D")), end()], key="scheduled"))
    cases = {key: kit.start(key, key, VARIABLES) for key in SCOPES if key != "called"}
    kit.message("early", "kept", {"news": "early"})
    for element in ("quick", "each", "a0", "a1", "a2", "undo_a2", "b0", "b1", "b2", "c0"):
        kit.complete(element, {"reference": element})
    kit.execute(UndoCase(cases["cancelling"]))
    kit.complete("undo_b2")
    kit.execute(SuspendCase(cases["suspended"]))
    kit.fail("flaky", "not-done")
    kit.fail("pay", "unknown")
    kit.take("ship")
    kit.take("charge")
    kit.advance("PT2M")


if __name__ == "__main__":
    with Kit() as kit:
        fill(kit)
        PRESENT.write_text(dump(kit.engine.database))
    print(f"Wrote {PRESENT}")
