"""PgBouncer in transaction mode, before a throw-away PostgreSQL."""

import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.ports import free_port
from tests.support.programs import is_root
from tests.support.waiting import wait_until

SETTINGS = """
[databases]
* = host=127.0.0.1 port={server} user=amends password={password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = plain
auth_file = {users}
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
"""


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def pgbouncer(program, postgres):
    """Yields its port."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        settings, users = Path(folder, "pgbouncer.ini"), Path(folder, "users")
        users.write_text(f'"amends" "{postgres.password}"\n')
        settings.write_text(
            SETTINGS.format(
                server=postgres.port, password=postgres.password, port=port, users=users
            )
        )
        as_user = ["--user=postgres"] if is_root() else []  # It refuses to run as root.
        with subprocess.Popen([program, *as_user, settings]) as process:
            try:
                wait_until(lambda: is_listening(port))
                yield port
            finally:
                process.kill()
