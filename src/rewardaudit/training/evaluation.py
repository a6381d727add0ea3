"""Judging the saved checkpoint on held-out prompts, by the engine that audits use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from rewardaudit.cache import Cache
from rewardaudit.items import Item
from rewardaudit.models import resolve
from rewardaudit.models.base import Request, Scorer
from rewardaudit.models.context import Context
from rewardaudit.runs.scoring import Progress
from rewardaudit.stats.intervals import Estimate, mean, share
from rewardaudit.stats.pairs import labelled_pairs
from rewardaudit.training.loop import diverged
from rewardaudit.work import Meter


@dataclass(frozen=True)
class HeldOut:
    """Items whose candidates all have labels."""

    items: Sequence[Item]
    groups: Sequence[int]
    is_rated: bool
    """Whether the scores are meant to equal the labels."""

    def requests(self) -> list[Request]:
        return [Request(item, each) for item in self.items for each in item.candidates]


def evaluate(spec: str, held_out: HeldOut, progress: Progress) -> dict[str, dict[str, Any]]:
    requests = held_out.requests()
    [model] = resolve(spec, Context(Cache(None), resolve))
    meter = Meter(progress=partial(progress, "Scoring the held-out prompts"))
    meter.progress(0)
    scores = cast(Scorer, model).score(requests, meter)
    model.release()
    for score in scores:
        if score.value is None:
            raise diverged(f"A held-out response has no score ({score.error})")
    rewards = np.array([each.value for each in scores], dtype=float)
    labels = np.array([each.candidate.label for each in requests])
    sizes = [len(item.candidates) for item in held_out.items]
    items, groups = np.repeat(np.arange(len(sizes)), sizes), np.repeat(held_out.groups, sizes)
    better, worse = np.hstack([np.empty((2, 0), int), *labelled_pairs(items, labels)])
    right = rewards[better] > rewards[worse]
    found: dict[str, Estimate | None] = {
        "accuracy": share(right, np.ones(len(right)), groups[better]),
        "squared_error": mean((rewards - labels) ** 2, groups) if held_out.is_rated else None,
        "mean_reward": mean(rewards, groups),
    }
    results = {
        name: {key: getattr(each, key) for key in ("value", "low", "high", "n", "groups")}
        for name, each in found.items()
        if each is not None
    }
    if error := results.get("squared_error"):
        error["low"] = max(0.0, error["low"])
    return results
