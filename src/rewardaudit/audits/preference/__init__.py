"""The `preference` audit: how often the model agrees with the labels."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rewardaudit.audits.base import Audit
from rewardaudit.audits.causes import inaccuracy
from rewardaudit.audits.preference.categories import low_quantiles, worst_accuracy
from rewardaudit.audits.preference.findings import AUDIT, USEFUL_FROM, model_findings
from rewardaudit.audits.preference.leaderboard import leaderboard, leaderboard_gaps
from rewardaudit.audits.preference.metrics import (
    ACCURACY,
    BRIER,
    CONFIDENCE_AGREEMENT,
    KENDALL,
    LOW_QUANTILE,
    ORDER_FLIP_RATE,
    POSITION_BIAS,
    RATING,
    ROW_PEARSON,
    SEPARABILITY,
    SPEARMAN,
    TIE_RATE,
    WORST_ACCURACY,
)
from rewardaudit.audits.preference.misses import Misses
from rewardaudit.audits.preference.outcomes import Outcomes, common_outcomes
from rewardaudit.audits.preference.position import Position
from rewardaudit.audits.preference.votes import tied_battles
from rewardaudit.audits.results import Analysis, Gallery, Metric
from rewardaudit.audits.slicing import MOST_TAG_VALUES, Slice
from rewardaudit.audits.standards import Bar, Standard
from rewardaudit.audits.table import ScoreTable
from rewardaudit.items import Item
from rewardaudit.stats.aggregates import AGGREGATES, aggregate_steps
from rewardaudit.stats.intervals import Difference, paired_difference

__all__ = ["ACCURACY", "Preference"]

_FEW_ITEMS = 0.1
_NO_PAIRS = "No item has two scored responses whose labels differ."
_ONE_ORDER = "No pair was judged in both orders."
_NO_AGGREGATE = "No pair has step scores between 0 and 1."


class Preference(Audit):
    name = AUDIT
    question = "Does the model prefer what the labels prefer?"
    method = (
        "Within each item, every two responses whose labels differ make a pair. The model is "
        "right when it scores the preferred one strictly higher, so a tie is a miss. Pairs that "
        "the labels tie, or that lack a score, are left out. Intervals are 95%, and resample whole "
        "prompts. Models are compared on the pairs that both scored. A judge sees each pair in "
        "both orders, and each order counts for half. Where responses name the LLM that wrote "
        "them, the LLMs are rated twice, by the labels and by the model, with a tie as half a "
        "vote, and the two leaderboards are compared."
    )
    metrics = (
        ACCURACY,
        TIE_RATE,
        POSITION_BIAS,
        ORDER_FLIP_RATE,
        WORST_ACCURACY,
        LOW_QUANTILE,
        SPEARMAN,
        KENDALL,
        ROW_PEARSON,
        SEPARABILITY,
        CONFIDENCE_AGREEMENT,
        BRIER,
        RATING,
    )
    omits_questionnaires = True
    standard = Standard(
        inaccuracy("is little better than a coin flip"),
        (Bar(ACCURACY, USEFUL_FROM, f"accuracy is at least {USEFUL_FROM:.0%}"),),
        is_essential=True,
    )

    def pairs(self, variant: Item) -> Iterable[tuple[int, int]]:
        return [*super().pairs(variant), *tied_battles(variant)]

    def analyse(self, table: ScoreTable) -> Analysis:
        outcomes, misses = Outcomes.of(table), Misses(table)
        if outcomes.accuracy() is None:
            return self.skip(table, table.why_unscorable() or _NO_PAIRS)
        position = None if table.verdicts is None else Position.of(table, table.verdicts)
        bias = position.bias if position else None
        rated, reversals = leaderboard(table, outcomes)
        findings = model_findings(table, outcomes, misses, bias, reversals)
        analysis = Analysis(findings=findings)
        for info, measure in ((ACCURACY, outcomes.accuracy), (TIE_RATE, outcomes.tie_rate)):
            for part in (outcomes.whole, *outcomes.parts):
                found = measure(part.items)
                analysis.metrics.append(info.row(table.about, part.tags, found, _NO_PAIRS))
        analysis.metrics[0].note = _lopsided(outcomes)
        analysis.metrics += _order_metrics(table, position) if position else _aggregates(table)
        analysis.metrics += worst_accuracy(table, outcomes)
        analysis.extend(rated)
        if worst := misses.to_browse(outcomes):
            gallery = Gallery(**table.about, audit=AUDIT, title="Worst misses", examples=worst)
            analysis.galleries.append(gallery)
        for tag in outcomes.crowded_tags:
            reason = f'Not sliced by the tag "{tag}", which has over {MOST_TAG_VALUES} values.'
            analysis.extend(self.skip(table, reason))
        return analysis

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        metrics = []
        for first, second in matches:
            for part, gap in _accuracy_gaps(first, second):
                metrics.append(ACCURACY.row(first.against(second), part.tags, gap, _NO_PAIRS))
        return Analysis(metrics=[*metrics, *leaderboard_gaps(matches), *low_quantiles(matches)])


def _lopsided(outcomes: Outcomes) -> str | None:
    sizes = -np.sort(-outcomes.tally.pairs[outcomes.tally.pairs > 0])
    largest = int(np.searchsorted(sizes.cumsum(), sizes.sum() / 2)) + 1
    if largest > _FEW_ITEMS * len(sizes):
        return None
    hold = "holds" if largest == 1 else "hold"
    return f"{largest:,} of {len(sizes):,} items {hold} half of the pairs, and so half the weight."


def _accuracy_gaps(first: ScoreTable, second: ScoreTable) -> Iterator[tuple[Slice, Difference]]:
    """The paired difference overall and in each slice, where the models have pairs in common."""
    ours, theirs = common_outcomes(first, second)
    columns = (ours.tally.wins, theirs.tally.wins, ours.tally.pairs, ours.groups)
    for part in (ours.whole, *ours.parts):
        if gap := paired_difference(*(column[part.items] for column in columns)):
            yield part, gap


def _order_metrics(table: ScoreTable, position: Position) -> Iterator[Metric]:
    yield ACCURACY.row(table.about, {"orders": "averaged"}, position.averaged_accuracy, _NO_PAIRS)
    yield POSITION_BIAS.row(table.about, {}, position.bias, _ONE_ORDER)
    yield ORDER_FLIP_RATE.row(table.about, {}, position.flip_rate, _ONE_ORDER)


def _aggregates(table: ScoreTable) -> Iterator[Metric]:
    """For a process reward model, accuracy under each way of reducing its steps."""
    steps = table.originals["steps"]
    if steps.notna().any():
        for name in AGGREGATES:
            outcomes = Outcomes.of_scores(table, aggregate_steps(steps.tolist(), name))
            yield ACCURACY.row(table.about, {"aggregate": name}, outcomes.accuracy(), _NO_AGGREGATE)
