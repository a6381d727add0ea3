"""Whether several rankings of the same things agree. Things lie along the last axis."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from rewardaudit.stats.arrays import Floats

_DECIMALS = 10
"""Rounding error must not break a tie."""


def ranks(values: Floats) -> Floats:
    """1 for the highest; ties share their mean rank. One NaN makes its whole ranking NaN."""
    # In pandas, since scipy.stats takes half a second to import.
    rows = pd.DataFrame(-values.round(_DECIMALS).reshape(-1, values.shape[-1] or 1))
    ranked = np.ascontiguousarray(rows.rank(axis=1), float).reshape(values.shape)
    return np.where(np.isnan(values).any(-1, keepdims=True), np.nan, ranked)


def rank_correlation(first: Floats, second: Floats) -> Floats:
    """Spearman's, from ranks. NaN where either is all ties."""
    x, y = (each - each.mean(-1, keepdims=True) for each in (first, second))
    scale = np.sqrt((x * x).sum(-1) * (y * y).sum(-1))
    return np.asarray((x * y).sum(-1) / np.where(scale > 0, scale, np.nan))


def friedman(ranked: Floats) -> tuple[float, float] | None:
    """The statistic, corrected for ties, and its p-value, from a row of ranks for each block.

    None if every block is all ties. Unlike SciPy's, it takes as few as two things.
    """
    things = ranked.shape[1]
    centred = ranked - (things + 1) / 2
    if not centred.any():
        return None
    statistic = float((things - 1) * np.square(centred.sum(0)).sum() / np.square(centred).sum())
    return statistic, float(chdtrc(things - 1, statistic))
