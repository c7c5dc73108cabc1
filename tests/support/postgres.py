"""A throw-away PostgreSQL server, started from the system's programs."""

import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.ports import free_port
from tests.support.programs import NO_POSTGRES, find_postgres, is_root


class Postgres:
    """A running server. Use `temporary_postgres` to get one."""

    def __init__(self, port, password):
        self._server_url = f"postgresql://amends:{password}@127.0.0.1:{port}"

    @contextmanager
    def database(self):
        """Yield the URL of a new, empty database, and drop it afterwards."""
        name = f"amends_{secrets.token_hex(6)}"
        self._execute(f"CREATE DATABASE {name}")
        try:
            yield f"{self._server_url}/{name}"
        finally:
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(f"{self._server_url}/postgres", autocommit=True) as connection:
            connection.execute(statement)


@contextmanager
def temporary_postgres(*, fsync=False):
    """Run a server on a free loopback port. Benchmarks need `fsync=True` to mean anything."""
    programs = find_postgres()
    if programs is None:
        raise RuntimeError(NO_POSTGRES)

    with tempfile.TemporaryDirectory(prefix="amends-postgres-") as directory:
        home = Path(directory)
        port, password = free_port(), secrets.token_hex(16)
        (home / "password").write_text(password)
        if is_root():
            for path in (home, home / "password"):
                shutil.chown(path, "postgres")

        _run(
            home,
            programs / "initdb",
            "--username=amends",
            "--pwfile=password",
            "--auth=password",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        )
        with (home / "data" / "postgresql.conf").open("a") as settings:
            settings.write(
                "listen_addresses = '127.0.0.1'\n"
                f"port = {port}\n"
                "unix_socket_directories = ''\n"
                f"fsync = {'on' if fsync else 'off'}\n"
            )
        _run(home, programs / "pg_ctl", "start", "--wait", "--log=server.log")
        try:
            yield Postgres(port, password)
        finally:
            _run(home, programs / "pg_ctl", "stop", "--wait", "--mode=immediate")


def _run(home, program, *arguments):
    # PostgreSQL refuses to run as root.
    as_owner = ["runuser", "-u", "postgres", "--"] if is_root() else []
    command = [*as_owner, program, f"--pgdata={home / 'data'}", *arguments]
    result = subprocess.run(command, cwd=home, capture_output=True, text=True, check=False)
    if result.returncode:
        log = home / "server.log"
        details = result.stderr + (log.read_text() if log.exists() else "")
        raise RuntimeError(f"{program.name} failed:\n{details}")
