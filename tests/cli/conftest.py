import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pytest
from click.testing import CliRunner

from amends.cli.main import main
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name in ("AMENDS_DATABASE_URL", "AMENDS_SETTINGS", "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def amends():
    """Runs a command in this process, and gives what it printed, parsed if that is JSON."""

    def run(*arguments, exit_code=0, stdin=None):
        result = CliRunner().invoke(main, [*map(str, arguments)], stdin, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        if "--json" in arguments or "export" in arguments:
            return json.loads(result.stdout, parse_float=Decimal)
        return result.output

    return run


@pytest.fixture
def deploy(amends):
    def deploy(file):
        Path(file.name).write_bytes(file.content)
        return amends("deploy", file.name)

    return deploy


@dataclass
class Running:
    process: subprocess.Popen
    log: Path

    def wait_for(self, pattern):
        def found():
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.log.read_text())
            assert match or not has_ended, self.log.read_text()
            return match

        return wait_until(found, timeout=120)[0]

    @property
    def url(self):
        return self.wait_for(r"http://127\.0\.0\.1:\d+")


@pytest.fixture
def launch(tmp_path):
    """Starts a command as a process of its own."""
    started = []

    def launch(*arguments, program=(sys.executable, "-P", "-m", "amends.cli")):
        log = tmp_path / f"{len(started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*program, *map(str, arguments)],
                stdout=output,
                stderr=output,
                env=os.environ | {"TMPDIR": str(tmp_path)},
            )
        started.append(process)
        return Running(process, log)

    yield launch
    for process in started:
        process.kill()
        process.wait()
