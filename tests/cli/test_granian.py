"""The private parts of granian that cli/serving/server.py relies on."""

import inspect
from unittest.mock import Mock

import pytest
from granian.server.mt import MTServer, WorkerThread

from amends.cli.serving.server import Address, _Server

CALLERS = {"_check_gil": "_serve", "_serve_loop": "_serve", "_stop_workers": "shutdown"}


def test_every_override_is_listed():
    methods = {name for name, value in vars(_Server).items() if inspect.isfunction(value)}
    assert methods == {"__init__", *CALLERS}


@pytest.mark.parametrize("name", CALLERS)
def test_granian_still_calls_the_method_that_we_override(name):
    assert f"self.{name}(" in inspect.getsource(getattr(MTServer, CALLERS[name]))
    parameters = inspect.signature(getattr(MTServer, name)).parameters
    inspect.signature(getattr(_Server, name)).bind(*parameters)


def test_granian_still_has_the_attributes_that_we_read():
    server = _Server(Mock(), None, Address("127.0.0.1", 0))
    assert (server.wrks, server.main_loop_interrupt.is_set()) == ([], False)
    assert not WorkerThread(server, 0, print, (), None).inner.is_alive()
