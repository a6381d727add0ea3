"""Handing batches to workers, any of which may die."""

import os
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import Any, NamedTuple, Protocol

from rewardaudit.errors import RewardAuditError, ScoringError

Call = Callable[[], Any]
"""It is pickled, to run in a worker."""

_MOST_DEATHS = 3
_SECONDS_FOR_A_FIRST_WORKER = 600


class Worker(Protocol):
    def submit(self, call: Call) -> Future[Any]:
        """Calls run in order. The future fails if the worker dies."""

    def close(self) -> None: ...


class Killer(NamedTuple):
    """The result for a single input under which workers died again and again."""

    last_death: str


class _Batch(NamedTuple):
    inputs: Sequence[Any]
    deaths: int = 0


class _Seat:
    """A worker and its successors."""

    def __init__(self, start: Callable[[], Worker]) -> None:
        self._start = start
        self.false_starts = 0
        """Deaths in a row that no batch can be blamed for."""
        self.fill()

    def fill(self) -> None:
        self.worker = self._start()
        self.has_answered = False
        self.prepared: dict[Call, Any] = {}
        self.greet()

    def greet(self) -> None:
        """A worker that is dead, or is still waiting for a machine, must hold up no batch."""
        self.give(None, os.getpid)

    def give(self, task: Call | _Batch | None, call: Call) -> None:
        self.task = task
        self.future: Future[Any] | None = self.worker.submit(partial(_returning_errors, call))


class Pool:
    """A `setup` is a call that each worker makes once, before it is given any batch."""

    def __init__(self, starts: Iterable[Callable[[], Worker]]) -> None:
        self._seats = [_Seat(start) for start in starts]
        self._last_death = ""

    def __len__(self) -> int:
        return len(self._seats)

    def prepare(self, setup: Call) -> Any:
        """What `setup` returns on the first worker to finish it. The others carry on."""
        while True:
            for seat in self._seats:
                if setup in seat.prepared:
                    return seat.prepared[setup]
            for seat in self._idle():
                seat.give(setup, setup)
            self._collect(deque())

    def map(
        self, setup: Call, function: Callable[[Any], Any], batches: Iterable[Sequence[Any]]
    ) -> Iterator[tuple[Sequence[Any], Any]]:
        """Each batch, or each part of one, with its result, as soon as that is known."""
        queue = deque(map(_Batch, batches))
        try:
            while queue or any(isinstance(seat.task, _Batch) for seat in self._seats):
                for seat in self._idle():
                    if setup not in seat.prepared:
                        seat.give(setup, setup)
                    elif queue:
                        batch = queue.popleft()
                        seat.give(batch, partial(function, batch.inputs))
                if finished := self._collect(queue):
                    yield finished
        finally:  # After an error, what is still running must not pass for a later call's result.
            for seat in self._seats:
                if isinstance(seat.task, _Batch):
                    seat.task = None

    def undo(self, setup: Call, call: Call) -> None:
        """Have every worker that was given `setup` make this call next."""
        for seat in self._seats:
            if setup in seat.prepared or seat.task is setup:
                seat.prepared.pop(setup, None)
                seat.give(None, call)

    def close(self) -> None:
        while self._seats:
            self._seats.pop().worker.close()

    def _idle(self) -> list[_Seat]:
        return [seat for seat in self._seats if seat.future is None]

    def _collect(self, queue: deque[_Batch]) -> tuple[Sequence[Any], Any] | None:
        """Wait for one call to end."""
        seat, future = self._next_to_end()
        task, seat.task, seat.future = seat.task, None, None
        if (death := future.exception()) is not None:
            self._last_death = " ".join(str(death).split())[-400:]
            self._replace(seat, was_scoring=isinstance(task, _Batch))
            return self._retry(task, queue) if isinstance(task, _Batch) else None
        seat.has_answered = True
        if task is None:
            return None
        if isinstance(result := future.result(), RewardAuditError):
            raise result
        seat.false_starts = 0
        if isinstance(task, _Batch):
            return task.inputs, result
        seat.prepared[task] = result
        return None

    def _next_to_end(self) -> tuple[_Seat, Future[Any]]:
        if not self._seats:
            raise ScoringError(
                "Every worker keeps dying before it scores anything. Check that each machine has "
                f"rewardaudit installed, and memory for the model. The last: {self._last_death}"
            )
        busy = {seat.future: seat for seat in self._seats if seat.future is not None}
        is_alive = any(seat.has_answered for seat in self._seats)
        ended, _ = wait(busy, None if is_alive else _SECONDS_FOR_A_FIRST_WORKER, FIRST_COMPLETED)
        if not ended:
            raise ScoringError(
                f"No worker has started in {_SECONDS_FOR_A_FIRST_WORKER // 60} minutes. Check that "
                "the cluster's machines are up and free. A cache keeps the scores so far."
            )
        future = next(each for each in busy if each in ended)
        # To the back of the line, so that a quick worker cannot keep another waiting.
        self._seats.sort(key=lambda seat: seat is busy[future])
        return busy[future], future

    def _replace(self, seat: _Seat, was_scoring: bool) -> None:
        seat.worker.close()
        seat.false_starts += not was_scoring
        if seat.false_starts < _MOST_DEATHS:
            seat.fill()
        else:
            self._seats.remove(seat)
        # They may have gone with the same machine, and a batch would then be blamed for it.
        for other in self._idle():
            other.greet()

    def _retry(self, batch: _Batch, queue: deque[_Batch]) -> tuple[Sequence[Any], Killer] | None:
        """Whole at first, since most deaths are accidents; then in halves, to find the cause."""
        inputs, deaths = batch.inputs, batch.deaths + 1
        if len(inputs) > 1 and deaths > 1:
            middle = len(inputs) // 2
            queue.extendleft([_Batch(inputs[middle:], 1), _Batch(inputs[:middle], 1)])
        elif deaths < _MOST_DEATHS:
            queue.appendleft(_Batch(inputs, deaths))
        else:
            return inputs, Killer(self._last_death)
        return None


def _returning_errors(call: Call) -> Any:
    """Only a death may fail a future: an error would be the same on any other worker."""
    place = f"In a worker on {socket.gethostname()}"
    try:
        return call()
    except RewardAuditError as error:
        return type(error)(f"{place}: {error}")
    except Exception as error:
        return ScoringError(f"{place}: {type(error).__name__}: {error}")
