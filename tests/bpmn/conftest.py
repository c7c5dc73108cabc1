from contextlib import ExitStack

import pytest

from amends.engine.testing.kit import Kit


@pytest.fixture
def deployed():
    with ExitStack() as stack:
        yield lambda *files, **options: stack.enter_context(Kit(*files, **options))


@pytest.fixture
def started(deployed):
    """A kit with one case of the process `p`."""

    def start(*files, key=None, **variables):
        kit = deployed(*files)
        kit.start("p", key, variables)
        return kit

    return start
