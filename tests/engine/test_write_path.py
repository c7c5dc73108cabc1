from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal
from threading import Barrier

import pytest
import sqlalchemy as sa

from amends.engine.actors import Actor
from amends.engine.commands import (
    ClaimJobs,
    CompleteJob,
    CompleteTask,
    SendMessage,
    SetVariables,
    StartCase,
    Started,
)
from amends.engine.commands.base import CaseCommand
from amends.engine.errors import Conflict, Invalid, NotFound, Rejected
from amends.engine.runtime.state import UnknownFormat
from amends.engine.transactions.batch import BrokenCase
from amends.models.cases import whole_database
from amends.models.cases.cases import cases
from tests.engine.rows import entries, open_steps
from tests.support.diagrams import (
    boundary,
    job,
    line,
    model,
    receive,
    timer,
    user,
)

TWO_TASKS = model(line(user("a"), user("b")))


def start_case(engine, key=None):
    return engine.execute(StartCase("p", key)).case_id


def elements(engine, case_id):
    return [row.element for row in open_steps(engine, case_id)]


def complete(engine, case_id, **options):
    return CompleteTask(case_id, open_steps(engine, case_id)[0].step, **options)


def at_once(*calls):
    """Each call's result, or its rejection."""
    barrier = Barrier(len(calls))

    def run(call):
        barrier.wait()
        try:
            return call()
        except Rejected as rejection:
            return rejection

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


class CrashHalfway(CaseCommand, frozen=True):
    error: Exception

    def change(self, case):
        case.task_tree.assign("half", True)
        raise self.error


class WriteWhatNoDatabaseTakes(CaseCommand, frozen=True):
    def change(self, case):
        case.note("case_resumed").kind = None


@pytest.fixture
def nodes(open_node, postgres_url):
    return open_node(postgres_url), open_node(postgres_url)


def test_a_list_of_commands_is_one_commit(engine):
    engine.deploy([TWO_TASKS])
    commits = []
    sa.event.listen(engine.database.pool, "commit", commits.append)
    started = engine.execute_all([StartCase("p")] * 100)
    assert (len({each.case_id for each in started}), len(commits)) == (100, 1)


def test_a_rejected_command_does_not_harm_its_batch(engine):
    engine.deploy([TWO_TASKS])
    case = start_case(engine)
    done = complete(engine, case)
    results = engine.execute_all(
        [
            StartCase("q"),
            SetVariables(case, {"x": object()}),
            done,
            done,
            StartCase("p", "k"),
            StartCase("p", "k"),
        ]
    )
    assert list(map(type, results)) == [NotFound, Invalid, type(None), Conflict, Started, Conflict]
    assert elements(engine, case) == ["b"]


@pytest.mark.parametrize(
    "spoiler",
    [
        lambda case: CrashHalfway(case, RuntimeError()),
        lambda case: CrashHalfway(case, Conflict()),
        WriteWhatNoDatabaseTakes,
    ],
)
def test_a_command_that_breaks_leaves_no_trace_and_spares_the_others(engine, spoiler):
    engine.deploy([TWO_TASKS])
    case = start_case(engine)
    before, broken, behind = engine.writer.submit(
        [SetVariables(case, {"before": 1}), spoiler(case), complete(engine, case)]
    )
    assert isinstance(broken.exception(), BrokenCase | sa.exc.IntegrityError)
    assert (before.result(), behind.result()) == (None, None)
    engine.execute(SetVariables(case, {"later": 1}))
    assert (dict(engine.variables(case)), elements(engine, case)) == (
        {"before": 1, "later": 1},
        ["b"],
    )


def test_a_case_in_an_unknown_format_is_refused_and_holds_up_no_timer(
    engine, open_node, database_url, clock
):
    engine.deploy([model(line(user("a")), [boundary("late", "a", timer("PT1H")), user("b")])])
    newer, sound = start_case(engine), start_case(engine)
    with engine.database.write() as connection:
        connection.execute(
            cases.update().where(cases.c.id == newer).values(workflow=b'{"format":99}')
        )
    clock.advance(timedelta(hours=1))
    open_node(database_url).settle()
    assert (elements(engine, newer), elements(engine, sound)) == (["a"], ["b"])
    with pytest.raises(UnknownFormat, match="format 99"):
        engine.variables(newer)


def test_a_node_notices_that_another_has_changed_its_cached_case(open_node, database_url):
    one, other = open_node(database_url), open_node(database_url)
    one.deploy([TWO_TASKS])
    case = start_case(one)
    other.execute(complete(other, case, variables={"from_other": 1}))
    one.execute(complete(one, case, variables={"from_one": 1}))
    assert (set(one.variables(case)), elements(one, case)) == ({"from_other", "from_one"}, [])


def test_two_nodes_start_one_case_for_one_key_or_request(nodes):
    nodes[0].deploy([TWO_TASKS])
    for number in map(str, range(15)):
        keyed, repeated = StartCase("p", number), StartCase("p", request_id=number)
        results = at_once(*(lambda node=node, keyed=keyed: node.execute(keyed) for node in nodes))
        assert {type(result) for result in results} == {Started, Conflict}
        one, other = at_once(
            *(lambda node=node, again=repeated: node.execute(again) for node in nodes)
        )
        assert (one.case_id, one.is_new) == (other.case_id, not other.is_new)


def test_two_people_never_complete_one_task(nodes):
    nodes[0].deploy([TWO_TASKS])
    for _ in range(15):
        case = start_case(nodes[0])
        done = complete(nodes[0], case, actor=Actor("clerk"))
        results = at_once(*(lambda node=node, done=done: node.execute(done) for node in nodes))
        assert {type(result) for result in results} == {type(None), Conflict}
        assert elements(nodes[0], case) == ["b"]


def test_a_timer_and_the_completion_of_its_task_never_both_win(nodes, clock):
    one, other = nodes
    one.deploy(
        [model(line(user("a"), user("b")), [boundary("late", "a", timer("PT1H")), user("c")])]
    )
    for _ in range(15):
        case = start_case(one)
        done = complete(one, case)
        clock.advance(timedelta(hours=1))
        refusal, _ = at_once(lambda done=done: one.execute(done), other.settle)
        assert elements(one, case) == (["c"] if refusal else ["b"])


def test_a_message_that_races_its_subscription_arrives_once(nodes):
    one, other = nodes
    one.deploy([model(line(user("a"), receive("wait", "report"), user("b")))])
    for key in map(str, range(15)):
        case = start_case(one, key)
        done, message = complete(one, case), SendMessage("report", key)
        at_once(
            lambda done=done: (one.execute(done), one.settle()),
            lambda message=message: (other.execute(message), other.settle()),
        )
        assert (elements(one, case), len(entries(one, case, "message_received"))) == (["b"], 1)
    with one.database.read() as connection:
        assert whole_database.row_counts(connection)["messages"] == 0


def test_two_nodes_never_claim_one_job(nodes):
    nodes[0].deploy([model(line(job("pay")))])
    nodes[0].execute_all([StartCase("p")] * 300)

    def claim_all(node):
        keys = []
        while any(claimed := node.execute_all([ClaimJobs(["pay"], "worker", 7)] * 2)):
            keys += [each.idempotency_key for jobs in claimed for each in jobs]
        return keys

    one, other = at_once(*(lambda node=node: claim_all(node) for node in nodes))
    assert len(one + other) == len(set(one + other)) == 300


def test_a_key_is_free_again_in_the_commit_after_its_case_ends(engine):
    engine.deploy([model(line(user("a")))])
    case = start_case(engine, "4711")
    _, again = engine.execute_all([complete(engine, case), StartCase("p", " 4711 ")])
    assert again.is_new
    with pytest.raises(Conflict, match="running case with the key 4711"):
        start_case(engine, "4711")


def test_a_key_that_is_used_once_ever_counts_the_cases_of_earlier_versions(engine):
    engine.deploy([model(line(), amends={"uniqueKey": "no"})])
    start_case(engine, "4711")
    engine.deploy([model(line(), amends={"uniqueKey": "ever"})])
    start_case(engine, "4712")
    for key in ("4711", "4712"):
        with pytest.raises(Conflict, match="already had"):
            start_case(engine, key)


def test_an_identical_upload_is_no_new_version(engine):
    versions = [
        engine.deploy([file]).processes[0]
        for file in (TWO_TASKS, TWO_TASKS, model(line()), TWO_TASKS)
    ]
    assert [(each.number, each.is_new) for each in versions] == [
        (1, True),
        (1, False),
        (2, True),
        (3, True),
    ]


def test_values_come_back_exactly(engine):
    engine.deploy([TWO_TASKS])
    values = {
        "money": Decimal("10000.10"),
        "huge": -(10**40),
        "text": "NUL \0, 日本語, 🙂, \\u0000",
        "nested": {"small": [None, True, {"typename": "x"}]},
        "large": ["x" * 5000, Decimal("0.30")],
    }
    case = engine.execute(StartCase("p", variables=values | {"float": 0.1})).case_id
    assert repr(sorted(engine.variables(case).items())) == repr(
        sorted((values | {"float": Decimal("0.1")}).items())
    )


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (float("nan"), "not a number"),
        (Decimal("1e999999"), "digits"),
        ("\ud800", "Unicode"),
        ({1: 2}, "key"),
        (b"bytes", "bytes"),
        ("x" * 2**24, "larger than 16 MB"),
    ],
    ids=lambda each: ascii(each)[:12],
)
def test_a_value_that_is_not_json_is_refused_by_name(engine, value, cause):
    engine.deploy([TWO_TASKS])
    with pytest.raises(Invalid, match=f"'bad'.*{cause}"):
        engine.execute(StartCase("p", variables={"bad": [value]}))


def test_neither_caller_nor_worker_can_change_a_case_through_a_shared_object(engine):
    engine.deploy([model(line(job("a"), job("b")))])
    lines = ["kept"]
    engine.execute(StartCase("p", variables={"lines": lines}))
    lines.append("by the caller")
    [first] = engine.execute(ClaimJobs(["a"], "worker"))
    first.variables["lines"].append("by the worker")
    engine.execute(CompleteJob(first.id))
    assert engine.execute(ClaimJobs(["b"], "worker"))[0].variables["lines"] == ["kept"]


def test_a_start_says_where_the_case_waits(engine):
    engine.deploy([TWO_TASKS])
    started = engine.execute(StartCase("p"))
    assert started.waits_at == [(open_steps(engine, started.case_id)[0].step, "a", "task")]


def test_a_key_or_name_may_hold_the_joiners_of_its_script(engine):
    engine.deploy([TWO_TASKS])
    word = "क्\u200cष"
    case = engine.execute(StartCase("p", word, {word: 1})).case_id
    assert dict(engine.variables(case)) == {word: 1}
    with pytest.raises(Invalid, match="printable"):
        engine.execute(StartCase("p", "\u200c"))


def test_a_recipient_that_fails_does_not_stop_the_writer(engine, caplog):
    engine.deploy([TWO_TASKS])
    cancelled = Future()
    cancelled.cancel()
    engine.writer.post(StartCase("p"), cancelled)
    assert engine.submit(StartCase("p")).result(30).case_id
    assert "A StartCase command could not be answered." in caplog.text
