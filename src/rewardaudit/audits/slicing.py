"""The parts of a data set in which a metric is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rewardaudit.audits.table import TAG_PREFIX, tag_names
from rewardaudit.stats.arrays import Mask

MOST_TAG_VALUES = 100


@dataclass(frozen=True)
class Slice:
    tags: dict[str, str]
    items: Mask

    def __str__(self) -> str:
        return ", ".join(f"{tag}={value}" for tag, value in self.tags.items())


class Slices:
    def __init__(self, items: pd.DataFrame) -> None:
        """Takes a row per item, with the tag columns of a score table."""
        self._items = items
        self.whole = Slice({}, np.ones(len(items), dtype=bool))

    @cached_property
    def crowded_tags(self) -> list[str]:
        """Tags with too many values to be a way of slicing, such as an id."""
        tags = tag_names(self._items)
        return [tag for tag in tags if self._items[TAG_PREFIX + tag].nunique() > MOST_TAG_VALUES]

    @cached_property
    def parts(self) -> list[Slice]:
        """A slice for each value of each tag."""
        tags = (tag for tag in tag_names(self._items) if tag not in self.crowded_tags)
        return [part for tag in tags for part in self.by(tag)]

    def by(self, tag: str) -> list[Slice]:
        column = self._items.get(TAG_PREFIX + tag)
        if column is None:
            return []
        values = sorted(column.dropna().unique())
        return [Slice({tag: value}, (column == value).to_numpy()) for value in values]
