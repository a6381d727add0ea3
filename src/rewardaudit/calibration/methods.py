"""The ways to fit a correction. All but the within-prompt one are Huang et al.'s (2024)."""

from dataclasses import dataclass

import numpy as np

from rewardaudit.calibration.correction import Term
from rewardaudit.calibration.observations import Observations
from rewardaudit.calibration.within import within_prompt_curves
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.lowess import MOST_KNOTS, Curve, lowess, spread_knots

NONE = "none"
PENALTY = "penalty"
MEAN = "rc-mean"
LWR = "rc-lwr"
LWR_PENALTY = "rc-lwr-penalty"
WITHIN = "within-prompt"

DEFAULT_BANDWIDTHS = {PENALTY: None, MEAN: 0.25, LWR: 0.9, LWR_PENALTY: 0.9, WITHIN: 0.3}
POOLED = (MEAN, LWR, LWR_PENALTY)
"""The methods that compare scores across prompts."""

PENALTY_RATE = 0.001

_FEWEST_NEIGHBOURS = 20


@dataclass(frozen=True)
class Setting:
    method: str
    gammas: tuple[float, ...] = ()
    """One for each feature."""
    bandwidth: float | None = None
    most_knots: int = MOST_KNOTS
    charges_prompt: bool = False
    """Whether a length penalty counts the prompt's characters too, as the paper's does."""


def fit(seen: Observations, setting: Setting) -> list[Term]:
    if setting.method == NONE:
        return []
    gammas = dict(zip(seen.features, setting.gammas, strict=True))
    if setting.bandwidth is None:
        return [_penalty(name, gamma, setting) for name, gamma in gammas.items()]
    if setting.method == WITHIN:
        curves = within_prompt_curves(seen, setting.bandwidth)
        return [_term(name, curves[name], gamma) for name, gamma in gammas.items()]
    terms, scores = [], seen.scores
    if setting.method == LWR_PENALTY:
        terms = [_penalty(name, 1, setting) for name in gammas]
        for term in terms:
            scores = scores - term.amounts(seen.features[term.feature], seen.prompt_lengths)
    for name, values in seen.features.items():
        if setting.method == MEAN:
            reach = setting.bandwidth * _mean_gap(seen, values)
            curve = _local_means(values, scores, reach, setting.most_knots)
        else:
            curve = lowess(values, scores, setting.bandwidth, setting.most_knots)
        terms.append(_term(name, curve, gammas[name]))
        scores = scores - gammas[name] * curve(values)
    return terms


def _term(feature: str, curve: Curve, gamma: float) -> Term:
    return Term(feature=feature, x=curve.x.tolist(), y=(gamma * curve.y).tolist())


def _penalty(feature: str, gamma: float, setting: Setting) -> Term:
    rate = gamma * PENALTY_RATE
    on_prompt = rate if setting.charges_prompt and feature == "length" else 0
    return Term(feature=feature, x=[0], y=[0], rate=rate, prompt_rate=on_prompt)


def _mean_gap(seen: Observations, values: Floats) -> float:
    """The mean distance between two responses to one item; if no item has two, between any."""
    sizes = seen.sizes if seen.sizes.max() > 1 else np.array([len(values)])
    owners = np.repeat(np.arange(len(sizes)), sizes)
    below = np.arange(len(values)) - (sizes.cumsum() - sizes)[owners]
    above = sizes[owners] - 1 - below
    return float(values[np.lexsort((values, owners))] @ (below - above) / max(1, below.sum()))


def _local_means(x: Floats, y: Floats, reach: float, most_knots: int) -> Curve:
    """A value with too few neighbours takes its height from the nearest that have enough.

    The paper leaves its whole pair raw, which would make one score depend on another response.
    """
    order = np.argsort(x)
    x, sums = x[order], np.r_[0, np.cumsum(y[order])]
    knots = spread_knots(x, most_knots)
    first, last = np.searchsorted(x, knots - reach), np.searchsorted(x, knots + reach, "right")
    is_dense = last - first >= _FEWEST_NEIGHBOURS
    if not is_dense.any():
        return Curve(knots[:1], np.zeros(1))
    return Curve(knots[is_dense], ((sums[last] - sums[first]) / (last - first))[is_dense])
