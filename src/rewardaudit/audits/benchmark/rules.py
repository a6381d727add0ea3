"""What a benchmark must define: which items are its own, and the credit that each one earns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from rewardaudit.audits.benchmark.sections import Subset
from rewardaudit.audits.results import Analysis, MetricInfo
from rewardaudit.audits.table import TAG_PREFIX, ScoreTable
from rewardaudit.stats.arrays import Floats

if TYPE_CHECKING:
    from rewardaudit.audits.benchmark.sheet import Sheet

AUDIT = "benchmark"
SCORE = "score"


class Figure(NamedTuple):
    """A metric, from one column of credits."""

    info: MetricInfo
    column: str
    tags: Mapping[str, str] = {}
    """A figure that has tags of its own is not also given by section."""


class Rules(ABC):
    """`items` is each item's first row of `table.originals`, with that `row` and its `size`."""

    title: ClassVar[str]
    subsets: ClassVar[Mapping[str, Subset]]
    figures: ClassVar[tuple[Figure, ...]]
    """The overall score comes first."""
    section_key: ClassVar[str] = "section"
    needs_scores: ClassVar[tuple[str, ...]] = ()
    """The subsets on which a pairwise judge earns no credit."""

    @abstractmethod
    def subset_of(self, items: pd.DataFrame) -> "pd.Series[str]":
        """Each item's subset, official or not; null for an item of another benchmark."""

    @abstractmethod
    def credits(self, table: ScoreTable, items: pd.DataFrame) -> Mapping[str, Floats]:
        """By column, for items that have a `subset`. NaN where a score or a verdict is lacking."""

    def credit_for_failures(self, table: ScoreTable, items: pd.DataFrame) -> Floats:
        """What the official evaluator would give each item if it had a failure, or NaN."""
        return np.full(len(items), np.nan)

    def extras(self, sheet: "Sheet") -> Analysis:
        """The findings and plots that only this benchmark has."""
        return Analysis()


def tag(items: pd.DataFrame, name: str) -> "pd.Series[str]":
    column = items.get(TAG_PREFIX + name)
    return pd.Series(column, index=items.index, dtype="string")
