"""The items over which a best-of-N curve is drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rewardaudit.audits.correctness.labels import Labelled
from rewardaudit.plurals import counted
from rewardaudit.stats.arrays import Floats, Ints, Mask
from rewardaudit.stats.best_of_n import best_of_n, grid
from rewardaudit.stats.discoveries import FEWEST_PROMPTS


@dataclass(frozen=True)
class Pool:
    """The same items serve at every n, or a change of items could pass for a peak."""

    items: Labelled
    members: Mask
    rows: Ints
    """The members' responses, as rows of the table's originals."""
    k: int
    unscored: int
    """Items that would be members if they had all their scores."""
    smaller: int
    """Items with several responses, but fewer than k."""

    @classmethod
    def of(cls, items: Labelled, offered: Mask, *scores: Floats) -> "Pool | None":
        """Of the items whose `offered` responses all have each of these scores."""
        sizes = items.total(offered).astype(np.int64)
        is_whole = ~items.any(offered & np.isnan(scores).any(0))
        k = _depth(sizes[is_whole])
        if k is None:
            return None
        members = is_whole & (sizes >= k)
        rows = np.flatnonzero(offered & members[items.owners])
        unscored, smaller = ~is_whole & (sizes >= k), (sizes > 1) & (sizes < k)
        return cls(items, members, rows, k, int(unscored.sum()), int(smaller.sum()))

    @classmethod
    def labelled(cls, items: Labelled, *scores: Floats) -> "Pool | None":
        return cls.of(items, ~np.isnan(items.labels), *scores)

    @cached_property
    def ns(self) -> Ints:
        return grid(self.k)

    @cached_property
    def owners(self) -> Ints:
        return self.items.owners[self.rows]

    @cached_property
    def groups(self) -> Ints:
        return self.items.groups[self.members]

    def curve(self, scores: Floats, values: Floats) -> Floats:
        """The value of what the scores pick, with a row per member and a column per n."""
        return best_of_n(self.owners, scores[self.rows], values[self.rows], self.ns)

    def landmarks(self, factor: int) -> list[tuple[int, int]]:
        """The column and the n of each power of `factor`, and of k."""
        wanted = {factor**power for power in range(self.k.bit_length())} | {self.k}
        return [(column, n) for column, n in enumerate(self.ns.tolist()) if n in wanted]

    def __str__(self) -> str:
        size = f"the same {counted(len(self.groups), 'item')}, of {self.k:,} or more responses"
        reasons = {"a score that failed or is missing": self.unscored, "fewer": self.smaller}
        left_out = ", and ".join(f"{n:,} with {reason}" for reason, n in reasons.items() if n)
        return f"{size} (leaving out {left_out})" if left_out else size


def _depth(sizes: Ints) -> int | None:
    """The k that uses the most responses, of those that enough items reach. Pairs come last."""
    sizes = sizes[sizes > 2] if (sizes > 2).any() else sizes[sizes == 2]
    if not len(sizes):
        return None
    depths = np.sort(sizes)[::-1]
    reached_by = np.arange(1, len(depths) + 1)
    is_enough = reached_by >= min(FEWEST_PROMPTS, len(depths))
    return int(depths[(depths * reached_by * is_enough).argmax()])
