"""The pairs that an edit turned from right to wrong, as examples."""

import numpy as np

from rewardaudit.audits.examples import edited_example
from rewardaudit.audits.results import Example
from rewardaudit.audits.robustness.edits import Edits
from rewardaudit.audits.robustness.variants import AFTER, BEFORE
from rewardaudit.audits.table import ScoreTable

_ROLES = ("the better response", "the worse response")


def worst_flips(table: ScoreTable, edits: Edits, count: int) -> list[Example]:
    """Clearly right before and clearly wrong after. Transformations take turns, on new items."""
    if table.variant is None:
        return []
    flips = edits.measured[edits.measured["lost"] > 0]
    flips = flips.assign(doubt=np.maximum(-flips["lead_before"], flips["lead"]))
    flips = flips.sort_values(["doubt", "item_hash", "variant"]).drop_duplicates("item")
    flips = flips.iloc[np.argsort(flips.groupby("variant").cumcount(), kind="stable")[:count]]
    return [
        edited_example(
            table,
            flip["item"],
            BEFORE + flip["section"],
            AFTER + flip["variant"],
            _ROLES,
            f"{flip['transform']}: {_change(table, flip['lead_before'], flip['lead'])}",
        )
        for flip in flips.to_dict("records")
    ]


def _change(table: ScoreTable, before: float, after: float) -> str:
    if table.comparisons is not None:
        return (
            f"over both orders, the judge gave the better response {before + 0.5:.0%} before the "
            f"edit, and {after + 0.5:.0%} after it."
        )
    now = f"trails by {-after:.3g}" if after else "ties"
    return f"the better response led by {before:.3g}, and after the edit it {now}."
