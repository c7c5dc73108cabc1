import pytest

from amends import migrations
from amends.engine.clock import VirtualClock
from amends.engine.engine import Engine
from amends.engine.testing import Kit
from amends.models.database import Database


@pytest.fixture
def kit(database_url):
    with Kit(database_url=database_url) as kit:
        yield kit


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def open_node(clock):
    """Opens engines that keep their live cases, as a server's does."""
    engines = []

    def open_node(url):
        database = Database(url)
        migrations.prepare(database)
        engines.append(Engine(database, clock=clock))
        return engines[-1]

    yield open_node
    for engine in engines:
        engine.close()


@pytest.fixture
def engine(open_node, database_url):
    return open_node(database_url)
