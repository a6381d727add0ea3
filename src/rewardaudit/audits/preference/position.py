"""How much a judge's verdict depends on which response it is shown first."""

from dataclasses import dataclass

import pandas as pd

from rewardaudit.audits.preference.outcomes import Outcomes
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.verdicts import judged_pairs
from rewardaudit.stats.intervals import Difference, Share, paired_difference, share


@dataclass(frozen=True)
class Position:
    bias: Difference | None
    flip_rate: Share | None
    averaged_accuracy: Share | None
    """With each pair decided once, by the mean probability over its orders."""

    @classmethod
    def of(cls, table: ScoreTable, verdicts: pd.DataFrame) -> "Position":
        pairs = judged_pairs(table, verdicts).reset_index()
        both = pairs[pairs["orders"] == 2]
        groups = table.originals["group"].to_numpy()[both["better"]]
        first, second, ones = (
            both[name] / 2 for name in ("picked_first", "picked_second", "orders")
        )
        return cls(
            paired_difference(first, second, ones, groups),
            share(first != second, ones, groups),
            Outcomes.of_pairs(table, pairs["better"], pairs["lead"] > 0).accuracy(),
        )
