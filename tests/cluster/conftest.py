import pytest

from tests.support.postgres import temporary_postgres
from tests.support.programs import NO_POSTGRES, find_postgres


@pytest.fixture
def own_postgres():
    """A server that the test may ruin. Its database is `postgres`."""
    if find_postgres() is None:
        pytest.skip(NO_POSTGRES)
    with temporary_postgres() as server:
        yield server
