"""Migrating to a version that differs only in its ids, at any point, changes nothing of a run."""

import re
from random import Random

import pytest

from amends.engine import commands
from amends.engine.deployment.files import File
from amends.engine.operations import migrations
from amends.engine.runtime import case as case_module
from amends.engine.runtime.migration.mapping import steps_of
from amends.engine.runtime.specs import loops
from amends.models.cases import history
from amends.models.versions import version_cases
from tests.bpmn.blocks import generate, scope_of
from tests.support import diagrams as d
from tests.support.admin import door
from tests.versions.conftest import Workbench

PREFIX = "new_"
_IDS = re.compile(rb'\b(id|sourceRef|targetRef|attachedToRef|default)="(?!p"|\w+_process")')


def run(seed, *, migrates):
    random, moments, called = Random(seed), Random(seed), []
    first = d.file(d.process("p", *scope_of(generate(random), called)), *called)
    with Workbench(first) as kit:
        case_id = kit.engine.execute(commands.StartCase("p")).case_id
        kit.cases()
        renamed = File(first.name, _IDS.sub(rb'\1="' + PREFIX.encode(), first.content))
        keys = [each.key for each in kit.engine.deploy([renamed]).processes]
        moved = 0
        for last in (None, commands.UndoCase(case_id)):
            if last:
                kit.engine.execute(last)
            while True:
                if migrates and not last and (not moved or moments.random() < 0.6):
                    moved += migrate(kit, moments.choice(["p", *keys]))
                kit.engine.settle()
                if not (steps := sorted(kit.steps(), key=lambda row: row.step)):
                    break
                assert kit.incidents() == []
                step = random.choice(steps)
                kit.engine.execute(answer(kit, step, random))
        assert kit.state == "compensated"
        entries = kit.read(history.of_case, case_id)
    happened = [(row.kind, (row.element or "").removeprefix(PREFIX), row.step) for row in entries]
    return [each for each in happened if each[0] != "case_migrated"], moved


def answer(kit, step, random):
    with kit.engine.reading() as reader:
        can_fail = reader.version(step.version_id).elements[step.element].catchers
    if random.random() < 0.3 and can_fail:
        return commands.ReportTaskError(step.case_id, step.step, "FAILED", "", {})
    return commands.CompleteTask(step.case_id, step.step, {})


def migrate(kit, key):
    """To the other of the two versions, if the case runs on one."""
    with kit.engine.reading() as reader:
        running = version_cases.counts(reader.connection, key)
        if not running:
            return 0
        source = reader.version(min(running))
    ids = [step.name for step in steps_of(source)]
    steps = {old: PREFIX + old if source.number == 1 else old.removeprefix(PREFIX) for old in ids}
    plan = migrations.Plan(key, source.number, 3 - source.number, steps)
    tried = migrations.dry_run(door(kit.engine, "lead"), plan)
    # A called process may be left with nothing but an undo handler.
    assert all("no longer runs" in each.cause and key != "p" for each in tried.misfits)
    migrations.start(door(kit.engine, "lead"), plan, "A test.")
    kit.engine.execute(commands.CarryOnMigration())
    return tried.fitting


@pytest.mark.parametrize("seed", range(16))
def test_a_run_is_the_same_with_and_without_migrations(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(loops, "SAVED_TOGETHER", 1)
    if seed % 4 == 0:  # So that it is also migrated between two waits.
        monkeypatch.setattr(case_module, "_RUNS_PER_TURN", 3)
    plain, _ = run(seed, migrates=False)
    migrated, moved = run(seed, migrates=True)
    assert moved
    assert migrated == plain
