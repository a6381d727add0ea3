"""What a correction is fitted to, and how it is split by prompt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rewardaudit.calibration.correction import Term, total
from rewardaudit.stats.arrays import Floats, Ints, Mask, first_rows

FOLDS = 5


@dataclass(frozen=True)
class Observations:
    """A row per response, with an item's rows adjacent. Scores and features are finite."""

    scores: Floats
    features: Mapping[str, Floats]
    items: Ints
    groups: Ints
    """What is held out together: by default, the prompt."""
    labels: Floats
    """NaN where there is none."""
    subsets: Ints
    """Positions in `subset_names`, or -1."""
    prompt_lengths: Floats
    subset_names: Sequence[str] = ()
    is_pooled: bool = True
    """Whether scores can be compared across prompts."""

    def take(self, rows: Mask) -> Self:
        return replace(
            self,
            scores=self.scores[rows],
            features={name: values[rows] for name, values in self.features.items()},
            items=self.items[rows],
            groups=self.groups[rows],
            labels=self.labels[rows],
            subsets=self.subsets[rows],
            prompt_lengths=self.prompt_lengths[rows],
        )

    @cached_property
    def starts(self) -> Ints:
        return first_rows(self.items)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.items))

    @cached_property
    def labelled_groups(self) -> Ints:
        """Those in which the labels prefer one response to another."""
        return np.unique(self.groups[self.starts][self.varies(self.labels)])

    def varies(self, values: Floats) -> Mask:
        """For each item, whether two of its responses differ."""
        highest = np.fmax.reduceat(values, self.starts)
        return np.asarray(highest > np.fmin.reduceat(values, self.starts))

    def dealt(self, seed: int) -> Ints:
        """For each row, its group's place in a shuffled order that has labelled groups first."""
        groups, codes = np.unique(self.groups[self.starts], return_inverse=True)
        draws = np.random.default_rng(seed).random(len(groups))
        order = np.argsort(draws - np.isin(groups, self.labelled_groups))
        return np.repeat(np.argsort(order)[codes], self.sizes)

    def amounts(self, terms: Sequence[Term]) -> Floats:
        return total(terms, self.features, self.prompt_lengths)

    def out_of_fold(self, folds: Ints, fit: Callable[[Self], Sequence[Term]]) -> Floats:
        """What is subtracted from each score by a correction that never saw its fold."""
        amounts = np.empty(len(folds))
        for rows in (folds == fold for fold in range(FOLDS)):
            amounts[rows] = self.take(rows).amounts(fit(self.take(~rows)))
        return amounts
