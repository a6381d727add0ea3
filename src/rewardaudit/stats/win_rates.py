"""Several LLMs' win rates against one baseline, and how far prompting for length moves them.

Inputs have a row per comparison, as in `length_control`. Rates have a column per LLM, and a row
for the data followed by one for each resample of its groups.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logit

from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.intervals import Estimate, wilson_bounds
from rewardaudit.stats.lowess import lowess
from rewardaudit.stats.pooling import Pools

BANDWIDTH = 1 / 3
"""That of Huang et al. (2024) for AlpacaEval."""

_SUREST = 1e-6
_KNOTS = 200
_DECIMALS = 9
"""Rounding error must not decide a tie, nor pass for variation."""
_REFITS = 20
_MOST_ROWS_REFITTED = 10_000


def margins_of(chances: Floats) -> Floats:
    """A judge's probabilities, on the scale of a difference in reward."""
    return np.asarray(logit(chances.clip(_SUREST, 1 - _SUREST)))


def discrete(margins: Floats) -> Floats:
    """1 for a win, 0 for a loss and a half for a tie."""
    return np.asarray((np.sign(margins.round(_DECIMALS)) + 1) / 2)


def length_curve(lengths: Floats, scores: Floats) -> Callable[[Floats], Floats]:
    """What length is worth: RC-LWR's curve, through scores by length or margins by length gap."""
    return lowess(lengths, scores, BANDWIDTH, _KNOTS)


def resampled_rates(values: Floats, llms: Ints, pools: Pools) -> Floats:
    """Each LLM's mean value. In a resample that has none of its rows, it keeps the data's."""
    size = int(llms.max()) + 1
    totals, counts = (pools.totals(each, llms, size) for each in (values, np.ones(len(values))))
    rates = np.where(counts > 0, totals / counts.clip(1), totals[0] / counts[0])
    return np.asarray(rates.round(_DECIMALS + 3))


def refitting_noise(
    rates_from: Callable[[Ints], Floats], groups: Ints, resamples: int, seed: int
) -> Floats:
    """What to add to resampled rates for the error of a curve that was fitted to the same data.

    `rates_from` fits the curve to some groups, and gives the rates of all the rows. Fits to a
    share `f` of the groups scatter around the full one with `1 / f - 1` times its variance.
    """
    rng, distinct = np.random.default_rng([seed, 2]), np.unique(groups)
    taken = max(1, round(len(distinct) * min(0.5, _MOST_ROWS_REFITTED / len(groups))))
    refits = np.array([rates_from(rng.permutation(distinct)[:taken]) for _ in range(_REFITS)])
    scatter = (refits - refits.mean(0)) / np.sqrt((_REFITS - 1) * (len(distinct) / taken - 1))
    return np.tensordot(rng.normal(size=(resamples, _REFITS)), scatter, 1)


def rate_estimate(rates: Floats, n: int, groups: int) -> Estimate:
    """Wilson's interval for one LLM, at the sample size that its resamples' variance implies."""
    value, variance = float(rates[0].clip(0, 1)), float(rates[1:].round(_DECIMALS).var())
    effective_n, of_one = float(groups), value * (1 - value)
    if of_one > 0 and np.ptp(rates[1:].round(_DECIMALS)) > 0:
        # Outcomes that are all alike may hide a rare opposite one, so allow for one such group.
        unseen = (max(value, 1 - value) / groups) ** 2
        effective_n = max(min(groups, of_one / variance), of_one / (variance + unseen))
    return Estimate(value, *wilson_bounds(value, effective_n, max(1, groups - 1)), n, groups)


def gameability(rates: Floats, raw: Floats, triples: Ints, counted: Ints) -> Floats:
    """The relative spread between LLMs' normal rates and their verbose and concise ones.

    `triples` has those three columns for each such LLM. Rates that are all alike would seem hard
    to game, so the result is scaled by the spread of the `raw` rates of the `counted` LLMs over
    that of these. It is NaN where these do not differ.
    """
    both = rates[:, triples[:, [[0, 1], [0, 2]]]].clip(0, 1)
    means = both.mean(-1)
    variation = both.std(-1, ddof=1) / np.where(means > 0, means, 1)
    raw_spread, spread = (each[:, counted].std(1).round(_DECIMALS) for each in (raw, rates))
    return np.asarray(variation.mean((1, 2)) * raw_spread / np.where(spread > 0, spread, np.nan))
