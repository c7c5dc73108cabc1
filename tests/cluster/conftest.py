import pytest

from amends import migrations
from amends.engine.engine import Engine
from amends.models.database import Database
from tests.support.postgres import temporary_postgres
from tests.support.programs import NO_POSTGRES, find_postgres


@pytest.fixture
def open_node():
    """Opens engines. They go by the database's clock, unless one is given."""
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
def own_postgres():
    """A server that the test may ruin. Its database is `postgres`."""
    if find_postgres() is None:
        pytest.skip(NO_POSTGRES)
    with temporary_postgres() as server:
        yield server
