"""One sender of messages and signals, and cases that note in which order these reach them."""

import random
import threading
from datetime import UTC, datetime, timedelta

from tests.support import diagrams as d

_LISTENERS = 4
_DEADLINES = 6
_SKEW = timedelta(seconds=0.25)
"""How far a node's reading of the database's clock may lag."""


def _noting(name, text):
    return d.inline(name, f"${{seen.concat(' ').concat({text})}}", "seen")


def _models(deadlines):
    """`eager` is always listening. `slow` rests after each message, so that the next is kept."""
    stop = [d.boundary("stop", "all", d.message("stop")), d.end()]
    either = d.sub(
        "all",
        [d.start(), d.first_of("wait"), d.catch("message", d.message("value")), _noting("a", "n")],
        ["wait", d.catch("signal", d.signal("value")), "a", "wait"],
    )
    late = [
        [
            d.boundary(f"late{n}", "all", d.timer(date=moment.isoformat()), interrupting=False),
            _noting(f"note{n}", f"'late{n}'"),
        ]
        for n, moment in enumerate(deadlines)
    ]
    slow = d.model(
        [d.start(), d.catch("wait", d.message("value")), d.xor("last")],
        ["last", d.when("${n == 'stop'}"), d.end()],
        ["last", d.otherwise, _noting("a", "n"), d.catch("rest", d.timer("PT0.1S")), "wait"],
        key="slow",
    )
    return d.model(d.line(either), stop, *late, key="eager"), slow


class Sender:
    """It sends each number only after the one before was acknowledged."""

    def __init__(self, client, folder, seed, seconds):
        self._client, self._chance = client, random.Random(seed)
        began, step = datetime.now(UTC), timedelta(seconds=seconds / _DEADLINES)
        self._deadlines = [began + (n + 1) * step for n in range(_DEADLINES)]
        for file in _models(self._deadlines):
            (folder / file.name).write_bytes(file.content)
            client.deploy(folder / file.name)
        self._cases = {
            f"{process}-{n}": client.start_case(process, f"{process}-{n}", {"seen": ""}).id
            for process in ("eager", "slow")
            for n in range(_LISTENERS)
        }
        self._sent = {key: [] for key in self._cases}
        """Each number, with when it was sent and when it was acknowledged."""
        self.count, self._errors, self._stopped = 0, [], threading.Event()
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._thread.start()

    def _send(self):
        while not self._stopped.wait(0.03):
            key, number = self._chance.choice([*self._cases, None, None]), str(self.count)
            began = datetime.now(UTC)
            try:
                if key is None:
                    self._client.send_signal("value", {"n": number})
                else:
                    self._client.send_message("value", key, {"n": number})
            except Exception as error:
                self._errors.append(f"A request failed: number {number}: {error!r}")
                return
            self.count += 1
            for each in [key] if key else (key for key in self._cases if "eager" in key):
                self._sent[each].append((number, began, datetime.now(UTC)))

    def stop(self):
        self._stopped.set()
        self._thread.join()
        self._ended_at = datetime.now(UTC)
        for key in self._cases:
            self._client.send_message("stop" if "eager" in key else "value", key, {"n": "stop"})

    def check(self):
        yield from self._errors
        for key, case in self._cases.items():
            seen, sent = self._client.variables(case)["seen"].split(), self._sent[key]
            if [each for each in seen if each.isdecimal()] != [number for number, *_ in sent]:
                yield f"{key}: it was sent {[number for number, *_ in sent]}, and saw {seen}."
            elif "eager" in key:
                yield from (f"{key}: {problem}" for problem in self._deadlines_in(seen, sent))

    def _deadlines_in(self, seen, sent):
        for name, due in ((f"late{n}", due) for n, due in enumerate(self._deadlines)):
            if name not in seen:
                if due + _SKEW < self._ended_at:
                    yield f"it never saw the deadline {name}."
                continue
            before = set(seen[: seen.index(name)])
            for number, began, acknowledged in sent:
                if acknowledged + _SKEW < due and number not in before:
                    yield f"{number} came in time, and was seen after the deadline {name}."
                elif began - _SKEW > due and number in before:
                    yield f"{number} came too late, and was seen before the deadline {name}."
