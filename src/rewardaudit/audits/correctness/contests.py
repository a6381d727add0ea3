"""How the right responses of each item fare against the wrong ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rewardaudit.audits.correctness.labels import Labelled
from rewardaudit.audits.verdicts import over_orders
from rewardaudit.stats.arrays import Floats, Mask
from rewardaudit.stats.intervals import Share, mean_share, share
from rewardaudit.stats.pairs import tally_pairs


@dataclass(frozen=True)
class Contests:
    """A row per item. One with a failure has no outcome: without it, the rest could be easier."""

    items: Labelled
    is_ranked: Mask
    """Whether every right response met every wrong one."""
    ahead: Floats
    """The wrong responses that beat the best right one."""
    not_behind: Floats
    """Those that beat it or tie with it."""
    pairs: Floats
    wins: Floats
    pick: Floats
    """The chance of picking a right response, if ties break at random. A judge picks from two."""
    chance: Floats
    """The same, for a pick at random."""

    @classmethod
    def of(cls, items: Labelled, failures_lose: bool = False) -> "Contests":
        if items.table.verdicts is not None:
            return cls._of_verdicts(items, conflicts(items, items.table.verdicts), failures_lose)
        scores = items.column("score")
        if failures_lose:
            failed = items.table.originals["status"] == "failed"
            scores = np.where(failed, np.where(items.labels == 1, -np.inf, np.inf), scores)
        return cls.of_scores(items, scores)

    @classmethod
    def of_scores(cls, items: Labelled, scores: Floats) -> "Contests":
        is_ranked = items.is_mixed & ~items.lacking(scores)
        right, wrong = items.labels == 1, items.labels == 0
        best = np.fmax.reduceat(np.where(right, scores, np.nan), items.first_row)[items.owners]
        ahead, level = items.total(wrong & (scores > best)), items.total(wrong & (scores == best))
        leaders = items.total(right & (scores == best))
        labels = np.where(is_ranked[items.owners], items.labels, np.nan)
        tally = tally_pairs(items.owners, labels, scores)
        pick = (ahead == 0) * leaders / (leaders + level).clip(1)
        chance = items.right / (items.right + items.wrong).clip(1)
        return cls(items, is_ranked, ahead, ahead + level, tally.pairs, tally.wins, pick, chance)

    @classmethod
    def _of_verdicts(cls, items: Labelled, met: pd.DataFrame, failures_lose: bool) -> "Contests":
        if not failures_lose:
            met = met[
                ~items.any(met["failed"], met["right"].to_numpy())[items.owners[met["right"]]]
            ]
        rows, lost = met["right"].to_numpy(), met["failed"].to_numpy()
        lead, win = np.where(lost, -1, met["lead"]), np.where(lost, 0, met["win"])

        def fewest(flags: Mask) -> Floats:
            counts = np.bincount(rows, flags, len(items.labels))
            of_right = np.where(items.labels == 1, counts, np.inf)
            by_item: Floats = np.minimum.reduceat(of_right, items.first_row)
            return by_item

        pairs = items.total(np.ones(len(rows)), rows)
        return cls(
            items,
            is_ranked=items.is_mixed & (pairs == items.right * items.wrong),
            ahead=fewest(lead < 0),
            not_behind=fewest(lead <= 0),
            pairs=pairs,
            wins=items.total(win, rows),
            pick=items.total((np.sign(lead) + 1) / 2, rows) / pairs.clip(1),
            chance=np.full(len(pairs), 0.5),
        )

    @property
    def hits(self) -> Floats:
        return np.where(self.not_behind == 0, 1.0, 0.0)

    @property
    def reciprocal_ranks(self) -> Floats:
        return 1 / (1 + self.not_behind)

    def accuracy(self, part: Mask) -> Share | None:
        return self._over_items(self.hits, part)

    def accuracy_with_ties(self, part: Mask) -> Share | None:
        return self._over_items((self.ahead == 0).astype(float), part)

    def mrr(self, part: Mask) -> Share | None:
        counted = part & self.is_ranked
        return mean_share(self.reciprocal_ranks[counted], self.items.groups[counted])

    def pair_accuracy(self, part: Mask) -> Share | None:
        return share(self.wins[part], self.pairs[part], self.items.groups[part])

    def _over_items(self, hits: Floats, part: Mask) -> Share | None:
        counted = part & self.is_ranked
        return share(hits[counted], counted[counted], self.items.groups[counted])


def conflicts(items: Labelled, verdicts: pd.DataFrame) -> pd.DataFrame:
    """`over_orders`, with a column each for the rows of the `right` and the `wrong` response."""
    return over_orders(verdicts, items.labels).rename_axis(["right", "wrong"]).reset_index()
