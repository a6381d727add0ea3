"""Two models' outcomes on each labelled pair that both have one for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rewardaudit.audits.table import ScoreTable, matching_rows
from rewardaudit.audits.verdicts import PAIR, Calls, judged_pairs
from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.intervals import Share, share
from rewardaudit.stats.pairs import labelled_pairs


def shared_calls(first: ScoreTable, second: ScoreTable) -> Iterator[tuple[Calls, Calls]]:
    """In blocks of whole items, so that items with hundreds of candidates fit in memory."""
    theirs = matching_rows(first, second)
    for better, worse in _pairs(first):
        sides = Calls.of(first, better, worse), Calls.of(second, theirs[better], theirs[worse])
        both = ~np.isnan(sides[0].lead) & ~np.isnan(sides[1].lead)
        ours, others = (Calls._make(column[both] for column in side) for side in sides)
        yield ours, others


@dataclass(frozen=True)
class Contest:
    """Totals over the shared pairs, for each of the first table's items."""

    groups: Ints
    pairs: Floats
    gaps: Floats
    """The first model's wins minus the second's."""
    disagreements: Floats

    @classmethod
    def of(cls, first: ScoreTable, second: ScoreTable) -> "Contest":
        rows = first.originals
        _, starts, owners = np.unique(rows["item"], return_index=True, return_inverse=True)
        totals = np.zeros((3, len(starts)))
        for ours, theirs in shared_calls(first, second):
            gaps = ours.win - theirs.win
            for total, values in zip(totals, (None, gaps, np.abs(gaps)), strict=True):
                total += np.bincount(owners[ours.better], values, len(starts))
        return cls(rows["group"].to_numpy()[starts], *totals)

    def disagreement_rate(self) -> Share | None:
        return share(self.disagreements, self.pairs, self.groups)


def _pairs(table: ScoreTable) -> Iterator[tuple[Ints, Ints]]:
    rows = table.originals
    if table.verdicts is None:
        yield from labelled_pairs(rows["item"].to_numpy(), rows["quality"].to_numpy())
    else:
        better, worse = judged_pairs(table, table.verdicts).reset_index()[PAIR].to_numpy(int).T
        yield better, worse
