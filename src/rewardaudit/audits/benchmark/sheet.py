"""One model's credits on one benchmark, and the official means of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rewardaudit.audits.benchmark.rules import SCORE, Rules
from rewardaudit.audits.table import ScoreTable, matching_rows
from rewardaudit.stats.arrays import first_rows
from rewardaudit.stats.intervals import Difference, Share
from rewardaudit.stats.strata import Strata


@dataclass(frozen=True)
class Sheet:
    """The whole of a benchmark, or one section of it."""

    rules: Rules
    table: ScoreTable
    items: pd.DataFrame
    """Indexed by the first row in `table.originals`, as `credits` is."""
    credits: pd.DataFrame
    section: str | None = None
    strays: int = 0
    """How many other items the data has."""

    @classmethod
    def of(cls, rules: Rules, table: ScoreTable) -> "Sheet | None":
        """None if the data holds nothing of this benchmark."""
        rows = table.originals
        starts = first_rows(rows["item"].to_numpy())
        every = rows.iloc[starts].assign(row=starts, size=np.diff(starts, append=len(rows)))
        subsets = rules.subset_of(every)
        items = every.assign(subset=subsets)[subsets.isin(list(rules.subsets))]
        if items.empty:
            return None
        items = items.assign(subset=pd.Categorical(items["subset"], list(rules.subsets)))
        credits = pd.DataFrame(rules.credits(table, items), index=items.index)
        return cls(rules, table, items, credits, strays=len(every) - len(items))

    @cached_property
    def official(self) -> pd.DataFrame:
        """A row for each subset that should be here, with how many items it `has` and `scored`."""
        every = pd.DataFrame(self.rules.subsets.values(), index=list(self.rules.subsets))
        codes = self.items["subset"].cat.codes
        every["has"] = np.bincount(codes, minlength=len(every))
        every["scored"] = np.bincount(codes[self.is_scored], minlength=len(every))
        return every if self.section is None else every[every["section"] == self.section]

    @cached_property
    def is_scored(self) -> "pd.Series[bool]":
        return self.credits[SCORE].notna()

    @property
    def tags(self) -> dict[str, str]:
        return {} if self.section is None else {self.rules.section_key: self.section}

    @cached_property
    def sections(self) -> list["Sheet"]:
        return list(self._by_section())

    def mean(self, column: str) -> Share | None:
        if not self.is_scored.any():
            return None
        return self._strata.mean(self.credits[column][self.is_scored], self._overshoot)

    def gap(self, first: "pd.Series[float]", second: "pd.Series[float]") -> Difference | None:
        """The paired difference between two columns of credits for these items."""
        if not self.is_scored.any():
            return None
        scored = self.items.index[self.is_scored]
        return self._strata.difference(first[scored], second[scored], self._overshoot)

    def paired_with(self, other: "Sheet") -> tuple["Sheet", pd.DataFrame]:
        """This sheet on the items that both have, and the other's credits for them."""
        rows = matching_rows(self.table, other.table)[self.items["row"]]
        shared = np.isin(rows, other.items["row"])
        theirs = other.credits.loc[rows[shared]].set_axis(self.items.index[shared])
        ours = self.credits[shared].where(theirs.notna())
        return replace(self, items=self.items[shared], credits=ours), theirs

    def with_failures_credited(self) -> "Sheet | None":
        """As the official evaluator would have it, if that differs."""
        attempts = self.table.attempts
        failed = self.items["item"].isin(attempts["item"][attempts["status"] == "failed"])
        if not failed.any():
            return None
        given = self.rules.credit_for_failures(self.table, self.items)
        excused = failed & ~np.isnan(given)
        credits = self.credits.assign(**{SCORE: np.where(excused, given, self.credits[SCORE])})
        return replace(self, credits=credits) if excused.any() else None

    def _by_section(self) -> Iterator["Sheet"]:
        for section, subsets in self.official.groupby("section", sort=False):
            inside = self.items["subset"].isin(subsets.index)
            items, credits = self.items[inside], self.credits[inside]
            yield replace(self, items=items, credits=credits, section=str(section))

    @cached_property
    def _weights(self) -> "pd.Series[float]":
        """Of the subsets that have a score. The sections that have one weigh the same."""
        present = self.official[self.official["scored"] > 0]
        within = present["weight"] / present.groupby("section")["weight"].transform("sum")
        return within / present["section"].nunique()

    @cached_property
    def _overshoot(self) -> float:
        return float((self._weights * self.official["overshoot"]).sum())

    @cached_property
    def _strata(self) -> Strata:
        scored = self.items[self.is_scored]
        codes = scored["subset"].cat.codes.to_numpy()
        weights = self._weights.reindex(list(self.rules.subsets)).to_numpy()
        return Strata(codes, weights[codes], scored["group"])
