"""Summaries of several categories by the weakest of them."""

from collections.abc import Sequence

import numpy as np

from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.intervals import Estimate, Share

_EDGE = 1e-9


def lowest_share(shares: Sequence[Share]) -> Estimate:
    """The lowest of several shares, with a 95% interval for the lowest true share.

    The lower end errs only if the truly lowest share's does. The upper end errs if any share's
    does, so those are widened by Bonferroni's rule. Both hold for shares that overlap.
    """
    lowest = min(shares, key=lambda each: each.value)
    high = min(_upper_end(each, 0.05 / len(shares)) for each in shares)
    return Estimate(lowest.value, min(each.low for each in shares), high, lowest.n, lowest.groups)


def standardised_quantiles(values: Floats, levels: Sequence[float]) -> Floats:
    """From values by category and model, each model's quantiles of its z-scores among the models.

    The result is by level and model. Any further axes are kept.
    """
    deviations = values - values.mean(1, keepdims=True)
    spread = values.std(1, keepdims=True)
    return np.quantile(deviations / np.where(spread < _EDGE, np.inf, spread), levels, axis=0)


def _upper_end(share: Share, level: float) -> float:
    from scipy.optimize import brentq  # Slow to import.

    if share.high > 1 - _EDGE or share.p_against(1 - _EDGE) >= level:
        return 1.0
    return float(
        brentq(lambda null: share.p_against(null) - level, max(share.value, _EDGE), 1 - _EDGE)
    )
