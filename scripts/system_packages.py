"""Install the named system packages if they are missing, where that needs no password."""

import shutil
import subprocess
import sys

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


def main(wanted: list[str]) -> None:
    if (missing := _missing(wanted)) and (apt_get := _apt_get()):
        print(f"Installing system packages: {', '.join(missing)}", flush=True)
        subprocess.run([*apt_get, "update"], check=False)
        subprocess.run([*apt_get, "install", "--no-install-recommends", *missing], check=False)
    for package in _missing(wanted):
        _, advice = PACKAGES[package]
        print(f"{advice} Until then, the tests that need it are skipped.")


def _missing(packages: list[str]) -> list[str]:
    return [package for package in packages if PACKAGES[package][0]() is None]


def _apt_get() -> list[str] | None:
    if not shutil.which("apt-get"):
        return None
    command = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--yes", "-qq"]
    if is_root():
        return command
    sudo = ["sudo", "--non-interactive"]
    if not shutil.which("sudo"):
        return None
    trial = subprocess.run([*sudo, "true"], capture_output=True, check=False)
    return [*sudo, *command] if trial.returncode == 0 else None


if __name__ == "__main__":
    main(sys.argv[1:])
