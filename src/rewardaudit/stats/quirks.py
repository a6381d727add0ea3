"""Telling an effect from the quirks that any word has.

A model may pay a little more for one irrelevant word than for another, on every prompt. More
prompts do not average that away, so a test of one word's effect must allow for it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.intervals import Difference, student_bounds


class Quirks(NamedTuple):
    variance: float
    """Of one word's mean effect."""
    degrees: float


NO_QUIRKS = Quirks(0.0, math.inf)


def quirks(values: Floats, sets: NDArray[np.int64]) -> Quirks:
    """From a row per prompt and a column per word. Rows of one set share their words.

    The noise in each word's mean is left in. Taking it out would often take the quirks too.
    """
    means = np.array([values[sets == each].mean(0) for each in np.unique(sets)])
    if not len(means):
        return NO_QUIRKS
    return Quirks(float(means.var(1, ddof=1).mean()), means.size - len(means))


def p_beyond(found: Difference, floor: Quirks, words: int) -> float:
    """For "one of so many words differs from the others' mean as an irrelevant word would"."""
    degrees = max(found.groups - 1, 1)
    sampling = float((found.high - found.low) / 2 / stdtrit(degrees, 0.975)) ** 2
    lasting = floor.variance * words / (words - 1)
    # Welch and Satterthwaite's degrees of freedom for a sum of variances.
    both = (sampling + lasting) ** 2 / (sampling**2 / degrees + lasting**2 / floor.degrees)
    return max(found.p, student_bounds(found.value, math.sqrt(sampling + lasting), both)[2])
