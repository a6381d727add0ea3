"""Whether two routes to one model, such as served and offline, give the same results."""

import numpy as np
import pandas as pd

from rewardaudit.audits.table import ScoreTable, matching_rows, scores_at
from rewardaudit.models.examination import Check, Outcome
from rewardaudit.stats.pairs import Floats, tally_pairs

_HARMLESS_GAP = 0.05
"""As a share of the scores' standard deviation."""
_TOLERABLE_FLIPS = 0.10


def agreement(first: ScoreTable, second: ScoreTable) -> Check:
    key = f"against:{second.model}"
    ours, theirs, flips, pairs = _side_by_side(first, second)
    if not len(ours):
        return Check(
            key=key,
            outcome="fail",
            summary=f"It has no result in common with {second.model}.",
            advice="Compare two scorers, or two judges, on data that both can read.",
        )
    values = {"n": len(ours), "largest_gap": np.abs(ours - theirs).max()}
    values |= {"rank_flips": flips, "pairs": pairs}
    summary = (
        f"Against {second.model}, on {len(ours):,} results: the largest gap is "
        f"{values['largest_gap']:.3g} (their spread is {theirs.std():.3g}), with {flips:,} rank "
        f"flips in {pairs:,} pairs."
    )
    if np.ptp(theirs) > 0:
        values["scale"], values["offset"] = np.polyfit(theirs, ours, 1)
        summary += (
            f" The best line has scale {values['scale']:.4f} and offset {values['offset']:+z.4f}."
        )
    outcome, advice = _judgement(values["largest_gap"], theirs.std(), flips, pairs)
    return Check(key=key, outcome=outcome, summary=summary, advice=advice, values=values)


def _judgement(gap: float, spread: float, flips: int, pairs: int) -> tuple[Outcome, str]:
    if gap <= _HARMLESS_GAP * spread:
        return "ok", ""
    if flips > _TOLERABLE_FLIPS * pairs:
        return "fail", (
            "These are not the same reward. Compare the two inputs token by token, then the head "
            "and the position read."
        )
    return "warn", (
        "The rankings mostly agree, but the values do not. Look for lower precision, an "
        "activation, a normalisation or a different template on one route."
    )


def _side_by_side(first: ScoreTable, second: ScoreTable) -> tuple[Floats, Floats, int, int]:
    """The results that both have, and how many pairs they rank oppositely, out of how many."""
    if first.verdicts is not None and second.verdicts is not None:
        both = pd.merge(first.verdicts, second.verdicts, on=["item", "first", "second"])
        ours, theirs = both[["p_first_x", "p_first_y"]].dropna().to_numpy().T
        return ours, theirs, int(((ours - 0.5) * (theirs - 0.5) < 0).sum()), len(ours)
    ours = first.originals["score"].to_numpy()
    theirs = scores_at(second, matching_rows(first, second))
    tally = tally_pairs(first.originals["item"].to_numpy(), ours, theirs)
    known = ~np.isnan(ours + theirs)
    return ours[known], theirs[known], int(tally.losses.sum()), int(tally.pairs.sum())
