"""One database, with Amends and an application's table in it, for all tests of a module."""

import secrets

import pytest
import sqlalchemy as sa

from amends import Amends
from tests.support.diagrams import model


@pytest.fixture(scope="module")
def url(postgres):
    with postgres.shared_database() as url:
        yield url


@pytest.fixture
def postgres_url(postgres):
    with postgres.shared_database() as url:
        yield url


@pytest.fixture(scope="module")
def application(url):
    """Its SQLAlchemy engine."""
    engine = sa.create_engine(url)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE users (id int); CREATE TABLE notes (text text)")
    yield engine
    engine.dispose()


@pytest.fixture(scope="module")
def amends(url, application):
    with Amends(url) as amends:
        yield amends


@pytest.fixture
def deploy(amends, tmp_path):
    """Deploys a process under a new key, which it gives."""

    def deploy(*paths, to=amends, **keywords):
        key = f"p{secrets.token_hex(4)}"
        (path := tmp_path / f"{key}.bpmn").write_bytes(model(*paths, key=key, **keywords).content)
        to.deploy(path)
        return key

    return deploy


@pytest.fixture
def notes(application):
    """Reads the application's table, which begins empty."""
    with application.begin() as connection:
        connection.exec_driver_sql("DELETE FROM notes")

    def notes():
        with application.connect() as connection:
            return sorted(connection.scalars(sa.text("SELECT text FROM notes")))

    return notes
