"""`amends serve` processes, and the unreliable network between them and their clients."""

import itertools
import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import httpx
import msgspec

from tests.support.ports import free_port
from tests.support.server import AMENDS
from tests.support.waiting import wait_until

_DROPPED = _REPEATED = 0.02


class Node:
    def __init__(self, log, environment):
        self.log, self.environment, self.port = log, os.environ | environment, free_port()
        self.is_frozen = False

    def start(self):
        options = ["--port", str(self.port), "--handlers", "tests.chaos.node_handlers"]
        with self.log.open("a") as output:
            self.process = subprocess.Popen(
                [*AMENDS, "serve", *options, "--threads", "16"],
                stdout=output,
                stderr=output,
                env=self.environment,
                cwd=Path(__file__).parents[2],
            )

    def is_ready(self):
        assert self.process.poll() is None, f"A node has exited:\n{self.log.read_text()[-3000:]}"
        try:
            return httpx.get(f"http://127.0.0.1:{self.port}/readyz", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def wait_until_ready(self):
        wait_until(self.is_ready, timeout=180)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.is_frozen = True
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)
        self.is_frozen = False


class Network(httpx.HTTPTransport):
    """Each thread keeps to a node until that fails it. Some writes arrive twice, and the replies
    to some are lost."""

    def __init__(self, nodes, seed):
        super().__init__(limits=httpx.Limits(max_keepalive_connections=64))
        self._nodes, self._random = nodes, random.Random(seed)
        self._thread, self._turns = threading.local(), itertools.count()
        self.mishaps = Counter()
        self.writes = []
        """When each acknowledged start, message or task was sent, and when it was answered."""
        self.completed_jobs = set()
        """Those whose completion by the remote worker was acknowledged."""

    def handle_request(self, request):
        if not hasattr(self._thread, "turn"):
            self._thread.turn = next(self._turns)
        luck = self._random.random() if request.method == "POST" else 1
        began, turn = time.monotonic(), self._thread.turn
        self._thread.turn += 1
        response = self._send(request, turn)
        if luck < _DROPPED:
            self.mishaps["dropped"] += 1
            raise httpx.ReadError("The reply was dropped.")
        if luck < _DROPPED + _REPEATED and "/jobs/claim" not in request.url.path:
            self.mishaps["repeated"] += 1
            response = self._send(request, turn + 1)
        if response.is_success:
            self._thread.turn = turn
            self._note(request, response, began)
        return response

    def _send(self, request, turn):
        request.read()
        request.url = request.url.copy_with(port=self._nodes[turn % len(self._nodes)].port)
        response = super().handle_request(request)
        response.read()
        return response

    def _note(self, request, response, began):
        if request.url.path.endswith("/jobs/answers"):
            answers = msgspec.json.decode(request.content)["answers"]
            for answer, result in zip(answers, response.json()["results"], strict=True):
                if answer["type"] == "complete" and not result.get("problem"):
                    self.completed_jobs.add(answer["job_id"])
        elif request.method == "POST" and "/jobs/" not in request.url.path:
            self.writes.append((began, time.monotonic()))
