"""Until PostgreSQL has analysed a burst of new cases, its planner expects next to none of them."""

from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from amends.engine.commands import StartCase, SuspendCase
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
    "/engine-rest/task/count?candidateUser=lead",
    "/engine-rest/external-task/count",
    "/engine-rest/process-instance/count?withIncident=true",
    "/engine-rest/process-instance/count?activityIdIn=ask",
    "/engine-rest/incident/count?processDefinitionKeyIn=p",
]

COUNTS = [
    ("/task/count?candidateGroup=rare", [], 5),
    ("/task/count?candidateGroups=rare,none&active=true", [], 4),
    ("/task/count?candidateUser=ann", [], 5),
    ("/task/count?candidateUser=ann", ["small"], 3),
    ("/task/count?candidateUser=nobody&candidateGroup=rare", [], 0),
    ("/task/count?candidateGroup=clerks&assignee=ann&includeAssignedTasks=true", [], 0),
    ("/task/count", ["small"], 3),
    ("/task/count", ["caller"], 2),
    ("/external-task/count", [], 5),
    ("/external-task/count?topicName=work", [], 5),
    ("/external-task/count?suspended=true", [], 1),
    ("/external-task/count", ["small"], 3),
    ("/process-instance/count?withIncident=true", [], 1),
    ("/process-instance/count?activityIdIn=ask_small", [], 5),
    ("/process-instance/count?activityIdIn=ask_small,work", ["small"], 3),
    ("/process-instance/count?activityIdIn=ask_small&active=true", [], 4),
    ("/process-instance/count?activityIdIn=ask_small&withIncident=true", [], 0),
    ("/process-instance/count?activityIdIn=fail&withIncident=true", [], 1),
    ("/process-instance/count?suspended=true", [], 1),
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


def test_a_count_reads_what_it_counts_and_not_every_open_step(postgres_url, monkeypatch):
    def waiting(key, group, job):
        fork = [d.start(), d.parallel("fork"), d.user(f"ask_{key}", candidateGroups=group)]
        return d.model(fork, ["fork", job], key=key)

    monkeypatch.setattr(planning, "_FEW_CASES", 10)
    with Kit(waiting("p", "clerks", d.receive("wait", "go")), database_url=postgres_url) as kit:
        kit.deploy(waiting("small", "rare", d.job("work")))
        kit.deploy(d.model(d.line(d.call("call", "small")), key="caller"))
        kit.deploy(d.model(d.line(d.inline("fail", "${missing}")), key="failing"))
        kit.engine.execute_all([StartCase("p")] * 2 * CASES + [StartCase("small")] * 3)
        kit.engine.execute_all([StartCase("caller"), StartCase("failing")])
        kit.execute(SuspendCase(kit.start("caller"), "lead", "Its job is not on offer"))
        database = kit.engine.database
        with database.pool.connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
        create_user(kit.engine, "ann", roles=["staff"], groups=["rare"])
        client = create_app(kit.engine).test_client()
        for number, (path, processes, count) in enumerate(COUNTS):
            token = create_token(kit.engine, f"lead{number}", "lead", processes=processes)
            bearer = {"Authorization": f"Bearer {token}"}
            with plans(database) as found:
                answer = client.get(f"/engine-rest{path}", headers=bearer)
            assert (path, answer.json["count"]) == (path, count)
            assert max(map(most_rows, found)) < CASES / 10, path
            with monkeypatch.context() as patch:
                patch.setattr(planning, "_FEW_CASES", 1)
                with plans(database) as found:
                    assert client.get(f"/engine-rest{path}", headers=bearer).json == answer.json
            assert max(map(most_rows, found)) < CASES / 10, path
            listed = client.get(f"/engine-rest{path.replace('/count', '')}", headers=bearer)
            assert len(listed.json) == count, path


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
