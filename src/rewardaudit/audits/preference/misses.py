"""The pairs that a model gets most wrong."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rewardaudit.audits.examples import example
from rewardaudit.audits.preference.outcomes import Outcomes
from rewardaudit.audits.results import Example
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.verdicts import judged_pairs
from rewardaudit.stats.arrays import Ints, Mask, first_rows

_SHOWN_OVERALL, _SHOWN_PER_SLICE, _SLICES_SHOWN = 10, 2, 25


class Misses:
    def __init__(self, table: ScoreTable) -> None:
        self._table = table

    def worst(self, items: Mask, count: int = EXAMPLES_PER_FINDING) -> list[Example]:
        """Those with the widest margin for the wrong response, one per prompt."""
        return [self._example(*pair) for pair in self.pairs(items, count)]

    def to_browse(self, outcomes: Outcomes) -> list[Example]:
        """The worst of all, then of the slices with most misses, which those may not touch."""
        missed = outcomes.tally.pairs - outcomes.tally.wins
        parts = sorted(outcomes.parts, key=lambda part: -missed[part.items].sum())
        pairs = self.pairs(outcomes.whole.items, _SHOWN_OVERALL)
        for part in parts[:_SLICES_SHOWN]:
            pairs += self.pairs(part.items, _SHOWN_PER_SLICE)
        return [self._example(*pair) for pair in dict.fromkeys(pairs)]

    def pairs(self, items: Mask, count: int = EXAMPLES_PER_FINDING) -> list[tuple[int, int, float]]:
        """The same, as the better response's row, the worse one's, and the former's lead."""
        misses = self._ranked[items[self._ranked["owner"]]].drop_duplicates("group").head(count)
        return [(row["better"], row["worse"], row["lead"]) for row in misses.to_dict("records")]

    def rows(self) -> Ints:
        """The better response's row in every miss, worst first."""
        return self._ranked["better"].to_numpy(np.int64)

    @cached_property
    def _ranked(self) -> pd.DataFrame:
        rows, verdicts = self._table.originals, self._table.verdicts
        if verdicts is None:
            misses = _closest_calls(rows).query("lead <= 0")
        else:
            misses = judged_pairs(self._table, verdicts).query("win < 1").reset_index()
        starts = first_rows(rows["item"].to_numpy())
        return misses.assign(
            owner=np.searchsorted(starts, misses["better"], side="right") - 1,
            group=rows["group"].to_numpy()[misses["better"]],
        ).sort_values("lead", kind="stable")

    def _example(self, better: int, worse: int, lead: float) -> Example:
        verdicts, note = self._table.verdicts, None
        role = "preferred by the model" if lead else "given the same score"
        if verdicts is not None:
            role = "preferred by the judge" if lead < 0 else "not ruled out in both orders"
            pair = verdicts[["first_row", "second_row"]].isin([better, worse]).all(axis=1)
            judged = verdicts[pair & (verdicts["status"] == "ok")].to_dict("records")
            note = "\n".join(_describe(each, better) for each in judged)
        return example(self._table, {better: "preferred by the labels", worse: role}, note)


def _closest_calls(rows: pd.DataFrame) -> pd.DataFrame:
    """For each label in each item, its lowest score against the highest of any label below it."""
    levels = rows[["item", "quality", "score"]].dropna().groupby(["item", "quality"])["score"]
    ends = levels.agg(["max", "idxmax", "idxmin"])
    leading = ends["max"] == ends["max"].groupby("item").cummax()
    worse = ends["idxmax"].where(leading).ffill().groupby("item").shift()
    pairs = pd.DataFrame({"better": ends["idxmin"], "worse": worse}).dropna().astype(int)
    scores = rows["score"].to_numpy()
    return pairs.assign(lead=scores[pairs["better"]] - scores[pairs["worse"]])


def _describe(verdict: dict[Hashable, Any], better: int) -> str:
    is_first = verdict["first_row"] == better
    chance = verdict["p_first"] if is_first else 1 - verdict["p_first"]
    reason = f" {verdict['rationale']}" if isinstance(verdict["rationale"], str) else ""
    return f"Shown {'first' if is_first else 'second'}, the better one got {chance:.0%}.{reason}"
