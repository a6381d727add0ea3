"""Outcomes pair by pair, which is all that a judge gives, and which a scorer gives too."""

import numpy as np
import pandas as pd

from rewardaudit.audits.table import ScoreTable, scores_at
from rewardaudit.stats.pairs import Ints

PAIR = ["better", "worse"]


def judged_pairs(table: ScoreTable, verdicts: pd.DataFrame) -> pd.DataFrame:
    """A row per labelled pair, indexed by the rows of its `better` and `worse` response.

    `win`, `tie` and `lead` (how far the better one's probability is above a half) are means over
    the `orders` that were judged. `picked_first` and `picked_second` count verdicts. A pair with a
    failed verdict is left out, since its other order alone would carry the judge's position bias.
    """
    quality = table.originals["quality"].to_numpy()
    first, second = verdicts["first_row"], verdicts["second_row"]
    direction = np.sign(quality[first] - quality[second])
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
    pairs: pd.DataFrame = means.join(counts)[~orders["failed"].any()]
    return pairs


def wins_on(table: ScoreTable, better: Ints, worse: Ints) -> "pd.Series[float]":
    """Either kind of model's win on each of these pairs of rows; NaN where it has no outcome."""
    if table.verdicts is not None:
        wanted = pd.MultiIndex.from_arrays([better, worse])
        return judged_pairs(table, table.verdicts)["win"].reindex(wanted).reset_index(drop=True)
    leads = pd.Series(scores_at(table, better) - scores_at(table, worse))
    return (leads > 0).astype(float).where(leads.notna())
