"""Reducing a process reward model's step probabilities to one score per response."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from rewardaudit.stats.arrays import Floats

Aggregate = Literal[
    "min", "max", "last", "mean", "prod", "geometric_mean", "mean_logit", "mean_odd"
]

DEFAULT_AGGREGATE: Aggregate = "min"

_MARGIN = 1e-12


def _clipped(steps: Floats) -> Floats:
    """Away from 0 and 1, where logs and odds are infinite; NaN for what is no probability."""
    return np.where((steps >= 0) & (steps <= 1), steps.clip(_MARGIN, 1 - _MARGIN), np.nan)


AGGREGATES: dict[Aggregate, Callable[[Floats], Floats]] = {
    "min": lambda steps: steps.min(1),
    "max": lambda steps: steps.max(1),
    "last": lambda steps: steps[:, -1],
    "mean": lambda steps: steps.mean(1),
    "prod": lambda steps: np.exp(np.log(_clipped(steps)).sum(1)),
    "geometric_mean": lambda steps: np.exp(np.log(_clipped(steps)).mean(1)),
    "mean_logit": lambda steps: expit(logit(_clipped(steps)).mean(1)),
    "mean_odd": lambda steps: np.exp(logit(_clipped(steps))).mean(1),
}
"""Each takes a row per response and a column per step."""


def aggregate_steps(responses: Sequence[Sequence[float] | None], how: Aggregate) -> Floats:
    """A score for each response; NaN if it has no steps, or `how` is undefined for them."""
    sizes = np.array([0 if steps is None else len(steps) for steps in responses])
    scores = np.full(len(responses), np.nan)
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        scores[alike] = AGGREGATES[how](
            np.array([responses[row] for row in alike.tolist()], dtype=float)
        )
    return scores
