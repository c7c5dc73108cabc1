"""Fixtures for the real parts that tests run on: databases, a browser and the shared files."""

import os
from functools import partial
from pathlib import Path

import pytest

from amends import migrations
from amends.engine.engine import Engine
from amends.models.db.database import Database
from tests.support.browser import chromium, watched_page
from tests.support.office import open_office
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import temporary_postgres
from tests.support.programs import (
    NO_CHROMIUM,
    NO_NODE,
    NO_PGBOUNCER,
    NO_POSTGRES,
    find_chromium,
    find_node,
    find_pgbouncer,
    find_postgres,
)
from tests.support.visitor import Visitor

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def postgres():
    if find_postgres() is None:
        pytest.skip(NO_POSTGRES)
    with temporary_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture
def pooled_url(postgres, postgres_url):
    """The same database as `postgres_url`, behind PgBouncer."""
    with pgbouncer(find_pgbouncer() or pytest.skip(NO_PGBOUNCER), postgres) as port:
        yield postgres.url(postgres_url.rpartition("/")[2], port)


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'amends.db'}"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def open_node():
    """Opens engines as a server does. They go by the database's clock, unless one is given."""
    engines = []

    def open_node(url, clock=None):
        database = Database(url)
        migrations.prepare(database)
        engines.append(Engine(database, clock=clock))
        return engines[-1]

    yield open_node
    for engine in engines:
        engine.close()


@pytest.fixture
def office(database_url):
    with open_office(database_url, demo=False) as office:
        office.app.testing = True
        office.deploy_samples()
        yield office


@pytest.fixture
def visit(office):
    return partial(Visitor, office)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"The shared test files are missing: put them in {SHARED}.")
    return SHARED


@pytest.fixture(scope="session")
def node():
    """The program. A script under tests/ can import what tests/package.json names."""
    return find_node() or pytest.skip(NO_NODE)


@pytest.fixture(scope="session")
def browser():
    if find_chromium() is None:
        pytest.skip(NO_CHROMIUM)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


def pytest_collection_modifyitems(items):
    """Playwright leaves its event loop running, and no test after it could start one of its own."""
    items.sort(key=lambda item: "browser" in item.fixturenames)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))


def _fail_skip_in_ci(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"Nothing may skip in CI. {reason}"
    return report
