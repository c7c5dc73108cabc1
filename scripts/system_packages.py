"""Install the named system packages if they are missing, where that needs no password.

The tests start servers of their own, on loopback, so the packages' servers are not started.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import (
    NO_CHROMIUM,
    NO_PGBOUNCER,
    NO_POSTGRES,
    NO_RABBITMQ,
    NO_SQLITE,
    find_chromium,
    find_pgbouncer,
    find_postgres,
    find_rabbitmq,
    find_sqlite,
    is_root,
)

PACKAGES = {
    "postgresql": (find_postgres, NO_POSTGRES),
    "pgbouncer": (find_pgbouncer, NO_PGBOUNCER),
    "chromium": (find_chromium, NO_CHROMIUM),
    "rabbitmq-server": (find_rabbitmq, NO_RABBITMQ),
    "sqlite3": (find_sqlite, NO_SQLITE),
}
_APT_GET = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--yes", "-qq"]
_POLICY = Path("/usr/sbin/policy-rc.d")
"""Debian asks this program before it starts a package's server. 101 forbids it."""


def main(wanted: list[str]) -> None:
    missing = _missing(wanted)
    if missing and shutil.which("apt-get") and (as_root := _as_root()) is not None:
        _install(missing, as_root)
    for package in _missing(wanted):
        _, advice = PACKAGES[package]
        print(f"{advice} Until then, the tests that need it are skipped.")


def _missing(packages: list[str]) -> list[str]:
    return [package for package in packages if PACKAGES[package][0]() is None]


def _install(packages: list[str], as_root: list[str]) -> None:
    def run(*command: str) -> None:
        subprocess.run([*as_root, *command], check=False)

    print(f"Installing system packages: {', '.join(packages)}", flush=True)
    had_erlang = shutil.which("epmd")
    run(*_APT_GET, "update")
    with _starting_no_servers(as_root):
        run(*_APT_GET, "install", "--no-install-recommends", *packages)
    # From the next boot on, these two would listen on every network interface.
    if "rabbitmq-server" in packages and find_rabbitmq():
        run("/usr/sbin/update-rc.d", "rabbitmq-server", "disable")
        if not had_erlang and shutil.which("systemctl"):
            run("systemctl", "disable", "epmd.socket", "epmd.service")


@contextmanager
def _starting_no_servers(as_root: list[str]) -> Iterator[None]:
    if _POLICY.exists():  # The machine's own policy stands. That of a container forbids them too.
        yield
        return
    write = f"printf '#!/bin/sh\\nexit 101\\n' > {_POLICY} && chmod 755 {_POLICY}"
    subprocess.run([*as_root, "sh", "-c", write], check=True)
    try:
        yield
    finally:
        subprocess.run([*as_root, "rm", _POLICY], check=True)


def _as_root() -> list[str] | None:
    """What to put before a command. None if it would need a password."""
    if is_root():
        return []
    sudo = ["sudo", "--non-interactive"]
    if not shutil.which("sudo"):
        return None
    trial = subprocess.run([*sudo, "true"], capture_output=True, check=False)
    return sudo if trial.returncode == 0 else None


if __name__ == "__main__":
    main(sys.argv[1:])
