"""The labelled pairs of a table, with the model's margin on each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rewardaudit.audits.slicing import MOST_TAG_VALUES
from rewardaudit.audits.table import (
    FEATURE_PREFIX,
    TAG_PREFIX,
    ScoreTable,
    matching_rows,
    tag_names,
)
from rewardaudit.audits.verdicts import Calls, judged_pairs
from rewardaudit.stats.arrays import Floats, Ints, Mask, first_rows

Shape = Callable[[Floats], Floats]

MOST_PAIRS = 500_000

_ITEMS_PER_STRATUM = 20


def damped(values: Floats) -> Floats:
    """log(1 + value), mirrored for a negative one."""
    return np.asarray(np.copysign(np.log1p(np.abs(values)), values))


@dataclass(frozen=True)
class Contrasts:
    table: ScoreTable
    better: Ints
    worse: Ints
    """Both are rows of `table.originals`."""
    margins: Floats
    """The gap in score, or how far a judge's mean probability is above a half."""
    wins: Floats
    is_sample: bool = False

    @classmethod
    def of(cls, table: ScoreTable) -> "Contrasts":
        if table.verdicts is not None:
            pairs = judged_pairs(table, table.verdicts).reset_index()
            better, worse = (pairs[side].to_numpy(np.int64) for side in ("better", "worse"))
            leads, wins = (pairs[each].to_numpy(float) for each in ("lead", "win"))
            return cls(table, better, worse, leads, wins)
        better, worse, is_sample = _neighbours(table.originals)
        scores = table.originals["score"].to_numpy()
        margins = scores[better] - scores[worse]
        return cls(table, better, worse, margins, (margins > 0).astype(float), is_sample)

    def __len__(self) -> int:
        return len(self.margins)

    @cached_property
    def groups(self) -> Ints:
        """Small and dense, and independent of the order of the rows."""
        return dense(self.table.originals["group"].to_numpy()[self.better])

    @property
    def prompts(self) -> int:
        return int(self.groups.max(initial=-1)) + 1

    @cached_property
    def strata(self) -> Ints:
        """The subsets, divided by the other tags for as long as the parts stay large."""
        rows = self.table.originals
        tags = sorted(tag_names(rows), key=lambda tag: tag != "subset")
        starts = first_rows(rows["item"].to_numpy())
        strata = np.zeros(len(starts), dtype=np.int64)
        for tag in tags:
            values = pd.factorize(rows[TAG_PREFIX + tag])[0][starts] + 1
            finer = dense(strata * (values.max() + 1) + values)
            is_subset = tag == "subset" and values.max() <= MOST_TAG_VALUES
            if is_subset or finer.max() < len(starts) / _ITEMS_PER_STRATUM:
                strata = finer
        return np.repeat(strata, np.diff(starts, append=len(rows)))[self.better]

    def label_gaps(self) -> Iterator[Floats]:
        """Curves of the two labels, which take up the reward for quality if labels are graded."""
        labels = self.table.originals["quality"].to_numpy()
        high, low = labels[self.better], labels[self.worse]
        if np.ptp(high) or np.ptp(low):
            high, low = ((each - low.mean()) / (high - low).max() for each in (high, low))
            gap = high - low
            yield from (gap, gap * (high + low), gap**2, gap * (high**2 + high * low + low**2))

    def differences(self, feature: str, shape: Shape = damped) -> Floats:
        """The better response's feature minus the worse one's; NaN if either is unknown."""
        values = shape(self.table.originals[FEATURE_PREFIX + feature].to_numpy(float))
        return np.asarray(values[self.better] - values[self.worse])

    def where(self, kept: Mask) -> "Contrasts":
        if kept.all():
            return self
        columns = ("better", "worse", "margins", "wins")
        return replace(self, **{name: getattr(self, name)[kept] for name in columns})

    def shared_with(self, other: ScoreTable) -> tuple["Contrasts", "Contrasts"]:
        """Those of these pairs that another model decided too: as they are, and as it did."""
        rows = matching_rows(self.table, other)
        *_, wins, margins = Calls.of(other, rows[self.better], rows[self.worse])
        known = ~np.isnan(margins)
        return self.where(known), replace(self, margins=margins, wins=wins).where(known)


def dense(codes: Ints) -> Ints:
    return np.asarray(pd.factorize(codes, sort=True)[0], np.int64)


def luck(rows: pd.DataFrame) -> Ints:
    """A hash for each row, from its content; from its place in the item if it has no text."""
    texts = rows["text_hash"].to_numpy()
    own = np.where(texts == 0, rows["item_hash"] ^ rows["candidate"], rows["group"] ^ texts)
    return np.asarray(pd.util.hash_array(own).view(np.int64))


def _neighbours(rows: pd.DataFrame) -> tuple[Ints, Ints, bool]:
    """All pairs, unless they are too many: then each response meets the next few, in hash order."""
    items, labels = rows["item"].to_numpy(), rows["quality"].to_numpy()
    order = np.flatnonzero(~np.isnan(labels + rows["score"].to_numpy()))
    sizes = np.diff(first_rows(items[order]), append=len(order))
    reach = int(sizes.max(initial=1)) - 1
    is_sample = reach > 1 and sizes @ (sizes - 1) > 2 * MOST_PAIRS
    if is_sample:
        reach = min(reach, max(1, MOST_PAIRS // len(order)))
        order = order[np.argsort((items[order] << 32) | (luck(rows)[order] & 0xFFFFFFFF))]
    pairs = [np.empty((2, 0), np.int64)]
    for step in range(1, reach + 1):
        both = np.array([order[:-step], order[step:]])
        both = both[:, (items[both[0]] == items[both[1]]) & (labels[both[0]] != labels[both[1]])]
        pairs.append(np.where(labels[both[0]] > labels[both[1]], both, both[::-1]))
    better, worse = np.concatenate(pairs, axis=1)
    return better, worse, bool(is_sample)
