"""What is done to the cluster while it works."""

import random
import threading
import time
from collections import Counter
from datetime import UTC, datetime


class Faults:
    def __init__(self, form, nodes, primary, standby, proxies):
        self._form, self._nodes, self._random = form, nodes, random.Random(form.seed)
        self._primary, self._standby, self._proxies = primary, standby, proxies
        self._thaw = None
        self.done = Counter()
        self.deaths = []
        """The process id of each node that was killed, and when: monotonic, then by the clock."""
        self.primary_killed_at = self.promoted_at = None

    def schedule(self):
        """Each kind in every round, in a seeded order, and one failover in the middle."""
        kinds, order = [self.kill, self.freeze, self.cut], []
        for _ in range(self._form.rounds):
            order += self._random.sample(kinds, len(kinds))
        if order:
            order.insert(len(order) // 2 + 1, self.fail_over)
        return order

    def prepare(self, fault):
        """One node is frozen at a time, and one that was killed is back before the next fault."""
        if fault == self.freeze:
            self.wait_for_thaw()
        for node in self._nodes:
            if not node.is_frozen:
                node.wait_until_ready()

    def kill(self):
        node = self._victim()
        self.deaths.append((node.process.pid, time.monotonic(), datetime.now(UTC)))
        node.kill()
        self.done["nodes killed"] += 1
        node.start()  # As its service manager would.

    def freeze(self):
        """For longer than a lease, and than the database waits for a silent transaction."""
        node = self._victim()
        node.freeze()
        self.done["nodes frozen"] += 1
        self._thaw = threading.Timer(self._form.lease_seconds + 4, node.thaw)
        self._thaw.daemon = True
        self._thaw.start()

    def cut(self):
        proxy = self._proxies[self.promoted_at is not None]
        proxy.cut()
        proxy.losses.extend(["request", "answer"] * 3)
        self.done["times all database connections were cut"] += 1

    def fail_over(self):
        self.primary_killed_at = time.monotonic()
        self._primary.crash()
        self._standby.promote()
        self.promoted_at = time.monotonic()
        self.done["failovers"] += 1

    def wait_for_thaw(self):
        if self._thaw is not None:
            self._thaw.join()

    def _victim(self):
        return self._random.choice([node for node in self._nodes if not node.is_frozen])
