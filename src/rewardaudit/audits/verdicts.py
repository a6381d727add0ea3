"""Outcomes pair by pair, which is all that a judge gives, and which a scorer gives too."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rewardaudit.audits.table import ScoreTable, scores_at
from rewardaudit.stats.arrays import Floats, Ints

PAIR = ["better", "worse"]


def over_orders(verdicts: pd.DataFrame, standing: Floats) -> pd.DataFrame:
    """A row per judged pair, indexed by the rows of its `better` and `worse` response.

    `standing` says which is better, with a number for each row of the originals. `win`, `tie` and
    `lead` (how far the better one's probability is above a half) are means over the `orders` that
    were judged. `picked_first` and `picked_second` count verdicts, and `failed` is whether any did.
    """
    first, second = verdicts["first_row"], verdicts["second_row"]
    direction = np.sign(standing[first] - standing[second])
    lean = verdicts["p_first"] - 0.5
    orders = pd.DataFrame(
        {
            "better": first.where(direction > 0, second),
            "worse": second.where(direction > 0, first),
            "lead": lean * direction,
            "win": lean * direction > 0,
            "tie": lean == 0,
            "picked_first": lean > 0,
            "picked_second": lean < 0,
            "orders": 1,
            "failed": verdicts["status"] == "failed",
        }
    )[(np.abs(direction) == 1) & (verdicts["status"] != "missing")].groupby(PAIR)
    means = orders[["lead", "win", "tie"]].mean()
    counts = orders[["picked_first", "picked_second", "orders"]].sum()
    pairs: pd.DataFrame = means.join(counts).assign(failed=orders["failed"].any())
    return pairs


def decided_pairs(verdicts: pd.DataFrame, standing: Floats) -> pd.DataFrame:
    """Those with no failed verdict, since the other order alone would carry position bias."""
    pairs = over_orders(verdicts, standing)
    return pairs[~pairs["failed"]]


def judged_pairs(table: ScoreTable, verdicts: pd.DataFrame) -> pd.DataFrame:
    """`decided_pairs`, where the better response is the one that the labels prefer."""
    return decided_pairs(verdicts, table.originals["quality"].to_numpy())


class Calls(NamedTuple):
    """One model's side of some pairs. `better` and `worse` are rows of its own originals."""

    better: Ints
    worse: Ints
    win: Floats
    lead: Floats
    """The better response's margin: in scores, or a judge's probability above a half."""

    @classmethod
    def of(cls, table: ScoreTable, better: Ints, worse: Ints) -> "Calls":
        """Takes arrays of any shape. Both results are NaN for row -1, or without an outcome."""
        if table.verdicts is None:
            lead = scores_at(table, better) - scores_at(table, worse)
            return cls(better, worse, np.heaviside(lead, 0), lead)
        wanted = pd.MultiIndex.from_arrays([better.ravel(), worse.ravel()])
        judged = judged_pairs(table, table.verdicts).reindex(wanted)
        win, lead = (judged[each].to_numpy(float).reshape(better.shape) for each in ("win", "lead"))
        return cls(better, worse, win, lead)
