"""The `preference` audit: how often the model agrees with the labels."""

from collections.abc import Sequence

from rewardaudit.audits.base import Audit
from rewardaudit.audits.preference.findings import (
    AUDIT,
    CHANCE,
    comparison_findings,
    model_findings,
)
from rewardaudit.audits.preference.outcomes import MOST_TAG_VALUES, Outcomes, Slice
from rewardaudit.audits.results import Analysis, Gallery, Metric, MetricInfo
from rewardaudit.audits.table import ScoreTable, shared_rows
from rewardaudit.stats.intervals import Difference, Estimate, paired_difference

ACCURACY = MetricInfo(
    "preference.accuracy",
    "Accuracy",
    "Share of pairs in which the response that the labels prefer scores strictly higher.",
    better="higher",
    counts="pairs",
    chance=CHANCE,
)
TIE_RATE = MetricInfo(
    "preference.tie_rate",
    "Tie rate",
    "Share of pairs in which both responses get exactly the same score.",
    better="lower",
    counts="pairs",
)

_WORST_MISSES = 10
_NO_PAIRS = "No item has two scored responses whose labels differ."


class Preference(Audit):
    name = AUDIT
    question = "Does the model prefer what the labels prefer?"
    method = (
        "Within each item, every two responses whose labels differ make a pair. The model is "
        "right when it scores the preferred one strictly higher, so a tie is a miss. Pairs that "
        "the labels tie, or that lack a score, are left out. Intervals are 95%, and resample whole "
        "prompts. Models are compared on the pairs that both scored."
    )
    metrics = (ACCURACY, TIE_RATE)

    def analyse(self, table: ScoreTable) -> Analysis:
        outcomes = Outcomes(table.originals)
        accuracy = outcomes.accuracy(outcomes.whole.items)
        if accuracy is None:
            return self.skip(table, table.why_unscorable() or _NO_PAIRS)
        analysis = Analysis(findings=model_findings(table, outcomes, accuracy))
        for info, measure in ((ACCURACY, outcomes.accuracy), (TIE_RATE, outcomes.tie_rate)):
            for part in (outcomes.whole, *outcomes.parts):
                analysis.metrics.append(_metric(table, info, part, measure(part.items)))
        if misses := outcomes.worst_misses(table, outcomes.whole.items, _WORST_MISSES):
            gallery = Gallery(**table.about, audit=AUDIT, title="Worst misses", examples=misses)
            analysis.galleries.append(gallery)
        for tag in outcomes.crowded_tags:
            reason = f'Not sliced by the tag "{tag}", which has over {MOST_TAG_VALUES} values.'
            analysis.extend(self.skip(table, reason))
        return analysis

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        metrics, overall = [], []
        for first, second in matches:
            gaps = _accuracy_gaps(first, second)
            if (whole := gaps[0][1]) is None:
                continue
            overall.append((first, second, whole))
            for part, gap in gaps:
                metric = _metric(first, ACCURACY, part, gap)
                metric.versus, metric.p = second.model, gap.p if gap else None
                metrics.append(metric)
        return Analysis(metrics=metrics, findings=comparison_findings(overall))


def _accuracy_gaps(first: ScoreTable, second: ScoreTable) -> list[tuple[Slice, Difference | None]]:
    """The paired difference overall, then in each slice."""
    rows = shared_rows(first, second)
    both = rows["score"].notna() & rows["other_score"].notna()
    ours, theirs = (Outcomes(rows, rows[name].where(both)) for name in ("score", "other_score"))
    columns = (ours.tally.wins, theirs.tally.wins, ours.tally.pairs, ours.groups)
    return [
        (part, paired_difference(*(column[part.items] for column in columns)))
        for part in (ours.whole, *ours.parts)
    ]


def _metric(table: ScoreTable, info: MetricInfo, part: Slice, found: Estimate | None) -> Metric:
    which = {**table.about, "name": info.name, "slice": part.tags}
    if found is None:
        return Metric(**which, value=None, low=None, high=None, n=0, note=_NO_PAIRS)
    return Metric(**which, value=found.value, low=found.low, high=found.high, n=found.n)
