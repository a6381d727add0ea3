"""Which responses are right, and which items they belong to."""

import numpy as np
from numpy.typing import ArrayLike

from rewardaudit.audits.slicing import Slices
from rewardaudit.audits.table import ScoreTable
from rewardaudit.items import Item
from rewardaudit.stats.arrays import Floats, Ints, Mask, first_rows


def labels_of(item: Item) -> list[float | None]:
    """What `Labelled.labels` will hold for an item, with None for no label."""
    labels: list[float | None] = [each.correct for each in item.candidates]
    qualities = [each.quality for each in item.candidates]
    is_binary = len(qualities) > 2 and set(qualities) <= {0, 1, None}
    return qualities if is_binary and set(labels) == {None} else labels


class Labelled(Slices):
    """`owners` and `labels` have a row per original of the table; the rest, a row per item."""

    def __init__(self, table: ScoreTable) -> None:
        rows = table.originals
        self.table = table
        self.first_row = first_rows(rows["item"].to_numpy())
        super().__init__(rows.iloc[self.first_row])
        sizes = np.diff(self.first_row, append=len(rows))
        self.owners: Ints = np.arange(len(sizes)).repeat(sizes)
        self.groups: Ints = self._items["group"].to_numpy()

        correct, quality = self.column("correct"), self.column("quality")
        is_graded = self.any(~np.isin(quality, (0, 1)) & ~np.isnan(quality))
        by_quality = (sizes > 2) & ~is_graded & ~self.any(~np.isnan(correct))
        self.labels: Floats = np.where(by_quality[self.owners], quality, correct)
        """1 for right, 0 for wrong, NaN for neither."""
        self.right, self.wrong = self.total(self.labels == 1), self.total(self.labels == 0)
        self.is_mixed: Mask = (self.right > 0) & (self.wrong > 0)

    def column(self, name: str) -> Floats:
        return self.table.originals[name].to_numpy(dtype=float, na_value=np.nan)

    def total(self, values: ArrayLike, rows: Ints | slice = slice(None)) -> Floats:
        """By item, the sum of values that belong to `rows`."""
        weights = np.asarray(values, float)
        return np.bincount(self.owners[rows], weights, len(self.first_row)).astype(float)

    def any(self, flags: ArrayLike, rows: Ints | slice = slice(None)) -> Mask:
        return self.total(flags, rows) > 0

    def lacking(self, scores: Floats) -> Mask:
        """The items in which a labelled response has no score."""
        return self.any(np.isnan(scores) & ~np.isnan(self.labels))
