"""The library against the interpreter that checks the server, on generated models."""

from random import Random

import pytest

from amends.engine.runtime.specs import loops
from tests.bpmn.blocks import Oracle, Place, generate, scope_of
from tests.spiff.programs import AMENDS, Program
from tests.support import diagrams as d


def open_tasks(program):
    tasks = {}
    for task in program.ready():
        element, seen = task.task_spec.bpmn_id, task.data
        indices = frozenset((name, seen[name]) for name in seen if name.startswith("index_"))
        tasks[element, indices, seen["ticket"] if element.startswith("undo_") else None] = task
    return tasks


def tree_of(workflow):
    return {task.id: (task.state, task.parent and task.parent.id) for task in workflow.get_tasks()}


def play(program, oracle, random):
    while oracle.open():
        tasks, restored = open_tasks(program), program.serializer.deserialize_json(program.saved())
        assert tree_of(program.workflow) == tree_of(restored)
        assert tasks.keys() == oracle.open().keys()
        key = random.choice(list(oracle.open()))
        if oracle.open()[key][0].guards and random.random() < 0.12:
            oracle.fail(key)
            tasks[key].throw_error("FAILED")
        else:
            oracle.complete(key)
            tasks[key].data.update({"ticket": oracle.ticket} if key[2] is None else {})
            tasks[key].run()
        program.steps()
    assert program.workflow.is_completed()


@pytest.mark.parametrize("seed", range(20))
def test_a_workflow_does_what_the_interpreter_does_live_and_restored(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(loops, "SAVED_TOGETHER", 1)
    random, oracle, called = Random(seed), Oracle(), []
    block = generate(random)
    model = d.file(d.process("p", *scope_of(block, called)), *called)
    program = Program(AMENDS, model, reloads=seed % 4 < 2)
    block.run(oracle, Place([]), lambda: None)
    play(program, oracle, random)
    program.workflow.undo()
    program.steps()
    oracle.undo(oracle.records, Place([]), lambda: None)
    play(program, oracle, random)
