"""A model's wins, ties and losses per item."""

import numpy as np
from numpy.typing import ArrayLike

from rewardaudit.audits.slicing import Slices
from rewardaudit.audits.table import ScoreTable, matching_rows, scores_at
from rewardaudit.audits.verdicts import PAIR, Calls, judged_pairs
from rewardaudit.stats.arrays import Floats, Ints, Mask
from rewardaudit.stats.intervals import Share, share
from rewardaudit.stats.pairs import Tally, tally_outcomes, tally_pairs


class Outcomes(Slices):
    """Everything here has a row per item of the table."""

    def __init__(self, table: ScoreTable, tally: Tally) -> None:
        super().__init__(table.originals.iloc[tally.first_row])
        self.tally = tally
        self.groups: Ints = self._items["group"].to_numpy()

    @classmethod
    def of(cls, table: ScoreTable) -> "Outcomes":
        if table.verdicts is None:
            return cls.of_scores(table, table.originals["score"].to_numpy())
        pairs = judged_pairs(table, table.verdicts).reset_index()
        return cls.of_pairs(table, pairs["better"], pairs["win"], pairs["tie"])

    @classmethod
    def of_scores(cls, table: ScoreTable, scores: Floats) -> "Outcomes":
        rows = table.originals
        return cls(table, tally_pairs(rows["item"].to_numpy(), rows["quality"].to_numpy(), scores))

    @classmethod
    def of_pairs(
        cls, table: ScoreTable, rows: ArrayLike, wins: ArrayLike, ties: ArrayLike = 0
    ) -> "Outcomes":
        outcomes = (
            np.broadcast_to(np.asarray(each, float), np.shape(rows)) for each in (wins, ties)
        )
        items = table.originals["item"].to_numpy()
        return cls(table, tally_outcomes(items, np.asarray(rows, np.int64), *outcomes))

    def accuracy(self, items: Mask | slice = slice(None)) -> Share | None:
        return self._share(self.tally.wins, self.tally.pairs, items)

    def tie_rate(self, items: Mask | slice = slice(None)) -> Share | None:
        return self._share(self.tally.ties, self.tally.pairs, items)

    def untied_accuracy(self, items: Mask) -> Share | None:
        """Accuracy on the pairs that the model does not tie, where chance is exactly a half."""
        return self._share(self.tally.wins, self.tally.pairs - self.tally.ties, items)

    def accuracy_with_ties_split(self) -> Share | None:
        """What breaking the ties by a coin flip would give, so that chance is exactly a half."""
        return self._share(self.tally.wins + self.tally.ties / 2, self.tally.pairs, slice(None))

    def accuracy_by_item(self, items: Mask) -> float:
        """With every item that has pairs weighing the same, however many it has."""
        counted = items & (self.tally.pairs > 0)
        return float((self.tally.wins[counted] / self.tally.pairs[counted]).mean())

    def _share(self, counts: Floats, trials: Floats, items: Mask | slice) -> Share | None:
        return share(counts[items], trials[items], self.groups[items])


def common_outcomes(first: ScoreTable, second: ScoreTable) -> tuple[Outcomes, Outcomes]:
    """Both models' outcomes on the pairs that both have one for, by the first table's items."""
    theirs = matching_rows(first, second)
    if first.verdicts is not None:
        better, worse = judged_pairs(first, first.verdicts).reset_index()[PAIR].to_numpy().T
    elif second.verdicts is not None:
        pairs = judged_pairs(second, second.verdicts).reset_index()[PAIR].to_numpy()
        pairs = matching_rows(second, first)[pairs]
        better, worse = pairs[(pairs >= 0).all(1)].T
    else:
        scores = np.array([first.originals["score"], scores_at(second, theirs)])
        scores[:, np.isnan(scores).any(0)] = np.nan
        return Outcomes.of_scores(first, scores[0]), Outcomes.of_scores(first, scores[1])
    sides = Calls.of(first, better, worse), Calls.of(second, theirs[better], theirs[worse])
    wins = np.array([each.win for each in sides])
    both = ~np.isnan(wins).any(0)
    ours, others = (Outcomes.of_pairs(first, better[both], each[both]) for each in wins)
    return ours, others
