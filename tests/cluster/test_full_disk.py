"""On a small file system in memory, where the tests may mount one. Otherwise under a limit on the
size of the database's files, which makes a write fail in the same place."""

import os
import resource
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from amends.engine.background import Background
from amends.engine.errors import Unavailable
from amends.engine.operations import doctor
from amends.engine.writing import lost_commits
from tests.cluster.payments import (
    PAYMENT,
    Bank,
    start,
    start_when_back,
    states,
    wait_for_completion,
)
from tests.support.admin import door
from tests.support.postgres import temporary_postgres
from tests.support.programs import NO_POSTGRES, find_postgres


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory(prefix="amends-disk-") as folder, ExitStack() as mounted:
        with suppress(OSError, subprocess.CalledProcessError):
            mount = ["mount", "-t", "tmpfs", "-o", "size=120m", "tmpfs", folder]
            subprocess.run(mount, check=True, capture_output=True)
            mounted.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
        Path(folder).chmod(0o755)
        yield Path(folder)


@contextmanager
def filled(disk):
    space, ballast = os.statvfs(disk), disk / "ballast"
    ballast.write_bytes(bytes(space.f_bavail * space.f_frsize - 500_000))
    try:
        yield
    finally:
        ballast.unlink()


@contextmanager
def size_limit():
    """Of this process, and of those that it starts meanwhile."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (12 * 2**20, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def start_until_refused(node):
    acknowledged = []
    with suppress(Unavailable):
        while len(acknowledged) < 2000:
            acknowledged.append(start(node, letter=os.urandom(50_000).hex()))
    assert 0 < len(acknowledged) < 2000
    return acknowledged


def check_that_all_are_paid_once(node, acknowledged):
    bank, later = Bank(), start_when_back(node)
    with Background(node, bank.handlers):
        wait_for_completion(node, later, *acknowledged, *states(node))
    assert (sorted(bank.paid), doctor.examine(door(node)).findings) == (sorted(states(node)), [])


def test_sqlite_refuses_work_while_its_disk_is_full_and_loses_none(disk, open_node):
    node = open_node(f"sqlite:///{disk / 'amends.db'}")
    node.deploy([PAYMENT])
    with filled(disk) if disk.is_mount() else size_limit():
        acknowledged = start_until_refused(node)
    check_that_all_are_paid_once(node, acknowledged)


@pytest.mark.skipif(find_postgres() is None, reason=NO_POSTGRES)
def test_postgresql_refuses_work_while_its_disk_is_full_and_loses_none(
    disk, open_node, monkeypatch
):
    monkeypatch.setattr(lost_commits, "_LONGEST_SECONDS", 1)
    with temporary_postgres(folder=disk) as server:
        node = open_node(server.url("postgres"))
        node.deploy([PAYMENT])
        server.crash()
        with filled(disk) if disk.is_mount() else size_limit():
            server.start()
            acknowledged = start_until_refused(node)
        # PostgreSQL stops if it cannot write its log, and its operator starts it again.
        server.crash()
        server.start()
        check_that_all_are_paid_once(node, acknowledged)
