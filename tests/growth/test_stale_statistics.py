"""Until PostgreSQL has analysed a burst of new cases, its planner expects next to none of them."""

from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from amends.engine.commands import StartCase
from amends.engine.testing import Kit
from amends.models.db import planning
from amends.models.db.schema import all_tables
from amends.webapp import create_app
from tests.support import diagrams as d
from tests.support.admin import create_token, create_user, sign_in

CASES = 1200
MODEL = d.model(
    [d.start(), d.parallel("fork"), d.user("ask", candidateGroups="clerks", dueDate="PT1S")],
    ["fork", d.inline("fail", "${missing}")],
)
PATHS = [
    "/tasks",
    "/tasks?show=groups",
    "/tasks?kind=p+ask",
    "/tasks?deadline=at_risk",
    "/workload",
    "/overview/steps?free",
    "/overview/steps?free&group=clerks",
    "/incidents",
    "/engine-rest/task/count?candidateGroup=clerks&processDefinitionKey=p",
    "/engine-rest/incident/count?processDefinitionKeyIn=p",
]


@pytest.mark.parametrize("few", [CASES // 2, CASES * 2])
@pytest.mark.parametrize("analysed_at", [None, 1, 300])
def test_no_list_reads_all_rows_again_for_each_row(postgres_url, monkeypatch, analysed_at, few):
    monkeypatch.setattr(planning, "_FEW_CASES", few)
    with Kit(MODEL, d.model(d.line(d.user("other")), key="old"), database_url=postgres_url) as kit:
        database = kit.engine.database
        with database.pool.connect() as connection:
            for table in all_tables().tables:
                connection.exec_driver_sql(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
            if analysed_at:
                kit.engine.execute_all([StartCase("old")] * analysed_at)
                connection.exec_driver_sql("VACUUM ANALYZE")
        kit.engine.execute_all([StartCase("p")] * CASES)
        kit.advance("PT1M")
        create_user(kit.engine, "lead", roles=["lead"], groups=["clerks"], processes=["p"])
        token = create_token(kit.engine, "lead", "lead", processes=["p"])
        client = create_app(kit.engine).test_client()
        sign_in(client, kit.engine, "lead")

        rows = {}
        for path in PATHS:
            with plans(database) as found:
                response = client.get(path, headers={"Authorization": f"Bearer {token}"})
            assert response.status_code == 200
            rows[path] = max(map(most_rows, found))
    assert {path: count for path, count in rows.items() if count > 20 * CASES} == {}


@pytest.mark.parametrize(
    ("path", "processes"),
    [
        ("/task/count?candidateGroup=rare", []),
        ("/task/count?candidateUser=ann", []),
        ("/task/count", ["small"]),
        ("/external-task/count", ["small"]),
    ],
)
def test_a_few_among_many_are_found_without_reading_the_others(postgres_url, path, processes):
    def offered_to(group, key):
        fork = [d.start(), d.parallel("fork"), d.user("ask", candidateGroups=group)]
        return d.model(fork, ["fork", d.job("work")], key=key)

    with Kit(offered_to("clerks", "p"), database_url=postgres_url) as kit:
        kit.deploy(offered_to("rare", "small"))
        kit.engine.execute_all([StartCase("p")] * CASES + [StartCase("small")] * 3)
        database = kit.engine.database
        with database.pool.connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
        create_user(kit.engine, "ann", roles=["staff"], groups=["rare"])
        token = create_token(kit.engine, "lead", "lead", processes=processes)
        with plans(database) as found:
            client = create_app(kit.engine).test_client()
            answer = client.get(f"/engine-rest{path}", headers={"Authorization": f"Bearer {token}"})
    assert answer.json == {"count": 3}
    assert max(map(most_rows, found)) < CASES / 10


def test_a_limited_token_reads_one_task_without_listing_its_cases(postgres_url):
    with Kit(MODEL, database_url=postgres_url) as kit:
        kit.engine.execute_all([StartCase("p")] * CASES)
        database = kit.engine.database
        with database.pool.connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
        token = create_token(kit.engine, "lead", "lead", processes=["p"])
        client, bearer = create_app(kit.engine).test_client(), {"Authorization": f"Bearer {token}"}
        [task] = client.get("/engine-rest/task?maxResults=1", headers=bearer).json
        with plans(database) as found:
            assert client.get(f"/engine-rest/task/{task['id']}", headers=bearer).json == task
    assert max(map(most_rows, found)) < CASES / 10


@contextmanager
def plans(database):
    found = []

    def explain(_connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT"):
            cursor.execute(f"EXPLAIN (ANALYZE, TIMING off, FORMAT json) {statement}", parameters)
            found.append(cursor.fetchone()[0][0]["Plan"])

    sa.event.listen(database.pool, "before_cursor_execute", explain)
    try:
        yield found
    finally:
        sa.event.remove(database.pool, "before_cursor_execute", explain)


def most_rows(plan):
    """That any one node of a plan has looked at."""
    rows = plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)
    return max([rows * plan["Actual Loops"], *map(most_rows, plan.get("Plans", ()))])
