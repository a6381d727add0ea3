"""Running jobs in threads, and winding them up without losing what has been paid for."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

# In a worker: set once the jobs are being wound up.
_stopping: ContextVar[threading.Event] = ContextVar("stopping")


class _AbandonedError(Exception):
    """This job gave up because another one failed, or the user interrupted."""


def pause(seconds: float) -> None:
    """Sleep. Within a job of `run_each`, give the job up as soon as the others are stopping."""
    if _stopping.get(threading.Event()).wait(seconds):
        raise _AbandonedError


def run_each(
    function: Callable[[Job], Result], jobs: Iterable[Job], threads: int
) -> Iterator[tuple[Job, Result]]:
    """Yield each job with its result, on the calling thread, as it finishes.

    After an error or Ctrl-C no new job starts. The results of those under way are yielded, and
    then the error is raised. A second Ctrl-C does not wait for them.
    """
    stopping = threading.Event()
    errors: list[BaseException] = []

    def stop(error: BaseException) -> None:
        errors.append(error)
        stopping.set()

    def run(job: Job) -> Result:
        _stopping.set(stopping)
        try:
            pause(0)
            return function(job)
        except BaseException as error:
            stop(error)
            raise

    pool = ThreadPoolExecutor(threads)
    waiting = iter(jobs)
    running: dict[Future[Result], Job] = {}
    try:
        with _first_interrupt_calls(stop):
            while True:
                # Twice the threads, so that they have work while the caller stores a result.
                room = 0 if stopping.is_set() else 2 * threads - len(running)
                running |= {pool.submit(run, job): job for job in islice(waiting, room)}
                if not running:
                    break
                yield from _next_finished(running)
    finally:
        stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)
    if errors:
        raise errors[0]


def _next_finished(running: dict[Future[Result], Job]) -> Iterator[tuple[Job, Result]]:
    for future in wait(running, return_when=FIRST_COMPLETED).done:
        job = running.pop(future)
        if future.exception() is None:
            yield job, future.result()


@contextmanager
def _first_interrupt_calls(stop: Callable[[BaseException], None]) -> Iterator[None]:
    """A generator cannot catch a Ctrl-C that lands while its caller is storing a result."""

    def restore() -> None:
        if signal.getsignal(signal.SIGINT) is handle:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def handle(*arguments: object) -> None:
        restore()
        stop(KeyboardInterrupt())

    on_main_thread = threading.current_thread() is threading.main_thread()
    if on_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        restore()
