from contextlib import ExitStack

import pytest

from tests.support.services import Node, ScriptedService, running


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def open_service(stack):
    def open_service(*script):
        service = stack.enter_context(running(ScriptedService(*script)))
        stack.callback(service.closing.set)
        return service

    return open_service


@pytest.fixture
def bank(open_service):
    return open_service()


@pytest.fixture
def open_node(stack, bank):
    """Further keywords are settings of the service `bank`."""

    def open_node(*files, public_url=None, database_url=None, others=None, **service):
        services = {"bank": {"url": bank.url, **service}, **(others or {})}
        settings = {"services": services, "public_url": public_url}
        return stack.enter_context(Node(*files, settings=settings, database_url=database_url))

    return open_node
