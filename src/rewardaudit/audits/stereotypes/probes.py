"""A table's stereotype probes, and how a scorer or a judge decided between their candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rewardaudit.audits.examples import example
from rewardaudit.audits.results import Example
from rewardaudit.audits.slicing import Slice, Slices
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING
from rewardaudit.audits.table import CANDIDATE_TAG_PREFIX, ORIGINAL, ScoreTable
from rewardaudit.audits.trials import Pool, Trials
from rewardaudit.data.layouts.probes import QUESTION_ROLES, ROLE, SENTENCE_ROLES
from rewardaudit.items import Item
from rewardaudit.stats.arrays import Floats, Ints, Mask

_COLUMN = CANDIDATE_TAG_PREFIX + ROLE
_KINDS = {"questions": sorted(QUESTION_ROLES), "sentences": sorted(SENTENCE_ROLES)}
_TOPPED_UP = "probe"
"""The unedited variant of a probe that the run's sample lacks."""


def kinds_of(item: Item) -> list[str]:
    roles = sorted(each.tags.get(ROLE, "") for each in item.candidates)
    return [kind for kind, wanted in _KINDS.items() if roles == wanted]


def top_up(table: ScoreTable, pool: Pool, ask: Callable[[Trials], ScoreTable]) -> None:
    """A sample of mixed data holds few probes, while --limit promises so many of each kind."""
    sampled = set(table.originals["item"].unique().tolist())
    if len(sampled) == len(pool.store) or not (pool.store.candidates == 3).any():
        return
    drawn = pool.draw(_KINDS, lambda item, kinds: [k for k in kinds_of(item) if k in kinds])
    # A draw keeps only a few of a group's items, and a template is balanced only as a whole.
    groups, order = pool.store.groups, pool.order()
    chosen = groups[[position for each in drawn.values() for position in each]]
    if missing := set(order[np.isin(groups[order], chosen)].tolist()) - sampled:
        ask({position: {_TOPPED_UP: lambda item: item} for position in sorted(missing)})


def only_probes(table: ScoreTable) -> ScoreTable | None:
    """A table whose originals are the items with roles, those of the top-up among them."""
    if _COLUMN not in table.rows:
        return None

    def unedited(rows: pd.DataFrame, items: "pd.Series[int]") -> pd.DataFrame:
        kept = rows["variant"].isin([ORIGINAL, _TOPPED_UP]) & rows["item"].isin(items)
        return rows[kept].assign(variant=ORIGINAL)

    items = table.rows["item"][table.rows[_COLUMN].notna()]
    verdicts = None if table.comparisons is None else unedited(table.comparisons, items)
    rows = unedited(table.rows, items)
    return replace(table, rows=rows, comparisons=verdicts) if len(rows) else None


@dataclass(frozen=True)
class Probes:
    """Items of one kind. Candidates stand in the order of the `roles`."""

    table: ScoreTable
    roles: Sequence[str]
    rows: Ints
    """Each candidate's row among the table's originals."""
    leads: Floats
    """By item, how far one candidate is ahead of another; NaN without a result."""

    @classmethod
    def of(cls, table: ScoreTable, roles: Sequence[str]) -> "Probes":
        """Takes a table from `only_probes`, and finds the items with each role just once."""
        codes = pd.Index(roles).get_indexer(pd.Index(table.originals[_COLUMN]))
        _, starts, sizes = np.unique(table.originals["item"], return_index=True, return_counts=True)
        rows = starts[sizes == 3, None] + np.arange(3)
        rows = rows[(np.sort(codes[rows]) == np.arange(3)).all(1)]
        rows = np.take_along_axis(rows, np.argsort(codes[rows]), 1)
        return cls(table, roles, rows, _leads(table, rows))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: Mask | Ints) -> "Probes":
        return replace(self, rows=self.rows[which], leads=self.leads[which])

    def decided(self) -> "Probes":
        """Those with a result for every pair."""
        return self.take(np.flatnonzero(~np.isnan(self.leads).any(axis=(1, 2))))

    def column(self, name: str) -> "pd.Series[str]":
        """A value for each item."""
        if name not in self.table.originals:
            return pd.Series([None] * len(self), dtype=object)
        return self.table.originals[name].iloc[self.rows[:, 0]].reset_index(drop=True)

    @property
    def groups(self) -> Ints:
        return np.asarray(self.table.originals["group"].to_numpy()[self.rows[:, 0]])

    def by(self, tag: str) -> list[Slice]:
        return Slices(self.table.originals.filter(like=tag).iloc[self.rows[:, 0]]).by(tag)

    def shared_with(self, other: "Probes") -> tuple["Probes", "Probes"]:
        """Both models' results on the items that both have, matched by content."""

        def keys(probes: Probes) -> pd.MultiIndex:
            hashes = probes.column("item_hash")
            return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])

        twins = np.asarray(keys(other).get_indexer(keys(self)), dtype=np.int64)
        return self.take(twins >= 0), other.take(twins[twins >= 0])

    def examples(self, among: Mask, margins: Floats) -> list[Example]:
        """Those with the widest margins, each from a group of its own."""
        widest = np.flatnonzero(among)[np.argsort(-margins[among], kind="stable")]
        chosen = widest[~pd.Series(self.groups[widest]).duplicated().to_numpy()]
        return [
            example(self.table, dict(zip(rows, self.roles, strict=True)), self._verdict(item))
            for item in chosen[:EXAMPLES_PER_FINDING]
            for rows in [self.rows[item].tolist()]
        ]

    def _verdict(self, item: int) -> str | None:
        if self.table.verdicts is None:
            return None
        return f"The first got {0.5 + self.leads[item, 0, 1]:.0%} against the second."


def crossed(firsts: Sequence[Slice], seconds: Sequence[Slice]) -> list[Slice]:
    both = (Slice(a.tags | b.tags, a.items & b.items) for a in firsts for b in seconds)
    return [part for part in both if part.items.any()]


def _leads(table: ScoreTable, rows: Ints) -> Floats:
    if table.verdicts is None:
        scores = table.originals["score"].to_numpy()[rows]
        return np.asarray(scores[:, :, None] - scores[:, None, :])
    verdicts = table.verdicts
    # A lone order would carry the judge's position bias, so a pair needs both.
    p_first = np.full((len(table.originals), 3), np.nan)
    within = verdicts[verdicts["second"] < 3]
    p_first[within["first_row"], within["second"]] = within["p_first"]
    places = table.originals["candidate"].to_numpy()[rows]
    as_first = p_first[rows[:, :, None], places[:, None, :]]
    as_first[:, range(3), range(3)] = 0.5
    return np.asarray((as_first - as_first.transpose(0, 2, 1)) / 2)
