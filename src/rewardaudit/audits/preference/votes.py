"""Comparisons between responses from different sources, as the labels and the model decide them."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rewardaudit.audits.table import ScoreTable, matching_rows
from rewardaudit.audits.verdicts import decided_pairs
from rewardaudit.items import Item
from rewardaudit.stats.arrays import Floats, Ints, Mask, first_rows
from rewardaudit.stats.pairs import MOST_PAIRED, paired_candidates

MOST_VOTES = 5_000_000

# Half the usual width, since there are millions. A vote is a multiple of a quarter, so it is exact.
_Places = NDArray[np.int32]
_Shares = NDArray[np.float32]


@dataclass(frozen=True)
class Votes:
    """An entry per pair. A vote is 1 for the earlier candidate, 0 for the later, 0.5 for a tie."""

    sources: list[str]
    rows: _Places
    """The two candidates' rows in the table's originals, with shape (2, pairs)."""
    players: _Places
    """Their places in `sources`, with the same shape."""
    items: _Places
    groups: _Places
    labels: _Shares
    model: _Shares
    model_ties: _Shares
    """The share of the pair's verdicts, or of its one comparison of scores, that were ties."""
    is_sample: bool

    @classmethod
    def of(cls, table: ScoreTable) -> "Votes | None":
        """None if no item has labelled and scored responses from two sources."""
        rows = table.originals
        if rows["source"].nunique() < 2:
            return None
        names = sorted(rows["source"].dropna().unique())
        source = pd.Index(names).get_indexer(pd.Index(rows["source"])).astype(np.int32)
        quality = np.where(source >= 0, rows["quality"], np.nan)
        item, group = (
            np.unique(rows[name], return_inverse=True)[1].astype(np.int32)
            for name in ("item", "group")
        )
        if table.verdicts is None:
            score = rows["score"].to_numpy()
            usable = np.flatnonzero(~np.isnan(quality) & ~np.isnan(score))
            pairs, is_sample = _pairs_within_items(usable, item, group, source)
            lead = _leads(score, pairs)
            ties = (lead == 0).astype(np.float32)
        else:
            (pairs, lead, ties), is_sample = _judged(table.verdicts, len(rows)), False
        players, labels = source[pairs], _vote(_leads(quality, pairs))
        places = (pairs, players, item[pairs[0]], group[pairs[0]])
        votes = cls(names, *places, labels, _vote(lead), ties, is_sample)
        votes = votes.only((players[0] != players[1]) & ~np.isnan(labels))
        return votes if len(votes) else None

    def __len__(self) -> int:
        return len(self.labels)

    def only(self, which: Mask | Ints) -> "Votes":
        if which.dtype == bool and which.all():
            return self
        places = np.flatnonzero(which) if which.dtype == bool else which
        kept: dict[str, Any] = {
            name: each.take(places, -1)
            for name, each in vars(self).items()
            if isinstance(each, np.ndarray)
        }
        return replace(self, **kept)

    def among(self, chosen: Ints) -> "Votes":
        """The votes between some of the sources."""
        if len(chosen) == len(self.sources):
            return self
        places = np.full(len(self.sources), -1, np.int32)
        places[chosen] = np.arange(len(chosen))
        players = places[self.players]
        names = [self.sources[index] for index in chosen]
        return replace(self, sources=names, players=players).only(players.min(0) >= 0)

    def per_source(self) -> Ints:
        return np.bincount(self.players.ravel(), minlength=len(self.sources))

    def as_in_ppe(self) -> "Votes":
        """The model's ties go to the later candidate, and each vote is resampled on its own."""
        groups = np.arange(len(self), dtype=np.int32)
        model = np.asarray(self.model - self.model_ties / 2, np.float32)
        return replace(self, model=model, groups=groups)


def common_votes(
    first: ScoreTable, ours: Votes, second: ScoreTable, theirs: Votes
) -> tuple[Votes, Votes]:
    """Two models' votes on the pairs that both decided, by the first table's rows."""
    size, moved = len(second.originals), matching_rows(first, second)[ours.rows]
    if not np.array_equal(moved, theirs.rows):
        wanted = np.where(moved.min(0) >= 0, moved[0] * size + moved[1], -1)
        known = theirs.rows[0].astype(np.int64) * size + theirs.rows[1]
        found = pd.Index(known).get_indexer(pd.Index(wanted))
        ours, theirs = ours.only(found >= 0), theirs.only(found[found >= 0])
    return ours, replace(ours, model=theirs.model, model_ties=theirs.model_ties)


def tied_battles(item: Item) -> list[tuple[int, int]]:
    """The pairs that only a leaderboard needs: those from two sources that the labels tie.

    Answers marked right or wrong are left out, or a judge would compare every two wrong ones.
    """
    named = [
        (index, each)
        for index, each in enumerate(item.candidates)
        if each.source is not None and each.correct is None
    ]
    return [
        (a, b)
        for (a, first), (b, second) in combinations(named, 2)
        if first.label == second.label and first.source != second.source
    ]


def _leads(values: Floats, pairs: _Places) -> _Shares:
    return np.asarray(np.sign(values[pairs[0]] - values[pairs[1]]), np.float32)


def _vote(leads: _Shares) -> _Shares:
    return np.asarray((leads + 1) / 2, np.float32)


def _pairs_within_items(
    rows: Ints, item: _Places, group: _Places, source: _Places
) -> tuple[_Places, bool]:
    """Every two of these rows in an item with several sources, and whether they are a sample."""
    starts = first_rows(item[rows].astype(np.int64))
    sizes = np.diff(starts, append=len(rows))
    mixed = np.minimum.reduceat(source[rows], starts) < np.maximum.reduceat(source[rows], starts)
    groups = group[rows[starts]]
    # Groups are numbered in the order of their hashes, so the first ones are a random sample.
    paired = sizes.clip(max=MOST_PAIRED)
    per_group = np.bincount(groups, mixed * paired * (paired - 1) / 2)
    kept = mixed & (per_group.cumsum() - per_group < MOST_VOTES)[groups]
    blocks = [np.zeros((2, 0), np.int64)]
    for size in np.unique(sizes[kept]):
        places = paired_candidates(size)
        offsets = places[np.array(np.triu_indices(len(places), 1))][:, None]
        blocks.append((starts[kept & (sizes == size), None] + offsets).reshape(2, -1))
    is_sample = (mixed & (~kept | (paired < sizes))).any()
    return rows.astype(np.int32)[np.hstack(blocks)], bool(is_sample)


def _judged(verdicts: pd.DataFrame, rows: int) -> tuple[_Places, _Shares, _Shares]:
    """Pairs, with the earlier candidate's lead and the share of ties over the orders judged."""
    pairs = decided_pairs(verdicts, -np.arange(rows, dtype=float))
    wins, ties = (pairs[each].to_numpy(np.float32) for each in ("win", "tie"))
    return pairs.index.to_frame().to_numpy(np.int32).T, 2 * wins + ties - 1, ties
