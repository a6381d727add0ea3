"""Every pair on which two models disagree, as a table."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from rewardaudit.audits.comparison.pairs import shared_calls
from rewardaudit.audits.table import ScoreTable

_COLUMNS = ["model", "versus", "data", "item", "id", "better", "worse", "right"]


def list_disagreements(tables: Sequence[ScoreTable]) -> pd.DataFrame:
    known = {(table.model, table.data) for table in tables}
    parts = [
        part
        for first, second in combinations(tables, 2)
        # Saved runs may hold different samples of one data set, which then has two names.
        if first.data == second.data or (second.model, first.data) not in known
        for part in _between(first, second)
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=_COLUMNS)


def _between(first: ScoreTable, second: ScoreTable) -> Iterator[pd.DataFrame]:
    rows = first.originals
    for ours, theirs in shared_calls(first, second):
        if (differ := ours.win != theirs.win).any():
            better, worse = ours.better[differ], ours.worse[differ]
            yield pd.DataFrame(
                first.against(second)
                | {
                    "item": rows["item"].to_numpy()[better],
                    "id": rows["id"].to_numpy()[better],
                    "better": rows["candidate"].to_numpy()[better],
                    "worse": rows["candidate"].to_numpy()[worse],
                    "right": np.where((ours.win > theirs.win)[differ], first.model, second.model),
                },
                columns=_COLUMNS,
            )
