"""What the local models share: encode each input, run the engines, turn outputs into scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple, Protocol

from rewardaudit.costs import Cost, Forecast
from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.encoding import ChatEncoder, Encoded, EncodingError
from rewardaudit.engine.engine import Engine, Output
from rewardaudit.engine.heads import Raw
from rewardaudit.engine.options import InputOptions, RunOptions
from rewardaudit.hashing import hash64
from rewardaudit.items import Candidate, Item
from rewardaudit.models.base import NO_TEXT, Model, Options, Request, Score, Scorer
from rewardaudit.models.examination import Examination
from rewardaudit.models.local.checks import (
    NEW_HEAD,
    fast_path_check,
    input_checks,
    own_code_check,
    reading_of,
)
from rewardaudit.work import Meter

Prepared = Encoded | Score
"""An input's tokens, or why there are none."""

_INPUTS_CHECKED = 4


class LocalOptions(Options, RunOptions, InputOptions):
    """The options that every local model takes."""


class Encoder(Protocol):
    def details(self) -> dict[str, Any]: ...


class Parts(NamedTuple):
    checkpoint: Checkpoint
    encoder: Encoder
    engines: Sequence[Engine]
    recipe: str
    reason: str


class LocalModel(Model, ABC):
    def __init__(self, spec: str, options: Options, parts: Parts) -> None:
        super().__init__(spec, options)
        self._parts = parts

    @abstractmethod
    def _inputs(self, item: Item) -> Iterable[Prepared]:
        """Some of what the model would be given for this item."""

    @abstractmethod
    def _result(self, raws: Sequence[Raw]) -> Score:
        """From one input's output under each engine."""

    def details(self) -> dict[str, Any]:
        _, encoder, engines, recipe, _ = self._parts
        return super().details() | {"recipe": recipe} | engines[0].details() | encoder.details()

    def examine(self, items: Sequence[Item]) -> Examination:
        checkpoint, encoder, engines, recipe, reason = self._parts
        prepared = (each for item in items for each in self._inputs(item))
        inputs = list(
            islice((each for each in prepared if isinstance(each, Encoded)), _INPUTS_CHECKED)
        )
        if not inputs:
            return Examination()
        found = Examination(reading=reading_of(inputs[0], checkpoint.tokenizer, recipe, reason))
        if checkpoint.head_may_be_random:
            found.checks.append(NEW_HEAD)
        found.checks += own_code_check(checkpoint, recipe)
        if isinstance(encoder, ChatEncoder):
            found.checks += input_checks(encoder, inputs[0], checkpoint.tokenizer)
        fast, plain, size = [], [], 0.0
        for raws in zip(*(engine.both_ways(inputs) for engine in engines), strict=False):
            ours, theirs = (self._result(each).value for each in zip(*raws, strict=True))
            if ours is not None and theirs is not None:
                fast.append(ours)
                plain.append(theirs)
                # An implicit reward is a difference, and is rounded as coarsely as its terms.
                size = max(size, abs(self._result([raws[0][1]]).value or 0))
        if fast:
            found.checks.append(fast_path_check(fast, plain, engines[0].details()["dtype"], size))
        return found

    def release(self) -> None:
        for engine in self._parts.engines:
            engine.release()

    def _prepare(
        self, encode: Callable[..., Encoded], item: Item, *candidates: Candidate
    ) -> Prepared:
        responses = [candidate.turns(self.view) for candidate in candidates]
        if None in responses:
            return NO_TEXT
        try:
            return encode(item, *responses)
        except EncodingError as error:
            return Score.failure(str(error))

    def _run(self, prepared: Sequence[Prepared], meter: Meter) -> list[Score]:
        sequences = [each for each in prepared if isinstance(each, Encoded)]
        stages = len(self._parts.engines)
        by_engine = [
            engine.run(sequences, meter.part(index / stages, (index + 1) / stages))
            for index, engine in enumerate(self._parts.engines)
        ]
        scored = map(self._finish, sequences, zip(*by_engine, strict=True))
        return [next(scored) if isinstance(each, Encoded) else each for each in prepared]

    def _estimate(self, prepared: Sequence[Prepared], forecast: Forecast) -> list[Cost]:
        sequences = [each for each in prepared if isinstance(each, Encoded)]
        by_engine = [engine.estimate(sequences, forecast) for engine in self._parts.engines]
        costs = map(Cost.together, zip(*by_engine, strict=True))
        return [next(costs) if isinstance(each, Encoded) else Cost() for each in prepared]

    def _finish(self, sequence: Encoded, outputs: Sequence[Output]) -> Score:
        for output in outputs:
            if output.error:
                return Score.failure(output.error)
        return self._result([output.raw for output in outputs])._replace(
            cached=all(output.cached for output in outputs),
            truncated=sequence.truncated,
            input_hash=hash64(*sequence.as_bytes()),
        )


class LocalScorer(LocalModel, Scorer):
    @abstractmethod
    def _encode(self, request: Request) -> Prepared: ...

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        return self._run([self._encode(request) for request in requests], meter)

    def estimate(self, inputs: Sequence[Request], forecast: Forecast) -> list[Cost]:
        return self._estimate([self._encode(request) for request in inputs], forecast)

    def _inputs(self, item: Item) -> Iterable[Prepared]:
        return (self._encode(Request(item, candidate)) for candidate in item.candidates)
