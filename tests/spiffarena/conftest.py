import pytest


@pytest.fixture
def started(amends_kit):
    """A kit with one case of the process `p`."""

    def start(*files, **variables):
        amends_kit.deploy(*files)
        amends_kit.start("p", None, variables)
        return amends_kit

    return start
