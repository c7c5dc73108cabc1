"""Follows docs/guides/workers.md, with its files and commands as they stand there."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.server import AMENDS

TUTORIAL = Path(__file__).parents[2] / "docs/guides/workers.md"
GUESTS = "import runpy, signal; signal.alarm(90); runpy.run_path('guests.py')"


def test_the_tutorial(server, tmp_path):
    text = TUTORIAL.read_text().replace("http://127.0.0.1:8000", server.url)
    for name, content in re.findall(r"as `([\w.]+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(content)
    *setup, work = re.search(r"```sh\n(.*?)```", text, re.DOTALL)[1].splitlines()
    script = [
        "set -e",
        f'amends() {{ {shlex.join(AMENDS)} "$@"; }}',
        *(f"{line} >&2" for line in setup),
        f"{shlex.join(AMENDS)} {work.removeprefix('amends ')} >&2 &",
        "trap 'kill -KILL $!' EXIT",
        f"{shlex.quote(sys.executable)} -c {shlex.quote(GUESTS)}",
    ]
    printed = subprocess.check_output(
        ["bash", "-c", "\n".join(script)],
        cwd=tmp_path,
        env=os.environ | {"AMENDS_DATABASE_URL": server.database_url},
        text=True,
    )
    assert printed == re.search(r"```text\n(.*?)```", text, re.DOTALL)[1]
