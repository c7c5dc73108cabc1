from functools import partial

import pytest

from amends.engine.clock import VirtualClock
from amends.engine.testing import Kit


@pytest.fixture
def kit(database_url):
    with Kit(database_url=database_url) as kit:
        yield kit


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def open_node(open_node, clock):
    return partial(open_node, clock=clock)


@pytest.fixture
def engine(open_node, database_url):
    return open_node(database_url)
