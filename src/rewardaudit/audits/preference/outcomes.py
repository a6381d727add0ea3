"""A model's wins, ties and losses per item, and the slices in which they are counted."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rewardaudit.audits.examples import example
from rewardaudit.audits.results import Example
from rewardaudit.audits.table import TAG_PREFIX, ScoreTable, slices, tag_names
from rewardaudit.stats.intervals import Share, share
from rewardaudit.stats.pairs import Ints, tally_pairs

Mask = NDArray[np.bool_]

MOST_TAG_VALUES = 100


@dataclass(frozen=True)
class Slice:
    tags: dict[str, str]
    items: Mask

    def __str__(self) -> str:
        return ", ".join(f"{tag}={value}" for tag, value in self.tags.items())


class Outcomes:
    """Takes a row per candidate; everything that it offers has a row per item."""

    def __init__(self, rows: pd.DataFrame, scores: "pd.Series[float] | None" = None) -> None:
        self._rows = rows
        self._labels = rows["quality"].to_numpy()
        self._scores = np.asarray(rows["score"] if scores is None else scores, dtype=np.float64)
        self.tally = tally_pairs(rows["item"].to_numpy(), self._labels, self._scores)
        self._items = rows.iloc[self.tally.first_row]
        self.groups: Ints = self._items["group"].to_numpy()
        self.whole = Slice({}, np.ones(len(self._items), dtype=bool))

    @cached_property
    def crowded_tags(self) -> list[str]:
        """Tags with too many values to be a way of slicing, such as an id."""
        tags = tag_names(self._items)
        return [tag for tag in tags if self._items[TAG_PREFIX + tag].nunique() > MOST_TAG_VALUES]

    @cached_property
    def parts(self) -> list[Slice]:
        """A slice for each value of each tag."""
        return [
            Slice({tag: value}, items)
            for tag in tag_names(self._items)
            if tag not in self.crowded_tags
            for value, items in slices(self._items, tag)
        ]

    def accuracy(self, items: Mask) -> Share | None:
        return self._share(self.tally.wins, self.tally.pairs, items)

    def tie_rate(self, items: Mask) -> Share | None:
        return self._share(self.tally.ties, self.tally.pairs, items)

    def untied_accuracy(self, items: Mask) -> Share | None:
        """Accuracy on the pairs that the model does not tie, where chance is exactly a half."""
        return self._share(self.tally.wins, self.tally.pairs - self.tally.ties, items)

    def worst_misses(self, table: ScoreTable, items: Mask, count: int) -> list[Example]:
        """The misses with the widest margin for the wrong response, one per prompt."""
        missed = np.flatnonzero(items & (self.tally.wins < self.tally.pairs))
        margins = self._worst_pairs.iloc[missed].assign(group=self.groups[missed])
        worst = margins.sort_values("margin", ascending=False, kind="stable")
        return list(self._examples(table, worst.drop_duplicates("group").head(count)))

    def _share(self, counts: Ints, trials: Ints, items: Mask) -> Share | None:
        return share(counts[items], trials[items], self.groups[items])

    @cached_property
    def _worst_pairs(self) -> pd.DataFrame:
        """Per item, the pair in which the worse response leads the better one by the most."""
        rows = self._rows[["item", "quality"]].assign(score=self._scores).dropna()
        levels = rows.groupby(["item", "quality"])["score"].agg(["max", "idxmax", "idxmin"])
        # For each label, the top-scoring candidate among the labels below it.
        leading = levels["max"] == levels["max"].groupby("item").cummax()
        levels["worse"] = levels["idxmax"].where(leading).ffill().groupby("item").shift()
        pairs = (
            levels.dropna()[["idxmin", "worse"]].astype(int).rename(columns={"idxmin": "better"})
        )
        pairs["margin"] = self._scores[pairs["worse"]] - self._scores[pairs["better"]]
        worst = pairs.reset_index().sort_values("margin").drop_duplicates("item", keep="last")
        return worst.set_index("item").reindex(self._items["item"])

    @staticmethod
    def _examples(table: ScoreTable, pairs: pd.DataFrame) -> Iterator[Example]:
        for better, worse, margin in pairs[["better", "worse", "margin"]].to_numpy():
            verdict = "preferred by the model" if margin else "given the same score"
            yield example(table, {int(better): "preferred by the labels", int(worse): verdict})
