"""Signals that two nodes send at once."""

from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

from amends.engine.commands import SendSignal, StartCase
from amends.models.cases import signals
from tests.engine.rows import open_steps
from tests.support.diagrams import boundary, line, model, signal, user


def test_a_signal_that_is_slow_to_commit_is_not_passed_over(open_node, postgres_url, monkeypatch):
    slow, quick = open_node(postgres_url), open_node(postgres_url)
    hears = boundary("hear", "stay", signal("go"), interrupting=False)
    slow.deploy([model(line(user("stay")), [hears, user("heard")])])
    case = slow.execute(StartCase("p")).case_id
    add, has_its_id, may_commit = signals.add, Event(), Event()

    def add_slowly(*arguments, **columns):
        signal_id = add(*arguments, **columns)
        if not has_its_id.is_set():
            has_its_id.set()
            may_commit.wait(30)
        return signal_id

    def send_and_deliver():
        quick.execute(SendSignal("go"))
        quick.settle()

    monkeypatch.setattr(signals, "add", add_slowly)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(slow.execute, SendSignal("go"))
        assert has_its_id.wait(30)
        wait([second := pool.submit(send_and_deliver)], timeout=2)
        may_commit.set()
        first.result(), second.result()
    slow.settle()
    assert [row.element for row in open_steps(slow, case)].count("heard") == 2
