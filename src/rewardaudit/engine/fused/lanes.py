"""Two passes side by side, each on half the threads.

torch splits every operation among its threads, and waits for the slowest at the end of each. Two
passes that run apart do none of that waiting for each other.
"""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from rewardaudit.engine.schedules import Schedule

T = TypeVar("T")

# Reading all the weights takes a pass about as long as so many tokens do.
_TOKENS_FOR_A_PASS = 48
# What the lanes gain, and so the most that idling and repeated prefixes may cost.
_GAIN = 1.2

_lane = threading.local()


class Pass(NamedTuple):
    span: slice
    tokens: int


def plan_lanes(schedule: Schedule, budget: int) -> list[Pass]:
    """Passes that keep two lanes busy to the end, or none if one lane would be as fast."""
    if torch.get_num_threads() % 2 or not schedule.keys:
        return []
    added = np.append(0, np.cumsum(schedule.costs))
    repeated = np.append(schedule.lengths - schedule.costs + _TOKENS_FOR_A_PASS, 0)
    passes, start, loads = [], 0, (0, 0)
    while start < len(schedule.keys):
        idler, busier = sorted(loads)
        stops = start + 1 + np.arange(schedule.next_batch(start, budget).size)
        taken = repeated[start] + added[stops] - added[start]
        left = repeated[stops] + added[-1] - added[stops]
        best = np.argmin(np.maximum(idler + taken, busier + left))
        passes.append(Pass(slice(start, int(stops[best])), int(taken[best]) - _TOKENS_FOR_A_PASS))
        start, loads = int(stops[best]), (idler + int(taken[best]), busier)
    alone = sum(each.tokens + _TOKENS_FOR_A_PASS for each in schedule.batches(budget))
    return passes if 2 * max(loads) < _GAIN * alone else []


def in_lanes(
    work: Callable[[slice], T], passes: Sequence[Pass]
) -> Generator[tuple[Pass, T], None, None]:
    """Each pass with its result, as it ends. Closing the iterator stops those that are running."""
    if not passes:
        return
    threads, stop = torch.get_num_threads(), threading.Event()
    pool = ThreadPoolExecutor(2, initializer=_open_lane, initargs=(threads // 2, stop))
    try:
        running = {pool.submit(work, each.span): each for each in passes}
        for future in as_completed(running):
            yield running[future], future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # Or else new threads would start with a lane's share.


def each_layer(layers: Sequence[T]) -> Iterator[tuple[T, bool]]:
    """With whether it is the last. Ctrl-C reaches only the main thread, so a lane must ask."""
    for number, layer in enumerate(layers, start=1):
        if hasattr(_lane, "stop") and _lane.stop.is_set():
            raise CancelledError
        yield layer, number == len(layers)


def _open_lane(threads: int, stop: threading.Event) -> None:
    _lane.stop = stop
    torch.get_num_threads()  # A thread's first call sets its count, and would undo the next line.
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
