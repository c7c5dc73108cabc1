import pytest

from amends.engine.testing.databases import throwaway_database
from amends.engine.testing.runner import Runner


@pytest.fixture(scope="session")
def sqlite_runner():
    with throwaway_database() as database:
        yield Runner(database)


@pytest.fixture(scope="session")
def postgresql_runner(postgres):
    with postgres.database() as url, throwaway_database(url) as database:
        yield Runner(database)


@pytest.fixture(params=["sqlite", "postgresql"])
def runner(request):
    return request.getfixturevalue(f"{request.param}_runner")
