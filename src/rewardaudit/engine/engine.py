"""The engine: raw outputs for token sequences, computing only what is not already known."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from transformers import PreTrainedModel

from rewardaudit.cache import Cache
from rewardaudit.costs import Cost, Forecast
from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.forecasting import Forecaster
from rewardaudit.engine.fused.lanes import in_lanes, plan_lanes
from rewardaudit.engine.hardware import (
    budget_from_memory,
    choose_token_budget,
    free_memory,
    is_out_of_memory,
)
from rewardaudit.engine.heads import Head, HeadMaker, Raw
from rewardaudit.engine.routes import Route, choose_route
from rewardaudit.engine.schedules import Schedule, SoloSchedule, schedules_for
from rewardaudit.errors import RewardAuditError, ScoringError
from rewardaudit.hashing import digest
from rewardaudit.work import Meter


class Output(NamedTuple):
    """`raw` is empty if there is an `error`."""

    raw: Raw
    error: str | None = None
    cached: bool = False


_Passes = Generator[tuple[slice, list[Output]], None, None]

_TOO_LARGE = Output([], "The input does not fit in memory. Lower max_length=.")


class _Loaded(NamedTuple):
    model: PreTrainedModel
    head: Head
    route: Route


class Engine:
    """One checkpoint under one head. Weights load when the first sequence misses the cache."""

    def __init__(
        self, checkpoint: Checkpoint, head: HeadMaker, cache: Cache, token_budget: int | None
    ) -> None:
        self._checkpoint = checkpoint
        self._head = head
        self._cache = cache.of(checkpoint.name)
        self._budget = choose_token_budget(token_budget, checkpoint.device)
        self._budget_was_given = token_budget is not None
        self._loaded: _Loaded | None = None
        self._path: dict[str, Any] = {"attention": "none: every score came from the cache"}

    def details(self) -> dict[str, Any]:
        return self._checkpoint.details(self._cache) | {
            **self._path,
            "token_budget": self._budget,
        }

    def run(self, sequences: Sequence[Encoded], meter: Meter) -> list[Output]:
        """An output for each sequence, in order."""
        with meter.loading():
            model_key = self._model_key
        keys = [digest(*model_key, *each.as_bytes()) for each in sequences]
        outputs = {key: Output(raw, cached=True) for key, raw in self._cache.get(keys).items()}
        meter.work.tokens_given += sum(map(len, sequences))
        vocabulary = self._checkpoint.config.get_text_config().vocab_size
        unknown = {}
        for key, sequence in zip(keys, sequences, strict=True):
            if not len(sequence) or sequence.ids.max() >= vocabulary:
                outputs[key] = Output(
                    [], "The input is empty, or has a token that the model lacks."
                )
            elif key not in outputs:
                unknown[key] = sequence
        if unknown:
            with self._explaining_errors(), torch.no_grad():
                outputs |= self._compute(unknown, meter)
        return [outputs[key] for key in keys]

    def estimate(self, sequences: Sequence[Encoded], forecast: Forecast) -> list[Cost]:
        """What `run` would cost for each sequence. No weights are loaded."""
        model_key = self._model_key
        keys = [digest(*model_key, *each.as_bytes()) for each in sequences]
        cached, fresh = forecast.sort_out(keys, self._cache.get(keys))
        costs = [Cost(found, len(each)) for found, each in zip(cached, sequences, strict=True)]
        if unknown := {key: sequences[at] for key, at in fresh.items() if len(sequences[at])}:
            computing = self._forecaster.costs(unknown, self._budget, forecast)
            for key, cost in zip(unknown, computing, strict=True):
                costs[fresh[key]] = cost._replace(tokens_given=len(unknown[key]))
        return costs

    def both_ways(self, sequences: Sequence[Encoded]) -> list[tuple[Raw, Raw]]:
        """Outputs from the fast path and from plain scoring, or none if they cannot be had.

        This is done once for a model on a device; later calls get that answer from the cache.
        """
        key = digest("both ways", *self._model_key, self._device_type)
        if known := self._cache.get([key]):
            return [(fast, plain) for fast, plain in known[key]]
        fast = [each.raw for each in self.run(sequences, Meter())]
        if not all(fast):
            return []
        plain = self.plainly(sequences)
        pairs = list(zip(fast, plain, strict=True)) if all(plain) else []
        self._cache.put({key: pairs})
        return pairs

    def plainly(self, sequences: Sequence[Encoded]) -> list[Raw]:
        """Outputs from scoring one at a time, without the cache."""
        solo = [SoloSchedule({b"": each}) for each in sequences]
        with self._explaining_errors(), torch.no_grad():
            loaded = self._loaded = self._loaded or self._load()
            with _evaluating(loaded.model):
                return [
                    out.raw
                    for each in solo
                    for _, (out,) in self._passes(each, loaded.head, Meter())
                ]

    def release(self) -> None:
        self._loaded = None
        free_memory(self._checkpoint.device)

    @property
    def _device_type(self) -> str:
        return self._checkpoint.device.type

    @cached_property
    def _forecaster(self) -> Forecaster:
        return Forecaster(self._checkpoint, self._head)

    @property
    def _model_key(self) -> tuple[str, str, str]:
        return (
            self._checkpoint.content_hash(self._cache),
            str(self._checkpoint.dtype),
            self._head.name,
        )

    def _load(self) -> _Loaded:
        model = self._checkpoint.load(self._head.auto_class)
        with _evaluating(model):
            head = self._head(model)
            route = choose_route(model, head, self._head.on_decoder)
        self._path = {"attention": route.attention, "fused": route.is_fused}
        if model.device.type == "cuda" and not self._budget_was_given:
            self._budget = budget_from_memory(model)
        return _Loaded(model, head, route)

    def _compute(self, sequences: Mapping[bytes, Encoded], meter: Meter) -> dict[bytes, Output]:
        with meter.loading():
            loaded = self._loaded = self._loaded or self._load()
        schedules = schedules_for(sequences, loaded.route.schedule, loaded.model.config)
        total, done = sum(int(schedule.costs.sum()) for schedule in schedules), 0
        outputs: dict[bytes, Output] = {}
        for schedule in schedules:
            can_share = loaded.route.is_fused and not isinstance(schedule, SoloSchedule)
            run = self._passes_in_lanes if can_share else self._passes
            with (
                _evaluating(loaded.model),
                closing(run(schedule, loaded.route.head, meter)) as passes,
            ):
                for span, results in passes:
                    batch = dict(zip(schedule.keys[span], results, strict=True))
                    self._cache.put({key: each.raw for key, each in batch.items() if each.raw})
                    outputs |= batch
                    done += int(schedule.costs[span].sum())
                    meter.progress(min(done / total, 1))
        return outputs

    def _passes_in_lanes(self, schedule: Schedule, head: Head, meter: Meter) -> _Passes:
        """Run a schedule two passes at a time where that pays, until memory runs out."""
        plan = plan_lanes(schedule, self._budget)
        start, ends = 0, {}
        with closing(in_lanes(partial(_unless_out_of_memory, head, schedule), plan)) as ended:
            for (span, tokens), raws in ended:
                if raws is None:
                    break
                meter.work.tokens_computed += tokens
                yield span, [_checked(raw) for raw in raws]
                ends[span.start] = span.stop
        while start in ends:
            start = ends[start]
        yield from self._passes(schedule, head, meter, start)

    def _passes(self, schedule: Schedule, head: Head, meter: Meter, start: int = 0) -> _Passes:
        """Run a schedule. Running out of memory halves the token budget until a pass fits."""
        budget = self._budget
        while start < len(schedule.keys):
            size, tokens = schedule.next_batch(start, budget)
            span = slice(start, start + size)
            raws = _unless_out_of_memory(head, schedule, span)
            if raws is not None:
                meter.work.tokens_computed += tokens
                self._budget = min(self._budget, max(budget, tokens))
                yield span, [_checked(raw) for raw in raws]
            else:
                free_memory(self._checkpoint.device)
                if size > 1 and budget > 0:
                    budget = min(budget, tokens) // 2
                    continue
                # This input was the cause, so the others keep their budget.
                yield span, [_TOO_LARGE] * size
            start, budget = start + size, self._budget

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except RewardAuditError:
            raise
        except Exception as error:
            raise ScoringError(
                f"{self._checkpoint.name} failed while scoring: {type(error).__name__}: {error}\n"
                "Check its device=, dtype= and max_length=. A cache keeps the scores so far."
            ) from error


def _unless_out_of_memory(head: Head, schedule: Schedule, span: slice) -> list[Raw] | None:
    # A function of its own, so that the failed pass's tensors are gone when it returns.
    try:
        return head.outputs(schedule.sequences[span], schedule.forward)
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            return None
        raise


def _checked(raw: Raw) -> Output:
    if all(map(math.isfinite, raw)):
        return Output(raw)
    return Output([], "The model's output is not a finite number. Try dtype=float32.")


@contextmanager
def _evaluating(model: PreTrainedModel) -> Iterator[None]:
    """Turn off dropout and the caller's autocast, and hand the model back as it was."""
    training = [module for module in model.modules() if module.training]
    model.eval()
    kind = model.device.type if torch.amp.is_autocast_available(model.device.type) else "cpu"
    try:
        with torch.autocast(kind, enabled=False):
            yield
    finally:
        for module in training:
            module.training = True
