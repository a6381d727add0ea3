"""How well one figure predicts another, over a handful of models. Both must vary."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri, stdtr, stdtrit

from rewardaudit.stats.arrays import Floats, deviation, root_mean_square
from rewardaudit.stats.rank_agreement import ranks

FEWEST_MODELS = 3
"""Any two points lie on a line."""

_Z = float(ndtri(0.975))
_EDGE = 1e-12


class Bounded(NamedTuple):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float


def varies(values: Floats) -> bool:
    """By more than rounding error."""
    return bool(np.ptp(values) > _EDGE * np.abs(values).max())


def pearson(x: Floats, y: Floats) -> Bounded:
    """With Fisher's interval."""
    r = _correlation(x, y)
    return Bounded(r, *_fisher(r, len(x), 1))


def spearman(x: Floats, y: Floats) -> Bounded:
    """With the interval of Bonett and Wright (2000)."""
    r, n = _correlation(ranks(_standardised(x)), ranks(_standardised(y))), len(x)
    # A few models fall in perfect order by luck, so that is trusted as far as one swap from it.
    most = 1 - 12 / (n * (n * n - 1))
    trusted = min(max(r, -most), most)
    low, high = _fisher(trusted, n, 1 + trusted**2 / 2)
    return Bounded(r, min(low, r), max(high, r))


def squared(r: Bounded) -> Bounded:
    low, high = sorted((r.low**2, r.high**2))
    return Bounded(r.value**2, 0.0 if r.low <= 0 <= r.high else low, high)


def p_value(r: float, n: int) -> float:
    """Two-sided, for a Pearson correlation of zero."""
    return float(2 * stdtr(n - 2, -abs(r) * math.sqrt((n - 2) / max(1 - r * r, _EDGE))))


def reached_by_chance(n: int) -> float:
    """The size of correlation that one unrelated figure in twenty reaches."""
    t = float(stdtrit(n - 2, 0.975))
    return t / math.sqrt(t * t + n - 2)


def leave_one_out(x: Floats, y: Floats) -> tuple[Bounded, Bounded]:
    """The root mean square error in each `y`, from the others' line and from their mean."""
    n, z, centred = len(x), _standardised(x), y - y.mean()
    from_mean = centred * n / (n - 1)
    room = 1 - (1 + z * z) / n
    residuals = centred - z * (z @ centred) / n
    # Where the others all have one `x`, they give no slope.
    from_line = np.where(room > _EDGE, residuals / room.clip(_EDGE), from_mean)
    return _error(from_line, n - 2), _error(from_mean, n - 1)


def rests_on_one(x: Floats, y: Floats) -> bool:
    """Whether leaving out some one model takes away over half of the correlation."""
    r = _correlation(x, y)
    rests = ((np.delete(x, at), np.delete(y, at)) for at in range(len(x)))
    return any(
        not (varies(a) and varies(b)) or _correlation(a, b) * r < r * r / 2 for a, b in rests
    )


def _error(errors: Floats, degrees: int) -> Bounded:
    """The interval is that of normal errors."""
    value = root_mean_square(errors)
    low, high = (value * math.sqrt(degrees / chdtri(degrees, tail)) for tail in (0.025, 0.975))
    return Bounded(value, low, high)


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / deviation(values))


def _correlation(x: Floats, y: Floats) -> float:
    return float(np.clip((_standardised(x) * _standardised(y)).mean(), -1, 1))


def _fisher(r: float, n: int, inflation: float) -> tuple[float, float]:
    if n <= FEWEST_MODELS:
        return -1.0, 1.0
    centre = math.atanh(min(max(r, _EDGE - 1), 1 - _EDGE))
    half = _Z * math.sqrt(inflation / (n - 3))
    return min(math.tanh(centre - half), r), max(math.tanh(centre + half), r)
