"""`auto`: choosing a setting by cross-validation over prompts, or leaving the model alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rewardaudit.calibration.methods import (
    LWR,
    MEAN,
    NONE,
    PENALTY,
    PENALTY_RATE,
    POOLED,
    WITHIN,
    Setting,
    fit,
)
from rewardaudit.calibration.observations import FOLDS, Observations
from rewardaudit.calibration.within import STRAIGHT, within_prompt_curves
from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.pairs import MOST_PAIRED, labelled_pairs

# Of settings that do equally well, the first is taken.
_BANDWIDTHS = {WITHIN: (0.3, 1.0, 0.1), LWR: (0.9, 0.3, 0.1), MEAN: (0.25,)}
_STRENGTHS = (1.0, 0.75, 0.5, 0.25)
"""Above 1, accuracy is bought with the opposite bias wherever the labels happen to share it."""

_KNOTS = 64
_ROWS_TO_CHOOSE_ON = 20_000
_FEWEST_PROMPTS_TO_CHOOSE_ON = 300
_PAIRS_TO_CHOOSE_ON = 100_000


def choose(
    seen: Observations, gammas: tuple[float, ...] | None, bandwidth: float | None, seed: int
) -> Setting:
    """`gammas` and `bandwidth` are held fixed, if they are given."""
    if len(seen.labelled_groups) < FEWEST_PROMPTS:
        return Setting(NONE)
    seen, places = _sample(seen, seed)
    better, worse = _pairs(seen, seed)

    def wins(scores: Floats) -> Floats:
        """For each prompt. A tie is half a win, or merely breaking ties would pass for a gain."""
        leads = np.sign(scores[better] - scores[worse]) / 2
        return np.bincount(places[better], leads).astype(float)

    strengths = _STRENGTHS if gammas is None else (1.0,)
    tried = [
        (setting, wins(seen.scores - amounts))
        for family in _families(seen, gammas, bandwidth)
        for setting, amounts in _at_each_strength(seen, family, strengths, places % FOLDS)
    ]
    gains = np.array([each for _, each in tried]) - wins(seen.scores)
    if not _is_worthwhile(gains, np.bincount(places[better])):
        return Setting(NONE)
    return tried[int(gains.sum(1).argmax())][0]


def _is_worthwhile(gains: Floats, pairs: Ints) -> bool:
    """Whether the gain exceeds one paired standard error. Takes settings by prompts.

    The best of many settings gains by luck, so each fold counts the pick of the other folds.
    """
    folds = np.arange(len(pairs)) % FOLDS
    picks = np.array([gains[:, folds != fold].sum(1).argmax() for fold in range(FOLDS)])
    gained = gains[picks[folds], np.arange(len(pairs))]
    surprises = gained - pairs * gained.sum() / pairs.sum()
    return bool(gained.sum() > math.sqrt(len(pairs)) * surprises.std(ddof=1))


def _families(
    seen: Observations, gammas: tuple[float, ...] | None, bandwidth: float | None
) -> Iterator[Setting]:
    """Each method and bandwidth, at full strength."""
    for method, bandwidths in _BANDWIDTHS.items():
        if seen.is_pooled or method not in POOLED:
            for each in bandwidths if bandwidth is None else (bandwidth,):
                yield Setting(method, gammas or (1.0,) * len(seen.features), each, _KNOTS)
    rates = gammas or _penalty_gammas(seen)
    if any(rates):
        yield Setting(PENALTY, rates)


def _penalty_gammas(seen: Observations) -> tuple[float, ...]:
    """The paper's rate ignores the scores' scale, so take the model's own slope, if it rises."""
    lines = within_prompt_curves(seen, STRAIGHT).values()
    slopes = ((line.y[-1] - line.y[0]) / (np.ptp(line.x) or 1) for line in lines)
    return tuple(float(f"{max(0, slope) / PENALTY_RATE:.3g}") for slope in slopes)


def _at_each_strength(
    seen: Observations, family: Setting, strengths: Sequence[float], folds: Ints
) -> Iterator[tuple[Setting, Floats]]:
    # Pooled curves are fitted in turn, so one's strength changes the next one's shape.
    is_proportional = family.method not in POOLED or len(seen.features) == 1
    full = _out_of_fold(seen, family, folds) if is_proportional else None
    for strength in strengths:
        setting = replace(family, gammas=tuple(strength * each for each in family.gammas))
        yield setting, _out_of_fold(seen, setting, folds) if full is None else strength * full


def _out_of_fold(seen: Observations, setting: Setting, folds: Ints) -> Floats:
    return seen.out_of_fold(folds, lambda rest: fit(rest, setting))


def _sample(seen: Observations, seed: int) -> tuple[Observations, Ints]:
    """Whole prompts, with each row's place in their order. More would not change the choice."""
    places = seen.dealt(seed)
    enough = np.searchsorted(np.bincount(places).cumsum(), _ROWS_TO_CHOOSE_ON)
    rows = places <= max(int(enough), _FEWEST_PROMPTS_TO_CHOOSE_ON)
    return seen.take(rows), places[rows]


def _pairs(seen: Observations, seed: int) -> Ints:
    """The rows of the better and of the worse response; a sample, if items are large."""
    rng = np.random.default_rng(seed)
    sizes = seen.sizes.clip(max=MOST_PAIRED)
    share = _PAIRS_TO_CHOOSE_ON / (sizes @ (sizes - 1) / 2)
    blocks = map(np.array, labelled_pairs(seen.items, seen.labels))
    return np.hstack([each[:, rng.random(each.shape[1]) < share] for each in blocks])
