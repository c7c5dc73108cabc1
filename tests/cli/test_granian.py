"""The private parts of granian that cli/serving relies on."""

import inspect
from unittest.mock import Mock

import pytest
from granian.server.mp import WorkerProcess
from granian.server.mt import WorkerThread

from amends.cli.serving.processes import _Supervisor
from amends.cli.serving.server import Address, _Server

SHARED = {"_serve_loop": "_serve", "_stop_workers": "shutdown"}
CALLERS = {
    _Server: SHARED | {"_check_gil": "_serve"},
    _Supervisor: SHARED | {"_init_shared_socket": "startup"},
}


@pytest.mark.parametrize("ours", CALLERS)
def test_granian_still_calls_the_methods_that_we_override(ours):
    methods = {name for name, value in vars(ours).items() if inspect.isfunction(value)}
    assert methods - {"__init__", "_hear_reports"} == CALLERS[ours].keys()
    for name, caller in CALLERS[ours].items():
        assert f"self.{name}(" in inspect.getsource(getattr(ours.__base__, caller))
        parameters = inspect.signature(getattr(ours.__base__, name)).parameters
        inspect.signature(getattr(ours, name)).bind(*parameters)


def test_granian_still_has_the_attributes_that_we_read():
    server = _Server(Mock(), None, Address("127.0.0.1", 0))
    assert (server.wrks, server.main_loop_interrupt.is_set()) == ([], False)
    assert not WorkerThread(server, 0, print, (), None).inner.is_alive()
    supervisor = _Supervisor(2, None, print)
    assert (supervisor.interrupt_children, supervisor.reload_signal) == ([], False)
    assert WorkerProcess(supervisor, 0, print, ()).inner.exitcode is None
