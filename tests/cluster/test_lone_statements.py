"""A batch that commits in one statement has no BEGIN, and must not depend on what that sets."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import pytest
import sqlalchemy as sa

from amends.engine import doctor
from amends.engine.commands import CompleteTask, SetVariables, StartCase
from amends.engine.errors import Conflict
from tests.engine.rows import entries, open_steps
from tests.support.diagrams import inline, line, model, start, user

COUNTER = model([start(), user("a"), inline("count", "${n + 1}", "n"), "a"])


@pytest.mark.parametrize("default", ["repeatable read", "serializable"])
def test_a_save_is_read_committed_whatever_the_servers_default(
    open_node, postgres, postgres_url, default
):
    name = postgres_url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_isolation = '{default}'")
    node = open_node(postgres_url)
    node.deploy([model(line(user("a")))])
    with node.database.write() as connection:
        connection.exec_driver_sql(
            "ALTER TABLE history ADD level text DEFAULT current_setting('transaction_isolation')"
        )
    case = node.execute(StartCase("p")).case_id
    node.execute(SetVariables(case, {"x": 1}))
    with node.database.read() as connection:
        levels = set(connection.scalars(sa.text("SELECT level FROM history")))
    assert levels == {"read committed"}


def test_nodes_that_race_for_the_tasks_they_remember_complete_each_once(
    open_node, database_url, monkeypatch
):
    monkeypatch.setattr("amends.engine.writing.memory._BATCHES_TO_REGAIN_TRUST", 1)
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
    assert doctor.examine(nodes[0]).findings == []
