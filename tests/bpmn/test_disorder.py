"""Random models with events and faults, under random commands. No oracle, only invariants."""

from contextlib import suppress
from itertools import count
from random import Random

import pytest
import sqlalchemy as sa

from amends.engine.engine import Engine
from amends.engine.errors import Rejected
from amends.engine.runtime.specs import loops, undo
from amends.engine.testing import Mismatch
from amends.engine.testing import kit as kit_module
from amends.engine.testing.kit import Kit
from amends.models.cases import history
from amends.models.db.schema import metadata
from tests.support import diagrams as d


def generate(random):
    ids = (f"e{number}" for number in count())
    pick, chance = random.choice, lambda share: random.random() < share

    def awaited():
        shaky = "${x > 0}"  # Fails while x is text.
        return pick([d.timer(cycle="R2/PT1M"), d.message("m"), d.signal("s"), d.condition(shaky)])

    def trigger(kind):
        caught = [d.error(), d.escalation()] if kind == "scope" else [d.error()]
        event = pick(caught) if chance(0.4) else awaited()
        return event, "error" in event.text or chance(0.5)

    def scope(depth, ends=()):
        thrown = [None, None, None, d.error("E"), d.terminate, d.compensation(), *ends]
        paths = [d.start(first := next(ids))]
        gateway = pick([d.parallel, d.inclusive, d.xor])(next(ids))
        for _ in range(1 if gateway.tag == "exclusiveGateway" else 2):
            paths.append([first, *[step(depth, paths) for _ in range(2)], gateway.id])
        paths.append([gateway, d.end(next(ids), pick(thrown))])
        if chance(0.4):
            event, interrupting = trigger("scope")
            inside = pick([d.user(next(ids)), d.throw(next(ids), d.compensation())])
            paths.append(d.event_sub(next(ids), event, inside, interrupting=interrupting))
        return paths

    def step(depth, paths):
        name, kind = next(ids), pick(["task", "task", "event", "scope" if depth else "task"])
        if kind == "event":
            thrown = pick([d.signal("s"), d.escalation("E"), d.compensation(waits=chance(0.5))])
            return d.throw(name, thrown) if chance(0.7) else d.catch(name, awaited())
        options = {
            "undo": f"undo_{name}" if chance(0.5) else None,
            "loop": d.many(2, sequential=chance(0.3)) if chance(0.3) else None,
            "inputs": {"y": "${x + 1}"} if chance(0.2) else None,
            "amends": {"compensation": "parallel"} if kind == "scope" and chance(0.5) else None,
        }
        if chance(0.4):
            event, interrupting = trigger(kind)
            beside = d.boundary(next(ids), name, event, interrupting=interrupting)
            paths.append([beside, d.user(next(ids))])
        if kind == "task":
            return pick([d.user, d.job, d.receive])(name, **options)
        paths.append(d.boundary(next(ids), name, d.cancel))
        return d.transaction(name, *scope(depth - 1, [d.cancel]), **options)

    return d.model(*scope(2))


def disturb(kit, random):
    at = random.choice(kit.open() or [""])
    stuck = random.choice(kit.incidents() or [""])
    values = {"x": random.choice([0, 0, 1, "text"])}
    action = random.choice(["retry", "done", "skip", "error"])
    moves = [
        *[lambda: kit.complete(at, values)] * 6,
        *[lambda: kit.resolve(stuck, action, values, "E" if action == "error" else None)] * 3,
        lambda: kit.take(at),
        lambda: kit.error(at, "E"),
        lambda: kit.set(values),
        lambda: kit.message("m", "key"),
        lambda: kit.signal("s"),
        lambda: kit.advance("PT1M"),
    ]
    with suppress(Rejected, Mismatch):
        random.choice(moves)()


def play(seed):
    random = Random(seed)
    with Kit(generate(random)) as kit:
        kit.start("p", "key", {"x": 0})
        for _ in range(40):
            disturb(kit, random)
            assert kit.ended or kit.steps(), "The case neither waits nor has ended."
        kit.cancel("undo")
        while kit.steps():
            kit.advance("PT10M")
            for element in kit.incidents()[:1]:
                kit.resolve(element, "done")
            for element in kit.available()[:1]:
                kit.complete(element)
        assert kit.state == "compensated"
        with kit.engine.database.read() as connection:
            for name in ("timers", "subscriptions", "case_parts", "candidates"):
                assert connection.execute(sa.select(metadata.tables[name])).all() == []
            entries = history.of_case(connection, kit.first_case)
    undone = [row.step for row in entries if row.kind == "undo_started"]
    assert len(undone) == len(set(undone))
    return [(row.kind, row.element, row.step) for row in entries]


@pytest.mark.parametrize("seed", range(20))
def test_a_case_can_always_be_undone_and_reloading_changes_nothing(seed, monkeypatch):
    monkeypatch.setattr(loops, "SAVED_TOGETHER", 1)
    monkeypatch.setattr(undo, "SAVED_TOGETHER", 1)
    reloaded = play(seed)
    keeping = lambda *args, **options: Engine(*args, **options | {"cache_bytes": 2**24})  # noqa: E731
    monkeypatch.setattr(kit_module, "Engine", keeping)
    assert play(seed) == reloaded
