"""The checks that other tests lean on can really fail."""

import os
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from tests.support.browser import watched_page
from tests.support.waiting import wait_until


def test_a_database_starts_empty_and_is_dropped_while_in_use(postgres):
    with postgres.database() as url:
        connection = psycopg.connect(url)
        tables = connection.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'")
        assert tables.fetchall() == []
    connection.close()
    with pytest.raises(psycopg.OperationalError, match="does not exist"):
        psycopg.connect(url)


def test_a_page_fails_on_an_outside_request(browser):
    with pytest.raises(AssertionError, match="Outside request"), watched_page(browser) as page:  # noqa: PT012
        page.context.set_offline(True)
        page.set_content('<script src="http://cdn.invalid/library.js"></script>')


def test_a_page_fails_on_an_uncaught_error(browser):
    with pytest.raises(AssertionError, match="broken"), watched_page(browser) as page:
        page.set_content("<script>throw new Error('broken')</script>")


def test_waiting_returns_the_value_or_names_the_condition():
    answers = iter([None, 0, "ready"])
    assert wait_until(lambda: next(answers)) == "ready"
    with pytest.raises(AssertionError, match="lambda: next"):
        wait_until(lambda: next(answers, None), timeout=0)


@pytest.mark.parametrize(
    "source",
    ["def test_it(): pytest.skip('no part')", "pytest.skip('no part', allow_module_level=True)"],
)
def test_a_skip_fails_in_ci(tmp_path, source):
    (tmp_path / "test_skips.py").write_text(f"import pytest\n{source}\n")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tests.conftest"],
        cwd=tmp_path,
        env=os.environ | {"CI": "true", "PYTHONPATH": str(Path(__file__).parent.parent)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode != 0
    assert "Nothing may skip in CI. Skipped: no part" in result.stdout
