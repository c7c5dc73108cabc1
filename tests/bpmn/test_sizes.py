"""What is stored follows what is open now, not the size of the model or the length of the past."""

from itertools import chain

from amends.engine import commands
from amends.engine.runtime import state
from tests.support import diagrams as d
from tests.support.storage import stored

SMALL = 600


def test_a_long_chain_is_read_and_keeps_a_small_state(started):
    kit = started(d.model(d.line(*[d.user(f"u{n}") for n in range(1_200)])))
    for n in range(30):
        kit.complete(f"u{n}")
    assert (kit.open(), stored(kit).workflow_bytes < SMALL) == (["u30"], True)


def test_a_large_variable_is_stored_once_and_apart(started):
    scopes = [
        d.sub(f"s{n}", d.line(d.job(f"a{n}", undo=f"b{n}", inputs={"copy": "${big}"})))
        for n in range(30)
    ]
    kit = started(d.model(d.line(*scopes)), big="x" * 100_000)
    for n in range(29):
        kit.complete(f"a{n}")
    assert stored(kit).large_values == 1
    assert stored(kit).workflow_bytes < 2 * SMALL
    kit.cancel("undo")
    assert kit.sees("b28")["copy"] == "x" * 100_000


def test_a_loop_of_thousands_of_rounds_with_undo_records(started):
    looping = d.inline("a", "${1}", undo="back", loop=d.repeat(maximum=5_000))
    kit = started(d.model(d.line(looping, d.user("z"))))
    assert (kit.open(), kit.completed()["a"]) == (["z"], 5_000)
    assert stored(kit).workflow_bytes < SMALL


def test_parallel_blocks_ahead_take_no_room(started):
    gateways = [d.parallel(f"g{n}") for n in range(13)]
    branches = (([f"g{n}", d.user(f"{side}{n}"), f"g{n + 1}"] for side in "ab") for n in range(12))
    kit = started(d.model(*gateways, [d.start(), "g0"], *chain.from_iterable(branches)))
    assert (kit.open(), stored(kit).workflow_bytes < SMALL) == (["a0", "b0"], True)


def test_completing_one_of_a_thousand_instances_loads_only_that_one(started, monkeypatch):
    events = (
        d.boundary("b", "a", d.signal("s")),
        d.boundary("c", "a", d.condition("${stop || o == 2}")),
    )
    loop = d.many(1_000, "i", collect=("o", "all"))
    kit = started(d.model(d.line(d.sub("s", d.line(d.user("a")), *events, loop=loop))), stop=False)
    assert (stored(kit).parts, stored(kit).workflow_bytes < SMALL) == (1_000, True)
    step, loaded, restore = kit.steps()[500], [], state.restore_part
    monkeypatch.setattr(state, "restore_part", lambda *args: loaded.append(restore(*args)))
    kit.engine.execute(commands.CompleteTask(step.case_id, step.step, {"o": 1, "other": 1}))
    assert (len(loaded), len(kit.open())) == (1, 999)
