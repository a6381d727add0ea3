"""An engine whose forward passes run in workers. Tokenising and the cache stay with the driver."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from rewardaudit.cache import Cache
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.engine import Engine, Output
from rewardaudit.engine.heads import HeadMaker, Raw
from rewardaudit.engine.spread import replicas
from rewardaudit.engine.spread.pool import Call, Killer, Pool
from rewardaudit.engine.tree import pack_size, shared_lengths, tree_order
from rewardaudit.errors import ScoringError
from rewardaudit.work import Meter

_LEAST_PASSES, _MOST_PASSES = 2, 8
# Each one costs about ten restarts, and so many mean that the inputs are not what is wrong.
_MOST_KILLERS = 8


class Site(NamedTuple):
    """Where a model runs."""

    device_type: str
    workers: Callable[[], AbstractContextManager[Pool | None]]
    """Opened at the first miss of the cache. With no pool, the model runs in this process."""


class SpreadEngine(Engine):
    def __init__(
        self,
        checkpoint: replicas.SharedCheckpoint,
        head: HeadMaker,
        cache: Cache,
        token_budget: int | None,
        site: Site,
    ) -> None:
        super().__init__(checkpoint, head, cache, token_budget)
        self._site, self._asked_budget = site, token_budget
        self._name = uuid4().hex
        self._opened = ExitStack()
        self._workers: tuple[Pool | None, Call] | None = None
        self._reported: dict[str, Any] = {}
        self._killers: dict[bytes, Output] = {}

    def details(self) -> dict[str, Any]:
        return super().details() | {"device": self._device_type} | self._reported

    def plainly(self, sequences: Sequence[Encoded]) -> list[Raw]:
        pool, setup = self._open()
        if pool is None:
            return super().plainly(sequences)
        call = partial(replicas.run_plainly, self._name)
        raws: dict[int, Raw] = {}
        for (sequence,), result in pool.map(setup, call, [[each] for each in sequences]):
            raws[id(sequence)] = [] if isinstance(result, Killer) else result[0]
        return [raws[id(each)] for each in sequences]

    def release(self) -> None:
        self._workers = None
        self._opened.close()
        super().release()

    @property
    def _device_type(self) -> str:
        return self._site.device_type

    def _open(self) -> tuple[Pool | None, Call]:
        if self._workers is None:
            parts = pickle.dumps((self._checkpoint, self._head, self._asked_budget))
            expected = replicas.identity(self._checkpoint, self._cache)
            setup = partial(replicas.load, self._name, parts, expected)
            pool = self._opened.enter_context(self._site.workers())
            if pool is not None:
                self._opened.callback(pool.undo, setup, partial(replicas.unload, self._name))
                self._reported = pool.prepare(setup) | {"workers": len(pool)}
            self._workers = pool, setup
        return self._workers

    def _compute(self, sequences: Mapping[bytes, Encoded], meter: Meter) -> dict[bytes, Output]:
        with meter.loading():
            pool, setup = self._open()
        if pool is None:
            return super()._compute(sequences, meter)
        outputs = {key: each for key, each in self._killers.items() if key in sequences}
        inputs = [each for each in sequences.items() if each[0] not in outputs]
        batches = cut(inputs, self._head.on_decoder, self._reported["token_budget"], len(pool))
        total, done = sum(len(each) for _, each in inputs), 0
        for batch, result in pool.map(setup, partial(replicas.run, self._name), batches):
            keys = [key for key, _ in batch]
            results, tokens = self._failed(keys, result) if isinstance(result, Killer) else result
            fresh = dict(zip(keys, results, strict=True))
            self._cache.put({key: each.raw for key, each in fresh.items() if each.raw})
            outputs |= fresh
            meter.work.tokens_computed += tokens
            done += sum(len(each) for _, each in batch)
            meter.progress(done / total)
        return outputs

    def _failed(self, keys: Sequence[bytes], killer: Killer) -> tuple[list[Output], int]:
        (key,) = keys
        self._killers[key] = Output([], "This input killed every worker that it was given to.")
        if len(self._killers) > _MOST_KILLERS:
            raise ScoringError(
                f"Workers keep dying while they run {self._checkpoint.name}, most often for lack "
                "of memory. Lower token_budget= or max_length=. A cache keeps the scores so far. "
                f"The last: {killer.last_death}"
            )
        return [self._killers[key]], 0


def cut(
    inputs: Sequence[tuple[bytes, Encoded]], by_prefix: bool, token_budget: int, workers: int
) -> Iterator[list[tuple[bytes, Encoded]]]:
    """Batches of a few forward passes each, which end where the least is shared across the cut.

    They shrink towards the end, so that the workers finish together.
    """
    ids = [each.ids for _, each in inputs]
    order = tree_order(ids) if by_prefix else sorted(range(len(ids)), key=lambda n: -len(ids[n]))
    lengths = np.array([len(ids[index]) for index in order], dtype=np.int64)
    shared = shared_lengths([ids[index] for index in order]) * by_prefix
    left = np.cumsum((lengths - shared)[::-1])[::-1]
    start = 0
    while start < len(order):
        passes = np.clip(left[start] / (2 * workers * token_budget), _LEAST_PASSES, _MOST_PASSES)
        stop = start + pack_size(lengths[start:], shared[start:], int(passes * token_budget))
        yield [inputs[index] for index in order[start:stop]]
        start = stop
