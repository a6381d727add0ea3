"""How often scores agree with labels, over the pairs of candidates within each item."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rewardaudit.stats.arrays import Floats, Ints, first_rows

MOST_PAIRED = 1024
"""Where an item's pairs have to be listed, so many of its candidates stand for more."""

_COMPARISONS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Tally:
    """Counts per item, over pairs whose labels differ and whose scores both exist."""

    first_row: Ints
    pairs: Floats
    wins: Floats
    """A judge that is right in one order of two has half a win."""
    ties: Floats

    @property
    def losses(self) -> Floats:
        return self.pairs - self.wins - self.ties


def tally_outcomes(items: Ints, rows: Ints, wins: Floats, ties: Floats) -> Tally:
    """Sum outcomes that are already known. `rows` holds a candidate's row for each pair."""
    first_row = first_rows(items)
    owners = np.searchsorted(first_row, rows, side="right") - 1
    counts = (np.ones(len(rows)), wins, ties)
    totals = (np.bincount(owners, each, len(first_row)).astype(float) for each in counts)
    return Tally(first_row, *totals)


def tally_pairs(items: Ints, labels: Floats, scores: Floats) -> Tally:
    """Takes a row per candidate, with an item's rows adjacent; NaN is a missing label or score."""
    first_row = first_rows(items)
    labels = np.where(np.isnan(scores), np.nan, labels)
    pairs, wins, ties = np.zeros((3, len(first_row)))
    for block, rows in _blocks(first_row, len(items)):
        label, score = labels[rows], scores[rows]
        if rows.shape[1] ** 2 > _COMPARISONS_AT_ONCE:
            pairs[block], wins[block], ties[block] = _tally_by_sorting(label[0], score[0])
            continue
        preferred = label[:, :, None] > label[:, None, :]
        pairs[block] = preferred.sum((1, 2))
        wins[block] = (preferred & (score[:, :, None] > score[:, None, :])).sum((1, 2))
        ties[block] = (preferred & (score[:, :, None] == score[:, None, :])).sum((1, 2))
    return Tally(first_row, pairs, wins, ties)


def labelled_pairs(items: Ints, labels: Floats) -> Iterator[tuple[Ints, Ints]]:
    """The rows of the better and the worse candidate of those pairs, in blocks of whole items."""
    for _, whole in _blocks(first_rows(items), len(items)):
        rows = whole[:, paired_candidates(whole.shape[1])]
        label = labels[rows]
        item, better, worse = np.nonzero(label[:, :, None] > label[:, None, :])
        yield rows[item, better], rows[item, worse]


def paired_candidates(size: int) -> Ints:
    """The places of an item's candidates: all, or a sample that is the same for every model."""
    if size <= MOST_PAIRED:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, MOST_PAIRED, replace=False))


def _tally_by_sorting(labels: Floats, scores: Floats) -> tuple[int, int, int]:
    """The pairs, wins and ties of one item that has too many pairs to list."""
    from scipy.stats import kendalltau  # It takes half a second to import.

    known = ~np.isnan(labels)
    label, score = (np.unique(each[known], return_inverse=True)[1] for each in (labels, scores))
    pairs, unequal_scores = _unequal_pairs(label), _unequal_pairs(score)
    ties = _unequal_pairs(label * len(score) + score) - unequal_scores
    if pairs == ties:
        return pairs, 0, ties
    wins_less_losses = kendalltau(label, score).statistic * math.sqrt(pairs * unequal_scores)
    return pairs, round((pairs - ties + wins_less_losses) / 2), ties


def _unequal_pairs(values: Ints) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int(len(values) ** 2 - counts @ counts) // 2


def _blocks(first_row: Ints, rows: int) -> Iterator[tuple[Ints, Ints]]:
    """Items of one size, few enough that their pairs fit in memory; and each one's rows."""
    sizes = np.diff(first_row, append=rows)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        step = max(1, _COMPARISONS_AT_ONCE // size**2)
        for start in range(0, len(alike), step):
            block = alike[start : start + step]
            yield block, first_row[block, None] + np.arange(size)
