"""The reason for each part of SpiffWorkflow that Amends replaces: one program, run on both.

If a new release of SpiffWorkflow fails one of these, that part may no longer need replacing.
"""

from datetime import UTC, datetime

import pytest
import time_machine
from SpiffWorkflow import TaskState

from tests.spiff.programs import AMENDS, STOCK, Program, for_spiff
from tests.support import diagrams as d


def compensation(run):
    model = d.model(d.line(d.user("a", undo=d.user("back")), d.throw("t", d.compensation())))
    return run(model).do("a").open()


def long_chain(run):
    return run(d.model(d.line(*(d.user(f"t{n}") for n in range(600))))).open()


def tasks_held_at_the_start(run):
    paths, last = [[d.start(), d.user("j0")]], 6
    for n in range(1, last + 1):
        paths += [[f"j{n - 1}", d.parallel(f"f{n}"), d.user(f"a{n}"), d.parallel(f"j{n}")]]
        paths += [[f"f{n}", d.user(f"b{n}"), f"j{n}"]]
    return len(run(d.model(*paths, [f"j{last}", d.end()])).workflow.tasks)


def size_after_twenty_rounds(run):
    model = d.model(
        [d.start(), d.user("a"), d.xor("x"), d.when("again"), "a"], ["x", d.otherwise, d.end()]
    )
    program = run(model).do("a", again=True)
    before = len(program.saved())
    for _ in range(20):
        program.do("a")
    return "grows" if len(program.saved()) > 1.2 * before else "stays"


def variables_at_a_join(run):
    model = d.model(
        [d.start(), d.parallel("f"), d.user("a"), d.parallel("j"), d.user("z"), d.end()],
        ["f", d.user("b"), "j"],
    )
    return run(model, price=1).do("a", price=2).do("b").task("z").data["price"]


def two_tokens_on_one_input_of_a_join(run):
    model = d.model(
        [d.start(), d.parallel("f"), d.user("a"), d.xor("m"), d.parallel("j"), d.user("z")],
        ["f", d.user("b"), "m"],
        ["f", d.user("c"), d.xor("n"), "j"],
        ["f", d.user("e"), "n"],
        ["z", d.end()],
    )
    return run(model).do("a").do("b").do("c").do("e").open()


def inclusive_join_behind_a_subprocess(run):
    model = d.model(
        [d.start(), d.parallel("f"), d.user("a"), d.inclusive("j"), d.user("z"), d.end()],
        ["f", d.sub("s", d.line(d.user("inner"))), d.xor("x"), d.when("more"), d.user("b"), "j"],
        ["x", d.otherwise, d.end()],
    )
    return run(model).do("a").open()


def lone_conditional_flow(run):
    model = d.model([d.start(), d.user("a"), d.when("ok"), d.user("z"), d.end()])
    return run(model).do("a", ok=False).open()


def uncaught_error(run):
    model = d.model([d.start(), d.user("a"), d.end("e", d.error("E"))])
    return run(model).do("a").workflow.is_completed()


def repeated_boundary_message(run):
    listener = d.boundary("b", "a", d.message("M"), interrupting=False)
    model = d.model(d.line(d.user("a")), [listener, d.user("n"), d.end()])
    return run(model).send("M").send("M").open()


def interrupting_event_subprocess(run):
    handler = d.event_sub("h", d.message("M"), d.user("n"), d.end())
    return run(d.model(d.line(d.user("a")), handler)).send("M").open()


def link(run):
    model = d.model(
        [d.start(), d.throw("t", d.link("L"))], [d.catch("c", d.link("L")), d.user("z"), d.end()]
    )
    return run(model).open()


def item_of_a_multi_instance_task(run):
    loop = d.tag(
        "multiInstanceLoopCharacteristics",
        d.tag("loopDataInputRef", "items") + d.tag("inputDataItem", id="item", name="item"),
    )
    model = d.model(d.line(d.user("a", loop=loop), d.user("z")))
    return "item" in run(model, items=[1]).do("a").task("z").data


def a_month_after_the_31st(run):
    with time_machine.travel(datetime(2027, 1, 31, tzinfo=UTC), tick=False):
        workflow = run(d.model(d.line(d.catch("c", d.timer("'P1M'"))))).workflow
        return workflow.waiting_events()[0].value[:10]


def script_that_reaches_the_host(run):
    model = d.model(d.line(d.script("s", "pid = __import__('os').getpid()"), d.user("z")))
    return "pid" in run(model).task("z").data


def variable_with_a_key_named_typename(run):
    return run(d.model(d.line(d.user("a"))), row={"typename": "x"}).task("a").data["row"]


def one_becomes_true(run):
    model = d.model(d.line(d.user("a"), d.user("z")))
    return repr(run(model, flag=1).do("a", flag=True).task("z").data["flag"])


@pytest.mark.parametrize(
    ("program", "stock", "ours"),
    [
        (compensation, "ValidationException", ["back"]),
        (long_chain, "too deep", ["t0"]),
        (tasks_held_at_the_start, 510, 2),
        (size_after_twenty_rounds, "grows", "stays"),
        (variables_at_a_join, 1, 2),
        (two_tokens_on_one_input_of_a_join, ["z"], ["z", "z"]),
        (inclusive_join_behind_a_subprocess, ["inner", "z"], ["inner"]),
        (lone_conditional_flow, ["z"], "WorkflowTaskException"),
        (uncaught_error, True, "WorkflowTaskException"),
        (repeated_boundary_message, "WorkflowException", ["a", "n", "n"]),
        (interrupting_event_subprocess, ["a", "n"], ["n"]),
        (link, [], ["z"]),
        (item_of_a_multi_instance_task, True, False),
        (a_month_after_the_31st, "2027-03-03", "2027-02-28"),
        (script_that_reaches_the_host, True, "WorkflowTaskException"),
        (variable_with_a_key_named_typename, "TypeError", {"typename": "x"}),
        (one_becomes_true, "1", "True"),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_stock_and_ours_differ(program, stock, ours):
    def outcome(library):
        try:
            return program(lambda model, **data: Program(library, for_spiff(model), **data))
        except Exception as error:
            return "too deep" if "recursion" in str(error) else type(error).__name__

    assert (outcome(STOCK), outcome(AMENDS)) == (stock, ours)


def test_where_stock_is_right_one_program_sees_the_same_on_both():
    model = d.model(
        [d.start(), d.script("s", "total = 2 * n"), d.xor("x"), d.when("total > 5"), d.user("big")],
        ["big", d.sub("sub", d.line(d.user("in"), d.catch("c", d.message("M")))), d.end()],
        ["x", d.otherwise, d.user("small"), d.end()],
    )

    def seen(library):
        program = Program(library, for_spiff(model), n=3)
        first = program.open(), dict(program.task("big").data)
        program.do("big", by="ann").do("in")
        waits = program.workflow.get_tasks(state=TaskState.WAITING)
        events = [(each.name, each.event_type) for each in program.workflow.waiting_events()]
        workflow = program.send("M", {"paid": True}).workflow
        names = [task.task_spec.name for task in waits]
        return first, names, events, workflow.is_completed(), dict(workflow.data)

    assert seen(STOCK) == seen(AMENDS)
