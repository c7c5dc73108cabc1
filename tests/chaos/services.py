"""The samples' services, outside the nodes. They note every request, and drop some answers."""

import json
import random
import socketserver
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from typing import NamedTuple

from amends.client import BusinessError, Job, handlers_in
from amends.client.values import encode
from amends.samples.claim import services as claim
from amends.samples.trip import services as trip

BACK_ENDS = handlers_in(claim, trip)
_DROPPED, _DROPPED_BY_THE_BANK = 0.01, 0.05


class Request(NamedTuple):
    topic: str
    key: str
    undoes_key: str | None
    is_refused: bool


class Services(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, seed):
        super().__init__(("127.0.0.1", 0), _Line)
        self.port, self.seed, self.dropped = self.server_address[1], seed, 0
        self.requests = defaultdict(list)
        """By business key, in the order of their arrival."""
        self._lock = threading.Lock()

    def serve(self, job):
        """Gives the answer, or None if it is to be lost."""
        with self._lock:
            try:
                if job.element == "cancel_second_flight" and job.variables["stopover"] == "Nowhere":
                    raise BusinessError("NO_REFUND", "This flight cannot be cancelled.")
                answer = {"variables": BACK_ENDS[job.topic](job)}
            except BusinessError as error:
                answer = {"refusal": [error.code, error.message, error.variables]}
            earlier = self.requests[job.business_key]
            request = Request(job.topic, job.idempotency_key, job.undoes_key, "refusal" in answer)
            is_first = request not in earlier
            earlier.append(request)
            luck = random.Random(f"{self.seed} {job.business_key} {job.element}").random()
            if is_first and luck < (_DROPPED_BY_THE_BANK if job.topic == "pay-claim" else _DROPPED):
                self.dropped += 1
                return None
            return answer


class _Line(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            for line in self.rfile:
                if not line.endswith(b"\n"):
                    return
                if (answer := self.server.serve(Job(**json.loads(line)))) is None:
                    return
                self.wfile.write(encode(answer) + b"\n")


@contextmanager
def running_services(seed):
    with Services(seed) as services:
        threading.Thread(target=services.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield services
        finally:
            services.shutdown()
