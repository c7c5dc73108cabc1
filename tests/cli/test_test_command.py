from pathlib import Path

import psycopg
import pytest

from tests.support.diagrams import job, line, model

SCENARIO = "deploy: [../p.bpmn]\nsteps:\n  - start: p\n  - expect: {open: [%s]}\n"


@pytest.fixture(autouse=True)
def scenarios(folder):
    Path("p.bpmn").write_bytes(model(line(job("book"), job("pay", name="Pay it"))).content)
    for name, element in {"right": "book", "wrong": "pay", ".venv": "pay"}.items():
        Path(name).mkdir()
        Path(name, "scenario.yaml").write_text(SCENARIO % element)


def test_a_failure_has_its_step_expected_and_actual(amends):
    assert amends("test", ".", "right", exit_code=1).splitlines() == [
        "FAILED wrong/scenario.yaml:4: step 2 (expect)",
        "  open",
        '    expected: ["pay"]',
        '    actual:   ["book"]',
        "",
        "1 passed, 1 failed",
    ]


def test_a_path_without_scenarios_fails(amends):
    assert amends("test", "nowhere", exit_code=1).endswith("0 passed, 0 failed\n")
    assert "at or below nowhere" in amends("test", "right", "nowhere", exit_code=1)


def test_coverage(amends):
    lines = amends("test", "right", "--coverage").splitlines()
    assert lines[0] == "p (p.bpmn): 2 of 4 elements"
    assert "  not reached: pay (Pay it)" in lines
    assert lines[-1] == "1 passed, 0 failed"


def test_no_database_of_the_user_is_touched(amends, postgres_url, monkeypatch):
    monkeypatch.setenv("AMENDS_DATABASE_URL", postgres_url)
    amends("test", "right")
    amends("test", "right", "--postgres", postgres_url)
    with psycopg.connect(postgres_url) as connection:
        tables = connection.execute(
            "SELECT 1 FROM pg_tables WHERE schemaname IN ('public', 'amends')"
        )
        assert tables.fetchall() == []
    assert "postgresql://" in amends("test", "right", "--postgres", "sqlite:///x.db", exit_code=1)
    assert list(Path().glob("*.db")) == []


def test_the_throwaway_database_is_dropped(amends, postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        query = "SELECT datname FROM pg_database ORDER BY 1"
        before = connection.execute(query).fetchall()
        amends("test", "wrong", "--postgres", postgres_url, exit_code=1)
        assert connection.execute(query).fetchall() == before
