"""Accuracy where a model is weakest, which says more about training against it than the mean."""

from collections.abc import Iterator, Sequence

import numpy as np

from rewardaudit.audits.cohorts import cohorts
from rewardaudit.audits.preference.metrics import LOW_QUANTILE, WORST_ACCURACY
from rewardaudit.audits.preference.outcomes import Outcomes
from rewardaudit.audits.results import Metric
from rewardaudit.audits.slicing import Slice
from rewardaudit.audits.table import ScoreTable, matching_rows
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.bootstrap import percentile_interval
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.extremes import lowest_share, standardised_quantiles
from rewardaudit.stats.pooling import Pools

_AGGREGATED = (
    "hard_prompt",
    "easy_prompt",
    "if_prompt",
    "is_code",
    "math_prompt",
    "similar_response",
)
_OTHERS = (
    "shorter_won",
    "english_prompt",
    "non_english_prompt",
    "chinese_prompt",
    "russian_prompt",
)
PPE_CATEGORIES = [{tag: "true"} for tag in (*_AGGREGATED, *_OTHERS)]

_QUANTILES = (0.0, 0.2, 0.4)
"""Of PPE's six categories, the worst, the second worst and the third worst."""
_FEWEST_MODELS = 3
"""Of two models, each is always one standard deviation from the mean."""


def worst_accuracy(table: ScoreTable, outcomes: Outcomes) -> Iterator[Metric]:
    parts = _categories(outcomes)
    found = ((part, outcomes.accuracy(part.items)) for part in parts)
    shares = {str(part): each for part, each in found if each and each.groups >= FEWEST_PROMPTS}
    if len(shares) > 1:
        row = WORST_ACCURACY.row(table.about, {}, lowest_share(list(shares.values())), "")
        worst = min(shares, key=lambda name: shares[name].value)
        which = "" if len(shares) == len(parts) else f" that have {FEWEST_PROMPTS} prompts or more"
        row.note = f"On {worst}, the lowest of {len(shares)} categories{which}."
        yield row


def low_quantiles(matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Iterator[Metric]:
    for cohort in cohorts(matches):
        if len(cohort) >= _FEWEST_MODELS:
            yield from _low_quantiles(cohort)


def _categories(outcomes: Outcomes) -> list[Slice]:
    flagged = [
        part for tag in _AGGREGATED for part in outcomes.by(tag) if part.tags in PPE_CATEGORIES
    ]
    named = (outcomes.by(tag) for tag in ("subset", "category") if tag not in outcomes.crowded_tags)
    return next((parts for parts in (flagged, *named) if len(parts) > 1), [])


def _low_quantiles(cohort: list[ScoreTable]) -> Iterator[Metric]:
    lead, outcomes = cohort[0], Outcomes.of(cohort[0])
    if not (parts := _categories(outcomes)):
        return
    wins, pairs = np.stack([_tally_on(lead, outcomes, table) for table in cohort], axis=1)
    common = (pairs == pairs[0]).all(0) & (pairs[0] > 0)
    masks = [part.items & common for part in parts]
    masks = [mask for mask in masks if len(np.unique(outcomes.groups[mask])) >= FEWEST_PROMPTS]
    if len(masks) < 2:
        return
    used = np.any(masks, axis=0)
    pools = Pools(np.unique(outcomes.groups[used], return_inverse=True)[1], lead.seed)
    counts = np.vstack([wins, pairs[0]])[:, used]
    totals = np.array(
        [[pools.totals(each * mask[used])[:, 0] for each in counts] for mask in masks]
    )
    accuracies = totals[:, :-1] / np.where(totals[:, -1:] > 0, totals[:, -1:], np.nan)
    n = round(counts[-1].sum())
    for level, values in zip(
        _QUANTILES, standardised_quantiles(accuracies, _QUANTILES), strict=True
    ):
        for table, each in zip(cohort, values, strict=True):
            estimate = percentile_interval(each[0], each[1:], n, pools.groups)
            row = LOW_QUANTILE.row(table.about, {"quantile": f"{level:g}"}, estimate, "")
            row.note = f"Relative to the {len(cohort)} models compared; it changes with them."
            yield row


def _tally_on(lead: ScoreTable, items: Outcomes, table: ScoreTable) -> Floats:
    """A model's wins and pairs on each of the lead table's items; 0 on those that it lacks."""
    tally, rows = Outcomes.of(table).tally, matching_rows(lead, table)[items.tally.first_row]
    places = np.searchsorted(tally.first_row, rows)
    return np.where(rows >= 0, [tally.wins[places], tally.pairs[places]], 0.0)
