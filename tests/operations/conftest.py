import pytest

from amends.engine.testing import Kit


@pytest.fixture
def kit(database_url):
    with Kit(database_url=database_url) as kit:
        yield kit
