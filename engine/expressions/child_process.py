"""A process that runs users' code, so that a runaway can be killed. It speaks in lines of JSON."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from amends.client.values import decode, encode
from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.sandbox import MAX_MEGABYTES, MAX_SECONDS

_PATIENCE_SECONDS = 30.0


class Child:
    """Started when it is first needed, and again after it has died."""

    def __init__(self, program: Path, runs: str) -> None:
        """`runs` names what it is given, for messages: a script, a template."""
        self._program, self._runs = program, runs
        self.too_slow = f"the {runs} ran for more than {MAX_SECONDS:g} seconds"
        self._lock = threading.Lock()
        self._running: dict[int, subprocess.Popen[bytes]] = {}
        """By process id: a fork must not talk to its parent's child."""

    def ask(self, request: dict[str, Any]) -> Any:
        with self._lock:
            try:
                return decode(self._exchange(encode(request) + b"\n"))
            except (OSError, ValueError, RecursionError):
                if child := self._running.pop(os.getpid(), None):
                    child.kill()
                    with suppress(OSError):
                        child.communicate()
                    if sys.platform != "win32" and child.returncode == -signal.SIGPROF:
                        raise ExpressionError(self.too_slow) from None
                raise ExpressionError(f"the sandbox could not run the {self._runs}") from None

    def _exchange(self, line: bytes) -> bytes:
        if (child := self._running.get(os.getpid())) is None:
            child = self._running[os.getpid()] = subprocess.Popen(
                [sys.executable, "-P", self._program, str(MAX_SECONDS), str(MAX_MEGABYTES)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={name: text for name, text in os.environ.items() if name.startswith("PYTHON")},
                start_new_session=True,  # It ends with its input, and not on the terminal's Ctrl-C.
            )
        requests, answers = cast("IO[bytes]", child.stdin), cast("IO[bytes]", child.stdout)
        watchdog = threading.Timer(_PATIENCE_SECONDS, child.kill)
        watchdog.start()
        try:
            requests.write(line)
            requests.flush()
            return answers.readline()
        finally:
            watchdog.cancel()
