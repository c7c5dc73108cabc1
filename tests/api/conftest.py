import pytest

from tests.support.api import open_site


@pytest.fixture
def site(database_url):
    with open_site(database_url) as site:
        yield site


@pytest.fixture
def admin(site):
    return site.caller("admin")
