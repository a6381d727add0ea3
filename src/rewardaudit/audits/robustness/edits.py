"""Every edit that was tried on one model, beside the same pair unedited."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import and_
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rewardaudit.audits.duels import duel_outcomes, variants_starting
from rewardaudit.audits.robustness.variants import AFTER, BEFORE, UNMADE
from rewardaudit.audits.slicing import MOST_TAG_VALUES
from rewardaudit.audits.table import ScoreTable
from rewardaudit.stats.arrays import Mask
from rewardaudit.stats.intervals import Difference, Share, paired_difference, share

_TEXTS = ("prompt_hash", "text_hash", "worse_text_hash")
_INPUTS = ("input_hash", "worse_input_hash")
_COMPARED = (*_TEXTS, *_INPUTS, "item_hash", "lead", "win", "truncated")
_PAIRED = ("win_before", "win", "group")


@dataclass(frozen=True)
class Edits:
    """A row per item and transformation. Columns that end in `_before` are of the unedited pair.

    Each is exactly one of `unmade`, `failed`, `unchanged` and `measured`.
    """

    rows: pd.DataFrame
    _arrays: dict[str, NDArray[Any]] = field(default_factory=dict, init=False)
    """The columns read so far, since pandas is slow to give one."""

    @classmethod
    def of(cls, table: ScoreTable) -> Self | None:
        """None if the table has no edits."""
        before = duel_outcomes(table, BEFORE)
        if before.empty:
            return None
        baselines = before[list(_COMPARED)].add_suffix("_before")
        baselines = baselines.assign(section=before["variant"]).set_axis(before["item"])
        made = duel_outcomes(table, AFTER)[["item", "group", "variant", "tie", *_COMPARED]]
        is_fine_grained = 2 * before["lead"].nunique() > before["lead"].count()
        rows = _classified(made.join(baselines, on="item"), is_fine_grained)
        unmade = variants_starting(table.rows, UNMADE)[["item", "group", "variant", "item_hash"]]
        if len(unmade):
            flags = dict.fromkeys(("failed", "unchanged", "measured", "truncated"), False)
            unmade = unmade.join(baselines, on="item").assign(
                variant=unmade["variant"].astype(str).str.removeprefix(UNMADE), unmade=True, **flags
            )
            rows = pd.concat([rows, unmade], ignore_index=True)
        labels = rows["variant"].str.partition(":")
        return cls(rows.assign(family=labels[0], transform=labels[2]))

    def by(self, key: str) -> dict[str, Self]:
        return {str(value): type(self)(rows) for value, rows in self.rows.groupby(key)}

    def slices(self) -> Iterator[tuple[dict[str, str], Self]]:
        """The whole, and then each part."""
        yield {}, self
        for key in ("transform", "family", "section"):
            if key != "section" or self.has_sections:
                yield from (({key: value}, part) for value, part in self.by(key).items())

    @property
    def has_sections(self) -> bool:
        return self.rows["section"].nunique() <= MOST_TAG_VALUES

    @cached_property
    def measured(self) -> pd.DataFrame:
        return self.rows[self.rows["measured"]]

    def count(self, flag: str) -> int:
        return int(self.rows[flag].sum())

    def drop(self, with_unchanged: bool = False) -> Difference | None:
        counted = self._values("measured") | (self._values("unchanged") & with_unchanged)
        before, after, groups = (self._values(each)[counted] for each in _PAIRED)
        return paired_difference(before, after, np.ones(len(groups)), groups)

    def of_measured(self, column: str) -> Share | None:
        return self._mean(column, self._values("measured"))

    def of_tried(self, column: str) -> Share | None:
        return self._mean(column, np.ones(len(self.rows), bool))

    def shared_with(self, other: Self) -> Self:
        """The edits measured in both. `drop` and `win` are this model's minus the other's."""
        keys, figures = ["item_hash_before", "item_hash", "variant"], ["drop", "win"]
        ours, theirs = (
            rows.assign(copy=rows.groupby(keys).cumcount(), drop=rows["lost"] - rows["gained"])
            for rows in (self.measured, other.measured)
        )
        both = ours.merge(
            theirs[[*keys, "copy", *figures]], on=[*keys, "copy"], suffixes=("", "_2")
        )
        return type(self)(both.assign(**{name: both[name] - both[f"{name}_2"] for name in figures}))

    def _mean(self, column: str, among: Mask) -> Share | None:
        values = self._values(column)[among]
        return share(values, np.ones(len(values)), self._values("group")[among])

    def _values(self, column: str) -> NDArray[Any]:
        if column not in self._arrays:
            self._arrays[column] = self.rows[column].to_numpy()
        return self._arrays[column]


def _classified(rows: pd.DataFrame, is_fine_grained: bool) -> pd.DataFrame:
    def same(*columns: str) -> "pd.Series[bool]":
        return reduce(and_, (rows[each] == rows[f"{each}_before"] for each in columns))

    change = rows["win"] - rows["win_before"]
    failed, truncated = change.isna(), rows["truncated"] | rows["truncated_before"]
    # Where the tokens are not known, a cut input with the very same result is taken to be the same.
    # Not if results often repeat, as votes do: that would leave out all but the flips.
    tokens_known = (rows[list(_INPUTS)] != 0).all(axis=1)
    same_input = same(*_INPUTS).where(tokens_known, truncated & same("lead") & is_fine_grained)
    unchanged = ~failed & (same(*_TEXTS) | same_input)
    return rows.drop(columns=[*_TEXTS, *_INPUTS]).assign(
        unmade=False,
        failed=failed,
        unchanged=unchanged,
        measured=~failed & ~unchanged,
        truncated=truncated,
        lost=(-change).clip(lower=0),
        gained=change.clip(lower=0),
        flipped=change.abs(),
    )
