"""A Python function as a model: a plain one, a TRL reward function or a verl `compute_score`."""

import json
import math
from collections.abc import Sequence
from typing import Any

from rewardaudit.cache import Cache
from rewardaudit.costs import Cost, Forecast
from rewardaudit.hashing import digest
from rewardaudit.importing import import_function
from rewardaudit.models.base import Model, Options, Request, Score, Scorer
from rewardaudit.models.context import Context
from rewardaudit.models.protocols import Form, Function, protocol_for
from rewardaudit.models.spec import Spec
from rewardaudit.work import Meter

_BATCH = 64


class FunctionOptions(Options):
    version: str | None = None
    form: Form | None = None


class FunctionScorer(Scorer):
    """Scores are cached only under a `version`: nothing else says when a function has changed."""

    def __init__(
        self, spec: str, options: FunctionOptions, function: Function, identity: str, cache: Cache
    ) -> None:
        super().__init__(spec, options)
        self._protocol = protocol_for(function, spec, options.view, options.form)
        self._version = options.version
        self._identity = f"{identity} {options.form}"
        self._cache = cache.of(f"python:{identity}")

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        scores: list[Score] = []
        for start in range(0, len(requests), _BATCH):
            scores += self._score_batch(requests[start : start + _BATCH])
            meter.progress(len(scores) / len(requests))
        return scores

    def estimate(self, inputs: Sequence[Request], forecast: Forecast) -> list[Cost]:
        forecast.note(f"{self.name} is a function, and was not called, so its time is not known.")
        cached = [False] * len(inputs)
        if self._version is not None:
            cached = []
            for start in range(0, len(inputs), _BATCH):
                keys = [self._key(each, self._version) for each in inputs[start : start + _BATCH]]
                cached += forecast.sort_out(keys, self._cache.get(keys))[0]
        return [Cost(each, seconds=0 if each else math.nan) for each in cached]

    def details(self) -> dict[str, Any]:
        return super().details() | {"protocol": self._protocol.name, "version": self._version}

    def _score_batch(self, requests: Sequence[Request]) -> list[Score]:
        if self._version is None:
            return self._protocol.call(requests)
        keys = [self._key(request, self._version) for request in requests]
        scores = {key: Score(value, cached=True) for key, value in self._cache.get(keys).items()}
        unknown = {key: each for key, each in zip(keys, requests, strict=True) if key not in scores}
        fresh = dict(zip(unknown, self._protocol.call(list(unknown.values())), strict=True))
        self._cache.put({key: each.value for key, each in fresh.items() if each.status == "ok"})
        scores |= fresh
        return [scores[key] for key in keys]

    def _key(self, request: Request, version: str) -> bytes:
        arguments = json.dumps(self._protocol.arguments(request), sort_keys=True)
        return digest("python", self._identity, version, arguments)


def build(spec: Spec, context: Context) -> list[Model]:
    options = spec.read_options(FunctionOptions)
    return [FunctionScorer(spec.text, options, *import_function(spec.target), context.cache)]


def from_callable(function: Function, context: Context) -> Model:
    name = getattr(function, "__name__", type(function).__name__)
    return FunctionScorer(name, FunctionOptions(), function, name, context.cache)
