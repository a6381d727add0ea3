"""Whether two routes to one model, such as served and offline, give the same results."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rewardaudit.audits.table import ScoreTable, matching_rows, scores_at
from rewardaudit.models.examination import Check, Outcome
from rewardaudit.plurals import counted
from rewardaudit.stats.arrays import Floats, Ints, deviation
from rewardaudit.stats.intervals import Share, share
from rewardaudit.stats.pairs import tally_pairs

_HARMLESS_GAP = 0.05
"""As a share of the scores' standard deviation."""
_TOLERABLE_FLIPS = 0.10


class _Results(NamedTuple):
    """Those that both routes have."""

    ours: Floats
    theirs: Floats
    flips: Floats
    """How many pairs they rank oppositely, out of `pairs`, in each of `groups`."""
    pairs: Floats
    groups: Ints


def agreement(first: ScoreTable, second: ScoreTable) -> Check:
    key = f"against:{second.model}"
    ours, theirs, flips, pairs, groups = _side_by_side(first, second)
    if not len(ours):
        return Check(
            key=key,
            outcome="fail",
            summary=f"It has no result in common with {second.model}.",
            advice="Compare two scorers, or two judges, on data that both can read.",
        )
    rate, spread = share(flips, pairs, groups), deviation(theirs)
    values = {"n": len(ours), "largest_gap": np.abs(ours - theirs).max()}
    values |= {"rank_flips": flips.sum(), "pairs": pairs.sum()}
    ranks = "there is no ranked pair to compare"
    if rate:
        values |= {"flip_rate": rate.value, "flip_rate_low": rate.low, "flip_rate_high": rate.high}
        ranks = (
            f"{counted(int(flips.sum()), 'rank flip')} in {counted(int(pairs.sum()), 'pair')}, or "
            f"{rate.value:.1%} (95% interval {rate.low:.1%} to {rate.high:.1%}{_why_wide(rate)})"
        )
    summary = (
        f"Against {second.model}: {ranks}. On {counted(len(ours), 'result')}, the largest gap is "
        f"{values['largest_gap']:.3g} (their spread is {spread:.3g})."
    )
    if spread:
        scale = ((theirs - theirs.mean()) / spread * (ours - ours.mean())).mean() / spread
        values |= {"scale": scale, "offset": ours.mean() - scale * theirs.mean()}
        summary += (
            f" The best line has scale {values['scale']:.4f} and offset {values['offset']:+z.4f}."
        )
    outcome, advice = _judgement(values["largest_gap"], spread, rate)
    return Check(key=key, outcome=outcome, summary=summary, advice=advice, values=values)


def _why_wide(rate: Share) -> str:
    if rate.value or rate.groups == rate.n:
        return ""
    return f", since they come from {counted(rate.groups, 'prompt')}, whose pairs could flip as one"


def _judgement(gap: float, spread: float, flips: Share | None) -> tuple[Outcome, str]:
    # If scores differ mostly between prompts, a small gap can still reorder each one's responses.
    if gap <= _HARMLESS_GAP * spread and not (flips and flips.low > _TOLERABLE_FLIPS):
        return "ok", ""
    if flips and flips.value > _TOLERABLE_FLIPS:
        return "fail", (
            "These are not the same reward. If they differ in dtype=, keep the more precise one. "
            "Otherwise compare the two inputs token by token, then the head and the position read."
        )
    return "warn", (
        "The rankings mostly agree, but the values do not. Look for lower precision, an "
        "activation, a normalisation or a different template on one route."
    )


def _side_by_side(first: ScoreTable, second: ScoreTable) -> _Results:
    groups = first.originals["group"].to_numpy()
    if first.verdicts is not None and second.verdicts is not None:
        both = pd.merge(first.verdicts, second.verdicts, on=["item", "first", "second"])
        both = both.dropna(subset=["p_first_x", "p_first_y"])
        ours, theirs = both[["p_first_x", "p_first_y"]].to_numpy().T
        flips = ((ours - 0.5) * (theirs - 0.5) < 0).astype(float)
        return _Results(ours, theirs, flips, np.ones(len(ours)), groups[both["first_row_x"]])
    ours = first.originals["score"].to_numpy()
    theirs = scores_at(second, matching_rows(first, second))
    tally = tally_pairs(first.originals["item"].to_numpy(), ours, theirs)
    known = ~np.isnan(ours + theirs)
    return _Results(ours[known], theirs[known], tally.losses, tally.pairs, groups[tally.first_row])
