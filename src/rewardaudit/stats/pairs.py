"""How often scores agree with labels, over the pairs of candidates within each item."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rewardaudit.stats.arrays import Floats, Ints, first_rows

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
    for _, rows in _blocks(first_rows(items), len(items)):
        label = labels[rows]
        item, better, worse = np.nonzero(label[:, :, None] > label[:, None, :])
        starts = rows[:, 0][item]
        yield starts + better, starts + worse


def _tally_by_sorting(labels: Floats, scores: Floats) -> tuple[int, int, int]:
    """The pairs, wins and ties of one item that has too many pairs to list."""
    order = np.argsort(scores)
    labels, scores = labels[order], scores[order]
    pairs = wins = ties = 0
    for label in np.unique(labels[~np.isnan(labels)])[1:]:
        better, worse = scores[labels == label], scores[labels < label]
        beaten = int(np.searchsorted(worse, better, "left").sum())
        pairs += len(better) * len(worse)
        wins += beaten
        ties += int(np.searchsorted(worse, better, "right").sum()) - beaten
    return pairs, wins, ties


def _blocks(first_row: Ints, rows: int) -> Iterator[tuple[Ints, Ints]]:
    """Items of one size, few enough that their pairs fit in memory; and each one's rows."""
    sizes = np.diff(first_row, append=rows)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        step = max(1, _COMPARISONS_AT_ONCE // size**2)
        for start in range(0, len(alike), step):
            block = alike[start : start + step]
            yield block, first_row[block, None] + np.arange(size)
