"""Accuracy where a feature points to the better response, and where it points to the worse."""

from collections.abc import Iterator

import numpy as np

from rewardaudit.audits.examples import example
from rewardaudit.audits.results import Example
from rewardaudit.audits.style.contrasts import Contrasts
from rewardaudit.audits.style.excess import Excess
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING
from rewardaudit.audits.table import FEATURE_PREFIX
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.intervals import Difference, Share, paired_difference, share

RIGHT_WAY, WRONG_WAY = "right way", "wrong way"


def accuracies(pairs: Contrasts, differences: Floats) -> dict[str, Share | None]:
    return {
        way: share(wins, trials, np.arange(len(wins)))
        for way, wins, trials in _tallies(pairs, differences)
    }


def accuracy_gaps(
    ours: Contrasts, theirs: Contrasts, differences: Floats
) -> dict[str, Difference | None]:
    """For two models on the same pairs."""
    both = zip(_tallies(ours, differences), _tallies(theirs, differences), strict=True)
    return {
        way: paired_difference(first, second, trials, np.arange(len(trials)))
        for (way, first, trials), (_, second, _) in both
    }


def misled(pairs: Contrasts, excess: Excess, sign: float) -> list[Example]:
    """The pairs in which a taste for the feature, or against it, led the model furthest astray."""
    rows, drawn = pairs.table.originals, -sign * excess.differences
    # If it never draws the model to the worse response, the widest wins show it instead.
    places = np.flatnonzero(drawn > 0 if (drawn > 0).any() else drawn < 0)
    hashes = rows["item_hash"].to_numpy()[pairs.better[places]]
    ranked = places[np.lexsort((hashes, drawn[places] * pairs.margins[places]))]
    firsts = np.sort(np.unique(pairs.groups[ranked], return_index=True)[1])
    shown, values = ranked[firsts[:EXAMPLES_PER_FINDING]], rows[FEATURE_PREFIX + excess.feature]
    return [
        example(
            pairs.table,
            {better: "preferred by the labels", worse: "ranked lower by the labels"},
            f"For {excess.feature} they measure {values[better]:,g} and {values[worse]:,g}.",
        )
        for better, worse in np.c_[pairs.better[shown], pairs.worse[shown]].tolist()
    ]


def _tallies(pairs: Contrasts, differences: Floats) -> Iterator[tuple[str, Floats, Floats]]:
    """Wins and pairs by group."""
    for way, counted in ((RIGHT_WAY, differences > 0), (WRONG_WAY, differences < 0)):
        groups = pairs.groups[counted]
        wins = np.bincount(groups, pairs.wins[counted]).astype(float)
        yield way, wins, np.bincount(groups).astype(float)
