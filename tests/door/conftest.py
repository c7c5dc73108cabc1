from functools import partial

import pytest

from tests.support.office import open_office
from tests.support.visitor import Visitor


@pytest.fixture
def office(database_url):
    with open_office(database_url, demo=False) as office:
        office.app.testing = True
        office.deploy_samples()
        yield office


@pytest.fixture
def visit(office):
    return partial(Visitor, office)
