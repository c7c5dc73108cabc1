"""Every command of docs/tutorial/README.md works, and prints what the page shows below it."""

import re
import shlex
import sys
from functools import partial
from pathlib import Path

from click.testing import CliRunner

from amends.cli.main import main
from tests.support.ports import free_port
from tests.support.waiting import wait_until

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial/README.md"


def prints(arguments, lines):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    return result.exit_code == 0 and all(line in result.output for line in lines)


def test_the_tutorial(amends, launch, monkeypatch):
    session = "".join(re.findall(r"```console\n(.*?)```", TUTORIAL.read_text(), re.DOTALL))
    is_serving = False
    for command, *lines in map(str.splitlines, session.split("$ ")[1:]):
        match shlex.split(command):
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case ["pytest", *arguments]:
                launch(*arguments, program=(sys.executable, "-m", "pytest")).wait_for(lines[0])
            case ["amends", "serve", *arguments]:
                is_serving = launch("serve", *arguments, "--port", free_port()).url
            case ["amends", *arguments] if is_serving:
                wait_until(partial(prints, arguments, lines))  # The handlers run meanwhile.
            case [program, *arguments]:
                assert program == "amends"
                assert prints(arguments, lines), command
    assert "payment" in amends("case", "show", "E-1", "--json")["variables"]
    assert amends("case", "show", "E-2", "--json")["state"] == "compensated"
