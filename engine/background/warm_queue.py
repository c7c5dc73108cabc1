"""A queue that gives its work to the thread that was busy last, whose caches are still warm."""

from collections import deque
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T")


class WarmQueue(Generic[T]):
    """As `SimpleQueue`, which makes all its threads take turns."""

    def __init__(self) -> None:
        self._items: deque[T] = deque()
        self._sleepers: list[Lock] = []
        self._lock = Lock()
        self._is_waking = False

    def empty(self) -> bool:
        return not self._items

    def put(self, item: T) -> None:
        with self._lock:
            self._items.append(item)
            self._wake_one()

    def get(self) -> T:
        with self._lock:
            while not self._items:
                self._sleep()
            item = self._items.popleft()
            if self._items:
                self._wake_one()
            return item

    def _wake_one(self) -> None:
        """Each wakes the next if work is left, so quick jobs are all done by a few threads."""
        if self._sleepers and not self._is_waking:
            self._is_waking = True
            self._sleepers.pop().release()

    def _sleep(self) -> None:
        self._sleepers.append(alarm := Lock())
        alarm.acquire()
        self._lock.release()
        alarm.acquire()
        self._lock.acquire()
        self._is_waking = False
