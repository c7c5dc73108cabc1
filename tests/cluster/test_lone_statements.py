"""A batch that commits in one statement has no BEGIN, and must not depend on what that sets."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import pytest

from amends.engine.commands import CompleteTask, StartCase
from amends.engine.errors import Conflict
from amends.engine.operations import doctor
from tests.cluster.saves import settings_of_saves
from tests.engine.rows import entries, open_steps
from tests.support.admin import door
from tests.support.diagrams import inline, model, start, user

COUNTER = model([start(), user("a"), inline("count", "${n + 1}", "n"), "a"])


@pytest.mark.parametrize("default", ["repeatable read", "serializable"])
def test_a_save_is_read_committed_whatever_the_servers_default(
    open_node, postgres, postgres_url, default
):
    name = postgres_url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_isolation = '{default}'")
    assert settings_of_saves(open_node(postgres_url), "transaction_isolation") == {"read committed"}


def test_the_server_gives_up_on_a_writer_that_has_vanished(open_node, postgres_url):
    assert settings_of_saves(open_node(postgres_url), "tcp_user_timeout") == {"10000"}


def test_nodes_that_race_for_the_tasks_they_remember_complete_each_once(
    open_node, database_url, monkeypatch
):
    monkeypatch.setattr("amends.engine.transactions.memory._BATCHES_TO_REGAIN_TRUST", 1)
    nodes = [open_node(database_url) for _ in range(3)]
    nodes[0].deploy([COUNTER])
    cases = [node.execute(StartCase("p", variables={"n": 0})).case_id for node in nodes]

    def work(seed):
        node, chance, done = nodes[seed % len(nodes)], Random(seed), []
        for _ in range(40):
            case = chance.choice(cases)
            [task] = open_steps(node, case)
            with suppress(Conflict):
                node.execute(CompleteTask(case, task.step))
                done.append((case, task.step))
        return done

    with ThreadPoolExecutor(6) as pool:
        done = [each for some in pool.map(work, range(6)) for each in some]
    assert len(done) == len(set(done)) > 0
    for case in cases:
        times = sum(each == case for each, _ in done)
        assert nodes[0].variables(case)["n"] == times
        assert len(entries(nodes[0], case, "task_opened")) == times + 1
    assert doctor.examine(door(nodes[0])).findings == []
