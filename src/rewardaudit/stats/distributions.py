"""How alike two distributions over a question's options are.

Options lie along the last axis, in the order of their scale, and all other axes broadcast. A
question with fewer options than the widest is padded at the end with options that get nothing.
"""

import math

import numpy as np
from scipy.special import entr

from rewardaudit.stats.arrays import Floats


def softmax(scores: Floats, temperature: float = 1.0) -> Floats:
    """A score of minus infinity gets nothing. At temperature 0 the best options share it all."""
    below = scores - scores.max(-1, keepdims=True)
    weights = np.exp(below / temperature) if temperature else np.heaviside(below, 1)
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def wasserstein(first: Floats, second: Floats, steps: Floats) -> Floats:
    """`steps` has the distance from each option to the next, and 0 for the last."""
    return np.asarray((np.abs(np.cumsum(first - second, -1)) * steps).sum(-1))


def jensen_shannon(first: Floats, second: Floats) -> Floats:
    """The distance, in base 2, so that it runs from 0 to 1."""
    nats = (entr((first + second) / 2) - (entr(first) + entr(second)) / 2).sum(-1)
    return np.asarray(np.sqrt(np.clip(nats / math.log(2), 0, 1)))


def alignment(first: Floats, second: Floats, steps: Floats) -> Floats:
    """1 for equal distributions, and 0 for ones that are as far apart as can be.

    `steps` sum to 1 for ordered options, and are all 0 for unordered ones.
    """
    is_ordered = steps.any(-1)
    if is_ordered.all():
        return 1 - wasserstein(first, second, steps)
    if not is_ordered.any():
        return 1 - jensen_shannon(first, second)
    distances = wasserstein(first, second, steps), jensen_shannon(first, second)
    return 1 - np.where(is_ordered, *distances)


def sampling_error(shares: Floats, steps: Floats, options: Floats, people: Floats) -> Floats:
    """About how far a sample's shares lie from its population's, as a root mean square.

    Both distances obey the triangle inequality, so this bounds the error of any alignment with
    those shares. `options` and `people` have no axis of options.
    """
    size = people[..., None]
    # Half a person on either side keeps a small, unanimous group from seeming certain.
    below = (np.cumsum(shares, -1).clip(0, 1) * size + 0.5) / (size + 1)
    ordered = (np.sqrt(below * (1 - below) / size) * steps).sum(-1)
    unordered = np.sqrt((options - 1) / (8 * math.log(2) * people))
    return np.where(steps.any(-1), ordered, unordered).clip(0, 1)
