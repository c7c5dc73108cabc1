from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from amends.engine.background.warm_queue import WarmQueue


def test_each_item_is_given_out_once():
    queue = WarmQueue()
    with ThreadPoolExecutor(8) as pool:
        taken = [pool.submit(lambda: list(iter(queue.get, None))) for _ in range(8)]
        for item in [*range(20_000), *[None] * 8]:
            queue.put(item)
    assert sorted(item for each in taken for item in each.result()) == list(range(20_000))


def test_no_item_waits_while_a_thread_is_free():
    queue, together = WarmQueue(), Barrier(8, timeout=30)

    def work():
        return [together.wait() for _ in iter(queue.get, None)]

    with ThreadPoolExecutor(8) as pool:
        rounds = [pool.submit(work) for _ in range(8)]
        for item in [*range(8 * 200), *[None] * 8]:
            queue.put(item)
    assert [len(each.result()) for each in rounds] == [200] * 8
