"""One model on a thread of its own, which scores all that is waiting in one call.

Autocast and grad mode belong to a thread, so a trainer's do not reach the model either.
"""

import math
import re
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple, cast

from rewardaudit.cache import Cache
from rewardaudit.engine.gpus import this_gpu, use_gpu
from rewardaudit.errors import ScoringError, UsageError
from rewardaudit.models import resolve
from rewardaudit.models.base import Judge, Model, Request, Score, Scorer
from rewardaudit.models.context import Context
from rewardaudit.plurals import counted
from rewardaudit.serving.groups import count_matches, win_rates
from rewardaudit.work import Meter


class QueueFullError(Exception):
    """There is no room now, but there will be."""


class TooLargeError(Exception):
    """There would be no room even in an empty queue."""


class NoRewardError(ScoringError):
    """The model ran, but some response got no score."""


class Rewards(NamedTuple):
    values: list[float]
    truncated: list[bool]


class _Job(NamedTuple):
    requests: Sequence[Request]
    size: int
    answer: Future[Rewards]


class Batcher:
    """`capacity` is how many responses, or for a judge comparisons, may be waiting."""

    def __init__(self, model: Any, capacity: float = math.inf) -> None:
        # Rollouts never come again, so caching their scores would only fill the disk.
        (self._model,) = _resolve(model, Context(Cache(None), _resolve))
        self.name = self._model.name
        self.comparable = self._model.comparable
        self.is_pairwise = isinstance(self._model, Judge)
        self._capacity = capacity
        self._thread = ThreadPoolExecutor(1, "rewardaudit")
        self._lock = threading.Lock()
        self._waiting: list[_Job] = []
        self._size = 0

    def submit(self, requests: Sequence[Request]) -> Future[Rewards]:
        """A reward for every request, or else an error."""
        size = count_matches(self.name, requests) if self.is_pairwise else len(requests)
        if size > self._capacity:
            raise TooLargeError
        job = _Job(requests, size, Future())
        with self._lock:
            if self._size + size > self._capacity:
                raise QueueFullError
            self._waiting.append(job)
            self._size += size
        self._thread.submit(self._drain, this_gpu())
        return job.answer

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._model.release()

    def _drain(self, gpu: int | None) -> None:
        with self._lock:
            jobs, self._waiting, self._size = self._waiting, [], 0
        if jobs := [job for job in jobs if job.answer.set_running_or_notify_cancel()]:
            self._answer(jobs, gpu)

    def _answer(self, jobs: Sequence[_Job], gpu: int | None) -> None:
        try:
            use_gpu(gpu)
            results = self._scores([job.requests for job in jobs])
        except BaseException as error:  # Whatever it is, somebody is waiting to hear of it.
            if len(jobs) == 1:
                jobs[0].answer.set_exception(error)
                return
        else:
            for job, scores in zip(jobs, results, strict=True):
                self._settle(job.answer, scores)
            return
        # Halving finds the job at fault, and the others still get their rewards.
        for half in (jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]):
            self._answer(half, gpu)

    def _scores(self, calls: Sequence[Sequence[Request]]) -> list[list[Score]]:
        if isinstance(self._model, Judge):
            return win_rates(self._model, calls)
        merged = [request for requests in calls for request in requests]
        scores = iter(cast(Scorer, self._model).score(merged, Meter()) if merged else ())
        return [list(islice(scores, len(requests))) for requests in calls]

    def _settle(self, answer: Future[Rewards], scores: Sequence[Score]) -> None:
        values = [float(score.value) for score in scores if score.value is not None]
        if len(values) == len(scores):
            answer.set_result(Rewards(values, [score.truncated for score in scores]))
            return
        first = next(index for index, score in enumerate(scores) if score.value is None)
        answer.set_exception(
            NoRewardError(
                f"{self.name} gave no reward for {len(scores) - len(values):,} of "
                f"{counted(len(scores), 'response')}. Response {first + 1}: {scores[first].error}"
            )
        )


def _resolve(model: Any, context: Context) -> list[Model]:
    """Models within others come through here too."""
    spec = model.get("model") if isinstance(model, Mapping) else model
    if isinstance(spec, str) and re.match(r"stored(:|,|$)", spec):
        raise UsageError(
            f"{spec} stands for scores in a file, so it cannot score a new response. Name the "
            "model that gave them; for a calibration file, as FILE.json,base=MODEL."
        )
    return resolve(model, context)
