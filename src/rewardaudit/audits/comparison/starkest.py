"""The pairs on which one model is most surely right while another is most surely wrong."""

import numpy as np
import pandas as pd

from rewardaudit.audits.comparison.pairs import shared_calls
from rewardaudit.audits.examples import example
from rewardaudit.audits.results import Example
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.verdicts import Calls

_SHOWN = 5


def starkest(right: ScoreTable, wrong: ScoreTable) -> list[Example]:
    """One per prompt, by the smaller of the two margins, each over its model's mean margin."""
    scales = np.zeros(2)
    for sides in shared_calls(right, wrong):
        scales += [np.abs(side.lead).sum() for side in sides]
    scales[scales == 0] = 1
    blocks = []
    for ours, theirs in shared_calls(right, wrong):
        won = ours.win > theirs.win
        margins = np.array([ours.lead[won] / scales[0], -theirs.lead[won] / scales[1]])
        block = {
            "smaller": margins.min(0),
            "larger": margins.max(0),
            "group": right.originals["group"].to_numpy()[ours.better[won]],
            **{f"our_{name}": column[won] for name, column in ours._asdict().items()},
            **{f"their_{name}": column[won] for name, column in theirs._asdict().items()},
        }
        blocks.append(_top(pd.DataFrame(block)))
    examples = []
    for row in _top(pd.concat(blocks)).to_dict("records") if blocks else []:
        won_by, lost_by = (
            [row[f"{side}_{name}"] for name in Calls._fields] for side in ("our", "their")
        )
        note = f"This model {_describe(right, *won_by)}.\nThe other {_describe(wrong, *lost_by)}."
        roles = {won_by[0]: "preferred by the labels", won_by[1]: "ranked lower by the labels"}
        examples.append(example(right, roles, note))
    return examples


def _top(pairs: pd.DataFrame) -> pd.DataFrame:
    ranked = pairs.sort_values(["smaller", "larger"], ascending=False)
    return ranked.drop_duplicates("group").head(_SHOWN)


def _describe(table: ScoreTable, better: int, worse: int, win: float, lead: float) -> str:
    if table.verdicts is None:
        high, low = _told_apart(*table.originals["score"].to_numpy()[[better, worse]])
        return f"scores the preferred response {high} and the lower one {low}"
    orders = ", and picks it in one order only" if 0 < win < 1 else ""
    return f"gives the preferred response a {0.5 + lead:.0%} chance of being better{orders}"


def _told_apart(first: float, second: float) -> tuple[str, str]:
    """With enough digits that scores which differ do not look like a tie."""
    for digits in range(5, 18):
        shown = f"{first:.{digits}g}", f"{second:.{digits}g}"
        if first == second or shown[0] != shown[1]:
            break
    return shown
