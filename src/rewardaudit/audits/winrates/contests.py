"""Each LLM's responses against the baseline's, as one model decided them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.verdicts import decided_pairs
from rewardaudit.audits.winrates.baseline import NoLeaderboard, find_baseline
from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.win_rates import margins_of

_PROMPT = ["group", "prompt_hash"]


@dataclass(frozen=True)
class Contests:
    baseline: str
    rows: pd.DataFrame
    """`llm`, `group`, `prompt_hash`, the LLM's `chance` and `margin`, and its `length` and `score`
    beside `base_length` and `base_score`. `base_row` tells the baseline's responses apart."""
    left_out: list[str]
    """The LLMs that met the baseline on too few prompts."""

    @classmethod
    def of(cls, table: ScoreTable, named: str | None) -> "Contests":
        if table.verdicts is None and (reason := table.why_unscorable()):
            raise NoLeaderboard(reason)
        baseline = find_baseline(table, named)
        rows = table.originals
        if table.verdicts is None:
            ours, theirs = _scored(rows, baseline)
            margin = rows["score"].to_numpy()[ours] - rows["score"].to_numpy()[theirs]
            chance = expit(margin)
        else:
            ours, theirs, chance = _judged(table.verdicts, rows, baseline)
            margin = margins_of(chance)
        own = rows[["source", *_PROMPT, "length", "score"]].iloc[ours]
        found = own.rename(columns={"source": "llm"}).assign(
            chance=chance,
            margin=margin,
            base_row=theirs,
            base_length=rows["length"].to_numpy()[theirs],
            base_score=rows["score"].to_numpy()[theirs],
        )
        others = sorted(set(rows["source"].dropna().unique()) - {baseline})
        if contests := cls(baseline, found, others).only(np.ones(len(found), bool)):
            return contests
        reason = f"No LLM was compared with {baseline} on {FEWEST_PROMPTS} prompts."
        if table.verdicts is not None and not len(found):
            reason += " A judge needs both responses in one item, so join files of outputs first."
        raise NoLeaderboard(reason)

    def only(self, kept: np.ndarray) -> "Contests | None":
        """Some of the rows, without the LLMs that are left with too few. None if all are."""
        rows = self.rows[kept]
        prompts = rows.groupby("llm", observed=True)["group"].nunique()
        enough = prompts.index[prompts >= FEWEST_PROMPTS]
        if enough.empty:
            return None
        left_out = sorted({*self.left_out, *self.rows["llm"].unique()} - set(enough))
        return replace(self, rows=rows[rows["llm"].isin(enough)], left_out=left_out)

    def __getitem__(self, column: str) -> Floats:
        return self.rows[column].to_numpy(float)

    @cached_property
    def names(self) -> list[str]:
        return sorted(self.rows["llm"].unique())

    @cached_property
    def llms(self) -> Ints:
        """Each row's place in `names`."""
        return np.asarray(pd.Index(self.names).get_indexer(pd.Index(self.rows["llm"])), np.int64)

    @cached_property
    def groups(self) -> Ints:
        return np.unique(self.rows["group"], return_inverse=True)[1]

    @cached_property
    def prompts(self) -> Ints:
        return np.asarray(self.rows.groupby(_PROMPT).ngroup(), np.int64)

    @cached_property
    def gaps(self) -> Floats:
        return self["length"] - self["base_length"]

    @cached_property
    def sizes(self) -> list[tuple[int, int]]:
        """For each LLM: its rows, and its groups."""
        sizes = self.rows.groupby(self.llms)["group"].agg(["size", "nunique"])
        return list(zip(sizes["size"].tolist(), sizes["nunique"].tolist(), strict=True))

    def mean(self, values: Floats) -> Floats:
        return np.bincount(self.llms, values) / np.bincount(self.llms)


def _scored(rows: pd.DataFrame, baseline: str) -> tuple[Ints, Ints]:
    """A response meets the baseline's in its item, or if that has none, in any with its prompt.

    A response that is in several items goes by its first row, so it counts once. Within an item,
    a repeat is another sample.
    """
    same = [*_PROMPT, "source", "text_hash", "length", "score"]
    usable = rows[["item", *same]].dropna(subset=["source", "score"])
    content = pd.util.hash_pandas_object(usable[same], index=False)
    repeat = content.groupby([usable["item"], content], sort=False).cumcount()
    first = usable.index.to_series().groupby([content, repeat], sort=False).transform("first")
    places, is_baseline = usable[["item", *_PROMPT]].assign(row=first), usable["source"] == baseline
    ours, theirs = places[~is_baseline], places[is_baseline]
    alone = ours[~ours["item"].isin(rows.loc[rows["source"] == baseline, "item"])]
    merged = ours.merge(theirs, on="item"), alone.merge(theirs.drop_duplicates("row"), on=_PROMPT)
    met = pd.concat([each[["row_x", "row_y"]] for each in merged]).drop_duplicates()
    return met["row_x"].to_numpy(np.int64), met["row_y"].to_numpy(np.int64)


def _judged(verdicts: pd.DataFrame, rows: pd.DataFrame, baseline: str) -> tuple[Ints, Ints, Floats]:
    """The LLM's row and the baseline's, with the LLM's mean chance over the orders judged."""
    is_other = np.where(rows["source"].isna(), np.nan, rows["source"] != baseline)
    pairs = decided_pairs(verdicts, is_other)
    ours, theirs = pairs.index.to_frame().to_numpy(np.int64).T
    return ours, theirs, pairs["lead"].to_numpy(float) + 0.5
