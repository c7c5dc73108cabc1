"""Random nested models, completed in random order and compared with an interpreter of their own."""

from dataclasses import dataclass
from random import Random

import pytest

from amends import migrations
from amends.engine import commands
from amends.engine.clock import VirtualClock
from amends.engine.engine import Engine
from amends.engine.runtime import case as case_module
from amends.engine.runtime.specs import loops
from amends.engine.testing.kit import DEFAULT_START
from amends.models.cases import history, whole_database
from amends.models.db.database import Database
from tests.bpmn.blocks import Oracle, Place, generate, scope_of
from tests.support import diagrams as d


@dataclass
class Game:
    engine: Engine
    case_id: str
    oracle: Oracle
    random: Random

    def play(self):
        while self.oracle.open():
            steps = self.open_steps()
            assert steps.keys() == self.oracle.open().keys()
            key = self.random.choice(list(self.oracle.open()))
            if self.oracle.open()[key][0].guards and self.random.random() < 0.12:
                self.oracle.fail(key)
                self.execute(commands.ReportTaskError(self.case_id, steps[key], "FAILED", "", {}))
            else:
                self.oracle.complete(key)
                result = {"ticket": self.oracle.ticket} if key[2] is None else {}
                self.execute(commands.CompleteTask(self.case_id, steps[key], result))
        assert self.open_steps() == {}

    def execute(self, command):
        self.engine.execute(command)
        self.engine.settle()

    def open_steps(self):
        steps = {}
        for row in self.read(whole_database.open_steps):
            assert row.incident is None
            seen = self.engine.variables(self.case_id, row.step)
            indices = frozenset((name, seen[name]) for name in seen if name.startswith("index_"))
            key = row.element, indices, seen["ticket"] if row.element.startswith("undo_") else None
            assert steps.setdefault(key, row.step) == row.step
        return steps

    def read(self, query, *arguments):
        with self.engine.database.read() as connection:
            return list(query(connection, *arguments))

    def state(self):
        return self.read(whole_database.case_states)[0].state


def play(seed, path, **options):
    """Run the case to its end, then undo what is left. Gives its history."""
    random, oracle, called = Random(seed), Oracle(), []
    block = generate(random)
    diagram = d.file(d.process("p", *scope_of(block, called)), *called)
    database = Database(f"sqlite:///{path}")
    migrations.prepare(database)
    with Engine(database, clock=VirtualClock(DEFAULT_START), **options) as engine:
        versions = engine.deploy([diagram]).processes
        with engine.reading() as reader:
            specs = [reader.version(version.version_id) for version in versions]
        assert not any(spec.start_form or spec.fields for spec in specs)  # Cached at first use.
        before = contents(specs)
        game = Game(engine, engine.execute(commands.StartCase("p")).case_id, oracle, random)
        engine.settle()
        block.run(oracle, Place([]), lambda: None)
        game.play()
        assert game.state() == "completed"
        game.execute(commands.UndoCase(game.case_id))
        oracle.undo(oracle.records, Place([]), lambda: None)
        game.play()
        assert game.state() == "compensated"
        assert contents(specs) == before
        return [
            (row.kind, row.element, row.step) for row in game.read(history.of_case, game.case_id)
        ]


def contents(root):
    """Everything that can be reached from a spec, flat."""
    found, seen, pending = [], set(), [root]
    while pending:
        value = pending.pop()
        found.append(value if isinstance(value, str | int | None) else id(value))
        if id(value) not in seen and not callable(value):
            seen.add(id(value))
            if isinstance(value, list | tuple | set):
                pending += value
            else:
                entries = value if isinstance(value, dict) else getattr(value, "__dict__", {})
                pending += [*entries, *entries.values()]
    return found


@pytest.mark.parametrize("seed", range(30))
def test_a_case_does_what_the_interpreter_does(seed, tmp_path, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(loops, "SAVED_TOGETHER", 1)
    play(seed, tmp_path / "amends.db", cache_bytes=0)


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_reloading_at_any_point_changes_nothing(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(loops, "SAVED_TOGETHER", 1)
    kept = play(seed, tmp_path / "kept.db")
    monkeypatch.setattr(case_module, "_RUNS_PER_TURN", 1)
    assert play(seed, tmp_path / "reloaded.db", cache_bytes=0) == kept
