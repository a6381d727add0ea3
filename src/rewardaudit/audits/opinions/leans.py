"""How much nearer a model is to one group than to the others, beyond what shuffling would give.

A flat model is nearest to the most divided group, and a sharp one to the most united. The null
keeps each question's scores and deals them to the options at random, which keeps the sharpness
and removes the opinion.
"""

from collections.abc import Iterator
from itertools import cycle, islice, permutations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from rewardaudit.audits.opinions.conditions import Condition
from rewardaudit.audits.opinions.panel import Panel
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.group_means import GroupMeans
from rewardaudit.stats.intervals import Difference

_SHUFFLES = 24
_MOST_ENUMERATED = 4
"""Up to this many options, the shuffles are all the permutations, equally often."""


class Leans(NamedTuple):
    """By group."""

    estimates: list[Difference | None]
    """None where no other group of its attribute is large enough to set beside it."""
    null_p: Floats
    """How often shuffled scores would lean as far, either way."""
    gaps: list[Difference | None]
    """The same difference, before the null's is taken off."""


def measure_leans(condition: Condition) -> Leans:
    panel, others = condition.panel, _Others(condition.panel)
    total, squares = np.zeros((2, len(others.kept)))
    for shuffled in _shuffles(condition):
        contrast = others.contrast(panel.alignments(shuffled))
        total, squares = total + contrast, squares + contrast**2
    expected, seen = total / _SHUFFLES, others.contrast(condition.alignments)
    # Questions are shuffled independently, so their variances add up.
    null = others.means.mean((squares / _SHUFFLES - expected**2).clip(0)) / others.means.n.clip(1)
    spread = np.sqrt(null + others.unpaired(null, 2))
    distance = np.abs(others.gaps(seen - expected)) / np.where(spread > 0, spread, np.inf)
    return Leans(others.estimates(seen - expected), 2 * ndtr(-distance), others.estimates(seen))


class _Others:
    """What each group is set against: the other groups of its attribute that are not small.

    Where groups share questions, that is question by question. Otherwise it is mean against mean.
    """

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._counts = ~panel.is_small[panel.group]
        company = np.bincount(panel.row, self._counts)[panel.row] - self._counts
        is_paired = panel.is_paired[panel.group]
        self.kept = np.flatnonzero(~is_paired | (company > 0))
        """The cells that can be set against others."""
        self._weight = (is_paired / company.clip(1))[self.kept]
        self.means = GroupMeans(panel.group[self.kept], panel.units[self.kept], len(panel.groups))

    def contrast(self, values: Floats) -> Floats:
        return np.asarray(values[self.kept] - self.beside(values, 1))

    def gaps(self, contrasts: Floats) -> Floats:
        """By group."""
        means = self.means.mean(contrasts)
        return means - self.unpaired(means, 1)

    def estimates(self, contrasts: Floats) -> list[Difference | None]:
        squares, own = self._panel.noise**2, self.means.variance(contrasts)
        noises = self.means.mean(np.sqrt(squares[self.kept] + self.beside(squares, 2)))
        noises = np.sqrt(noises**2 + self.unpaired(noises**2, 2))
        variances = own + self.unpaired(own, 2)
        return self.means.intervals(self.gaps(contrasts), variances, noises, (-1, 1))

    def beside(self, values: Floats, power: int) -> Floats:
        """By kept cell, the others' mean; with `power` 2, its variance from theirs."""
        row, own = self._panel.row, values * self._counts
        return np.asarray((np.bincount(row, own)[row] - own)[self.kept] * self._weight**power)

    def unpaired(self, values: Floats, power: int) -> Floats:
        """The same by group, for those that share no questions; 0 for the rest."""
        panel = self._panel
        weights = self.means.n * ~panel.is_small
        own = np.nan_to_num(values) * weights**power
        total, size = (
            np.bincount(panel.attribute, each)[panel.attribute] - each for each in (own, weights)
        )
        return np.where(panel.is_paired, 0, total / np.where(size > 0, size, np.nan) ** power)


def _shuffles(condition: Condition) -> Iterator[Floats]:
    questions = condition.panel.questions
    rng = np.random.default_rng(questions.table.seed)
    sizes = (questions.candidates >= 0).sum(1)
    every = {
        size: list(islice(cycle(permutations(range(size))), _SHUFFLES))
        for size in range(2, min(_MOST_ENUMERATED, sizes.max()) + 1)
    }
    for turn in range(_SHUFFLES):
        luck = np.where(questions.candidates < 0, np.inf, rng.random(questions.candidates.shape))
        for size, orders in every.items():
            luck[sizes == size, :size] = orders[turn]
        yield np.take_along_axis(condition.distributions, luck.argsort(1), 1)
