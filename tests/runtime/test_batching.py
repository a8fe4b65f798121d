import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pss_fast.runtime.batching import Batcher


def while_busy(orders, run, size):
    """The first order holds the device until all the others wait."""
    sizes = []

    def device(*parts):
        sizes.append(len(pictures := np.concatenate(parts)))
        while len(sizes) == 1 and len(pictures) + waiting() < sum(map(len, orders)):
            time.sleep(0.001)
        return run(pictures)

    def waiting():
        with batcher._changed:
            return sum(len(order.pictures) for order in batcher._waiting)

    batcher = Batcher(device, 1, size)
    with ThreadPoolExecutor(len(orders)) as callers:
        return [callers.submit(batcher.run, order) for order in orders], sizes


def test_orders_that_wait_go_together_and_each_gets_its_own_rows():
    orders = [np.array([n, n + 100]) for n in range(7)]
    answers, sizes = while_busy(orders, lambda pictures: {"twice": 2 * pictures}, size=9)
    assert [a.result()["twice"].tolist() for a in answers] == [(2 * o).tolist() for o in orders]
    assert sizes == [2, 8, 4]


def test_an_order_over_the_size_runs_alone():
    batcher = Batcher(lambda pictures: {"same": pictures}, 1, 4)
    assert len(batcher.run(np.arange(9))["same"]) == 9
    assert (batcher.batches, batcher.pictures) == (1, 9)


def test_a_failure_reaches_all_in_its_batch():
    answers, sizes = while_busy([np.zeros(1)] * 4, lambda _: 1 / 0, size=8)
    assert [type(answer.exception()) for answer in answers] == [ZeroDivisionError] * 4
    assert sizes == [1, 3]


def test_an_interrupt_leaves_the_others_their_answers():
    interrupted = threading.Event()

    def run(pictures):
        if len(pictures) > 1 and not interrupted.is_set():
            interrupted.set()
            raise KeyboardInterrupt
        return {"same": pictures}

    answers, _ = while_busy([np.array([n]) for n in range(4)], run, size=8)
    fine = [n for n, a in enumerate(answers) if not a.exception() and a.result()["same"] == n]
    assert len(fine) == 3


@pytest.mark.parametrize("slots", [1, 3])
def test_no_more_batches_run_than_there_are_slots(slots):
    free = threading.Semaphore(slots)

    def run(*parts):
        assert free.acquire(blocking=False)
        time.sleep(0.001)
        free.release()
        return {"same": np.concatenate(parts)}

    batcher = Batcher(run, slots, 3)
    with ThreadPoolExecutor(8) as callers:
        answers = callers.map(batcher.run, np.arange(200)[:, None])
    assert [int(answer["same"][0]) for answer in answers] == list(range(200))
