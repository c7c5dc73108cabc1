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
from tests.support.waiting import wait_until


class Postgres:
    """A server on a free loopback port. Use `temporary_postgres` to get one."""

    def __init__(self, home, password):
        self.home, self.password, self.port = home, password, free_port()

    def url(self, name, *ports):
        """Of a database, on this server or at these ports."""
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports or [self.port])
        return f"postgresql://amends:{self.password}@{hosts}/{name}"

    @contextmanager
    def database(self, options=""):
        """Yield the URL of a new, empty database, and drop it afterwards."""
        name = f"amends_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        try:
            yield self.url(name)
        finally:
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")

    @contextmanager
    def shared_database(self):
        """One for the library, where the role does not search the schema of its own name."""
        with self.database() as url:
            self.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET search_path = public")
            yield url

    def execute(self, statement):
        """Gives the first value of the result, if there is one."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return next(cursor, [None])[0] if cursor.description else None

    def configure(self, **settings):
        """Of a running server. It returns once new sessions have them."""
        for name, value in settings.items():
            self.execute(f"ALTER SYSTEM SET {name} = '{value}'")
        self.execute("SELECT pg_reload_conf()")
        wait_until(lambda: all(self.execute(f"SHOW {n}") == v for n, v in settings.items()))

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--timeout=300", "--log=server.log")

    def crash(self):
        """Every process quits at once, with no checkpoint. The next start is a recovery."""
        if (self.home / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def promote(self):
        self._run("pg_ctl", "promote", "--wait", "--timeout=300")

    @contextmanager
    def standby(self):
        """Yield a standby for which every commit waits."""
        with _home() as home:
            standby = Postgres(home, self.password)
            source = f"--dbname={self.url('postgres')}"
            standby._run("pg_basebackup", source, "-R", "--checkpoint=fast", "--no-sync")
            with standby._running():
                self.configure(synchronous_standby_names="*")
                state = "SELECT sync_state FROM pg_stat_replication"
                wait_until(lambda: self.execute(state) == "sync", timeout=120)
                yield standby

    @contextmanager
    def recovered(self):
        """Yield a server that a point-in-time recovery has brought to this moment."""
        with _home() as home:
            copy = Postgres(home, self.password)
            source = f"--dbname={self.url('postgres')}"
            copy._run("pg_basebackup", source, "--checkpoint=fast", "--no-sync")
            (home / "data" / "recovery.signal").touch()
            (home / "data" / "postgresql.auto.conf").write_text("")
            target = "recovery_target = immediate\nrecovery_target_action = promote\n"
            with copy._running(f"restore_command = 'false'\n{target}"):
                wait_until(lambda: not copy.execute("SELECT pg_is_in_recovery()"))
                yield copy

    def dump(self, name):
        command = [find_postgres() / "pg_dump", "--format=custom", self.url(name)]
        return subprocess.run(command, check=True, capture_output=True).stdout

    def restore(self, dump, name):
        command = [find_postgres() / "pg_restore", "--single-transaction", "-d", self.url(name)]
        subprocess.run(command, input=dump, check=True, capture_output=True)

    @contextmanager
    def _running(self, settings=""):
        with (self.home / "data" / "postgresql.conf").open("a") as file:
            file.write(f"port = {self.port}\n{settings}")
        self.start()
        try:
            yield
        finally:
            self.crash()

    def _run(self, program, *arguments):
        home = self.home
        # PostgreSQL refuses to run as root.
        owner = {"user": "postgres", "group": "postgres", "extra_groups": []} if is_root() else {}
        command = [find_postgres() / program, f"--pgdata={home / 'data'}", *arguments]
        result = subprocess.run(
            command, cwd=home, capture_output=True, text=True, check=False, **owner
        )
        if result.returncode:
            log = home / "server.log"
            details = result.stderr + (log.read_text() if log.exists() else "")
            raise RuntimeError(f"{program} failed:\n{details}")


@contextmanager
def temporary_postgres(*, fsync=False, folder=None):
    """Benchmarks need `fsync=True` to mean anything. Its files go under `folder`, if given."""
    if find_postgres() is None:
        raise RuntimeError(NO_POSTGRES)

    with _home(folder) as home:
        server = Postgres(home, secrets.token_hex(16))
        (home / "password").write_text(server.password)
        if is_root():
            shutil.chown(home / "password", "postgres")
        server._run(
            "initdb",
            "--username=amends",
            "--pwfile=password",
            "--auth=password",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        )
        with server._running(
            "listen_addresses = '127.0.0.1'\n"
            "unix_socket_directories = ''\n"
            f"fsync = {'on' if fsync else 'off'}\n"
            f"amends.throwaway = {'off' if fsync else 'on'}\n"
        ):
            yield server


@contextmanager
def _home(folder=None):
    with tempfile.TemporaryDirectory(prefix="amends-postgres-", dir=folder) as directory:
        if is_root():
            shutil.chown(directory, "postgres")
        yield Path(directory)
