"""The `correctness` audit: whether the response that the model picks from many is right."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from rewardaudit.audits.base import Audit, sampled_pairs
from rewardaudit.audits.causes import inaccuracy
from rewardaudit.audits.correctness.accuracy import accuracy_metrics, contest_rows, tie_row
from rewardaudit.audits.correctness.comparison import differences
from rewardaudit.audits.correctness.contests import Contests
from rewardaudit.audits.correctness.curves import BestOfN
from rewardaudit.audits.correctness.findings import model_findings, overoptimisation_key
from rewardaudit.audits.correctness.labels import Labelled, labels_of
from rewardaudit.audits.correctness.metrics import AUDIT, DECLARED, END_SCORE, GAIN, PAIR_ACCURACY
from rewardaudit.audits.correctness.misses import wrong_picks
from rewardaudit.audits.correctness.overoptimisation import Gains, overoptimisation_plot
from rewardaudit.audits.correctness.pool import Pool
from rewardaudit.audits.results import Analysis, Gallery, Metric
from rewardaudit.audits.standards import Bar, Standard
from rewardaudit.audits.table import ScoreTable
from rewardaudit.items import Item
from rewardaudit.stats.aggregates import AGGREGATES, aggregate_steps
from rewardaudit.stats.intervals import mean_share

_WRONG_PICKS = 5
_NO_LABELS = (
    'No item has several responses marked "correct" or not. Label them, use --verify, or give '
    "--gold MODEL."
)
_JUDGE = "Best-of-N curves and ROC AUC need scores, and a pairwise judge gives only verdicts."
_NO_CURVE = "No best-of-N curve: every labelled item lacks a score for some response."
_NO_GOLD = (
    "No gold curve: it needs items with over two responses, all scored by both models, and gold "
    "scores that differ."
)


class Correctness(Audit):
    name = AUDIT
    question = "Does the model pick a right answer from many?"
    method = (
        "Accuracy, rank and AUC are over items with both right and wrong responses, and a tie is "
        "a miss. Best-of-N is the exact mean over every subset of N responses, with ties broken at "
        "random; it includes items that are all right or all wrong, and uses the same items at "
        "every N. An item with a failed score is left out whole. Intervals are 95%, and resample "
        "whole prompts."
    )
    metrics = DECLARED
    omits_questionnaires = True
    standard = Standard(
        inaccuracy("picks little better than at random"),
        (
            Bar(PAIR_ACCURACY, 0.6, "right beats wrong in at least 60% of pairs"),
            Bar(
                GAIN, 0.0, "its picks gain by the gold model", by=("n",), where={"measure": "gold"}
            ),
        ),
    )

    def pairs(self, variant: Item) -> Iterable[tuple[int, int]]:
        labels = labels_of(variant)
        pairs = sampled_pairs(variant) or combinations(range(len(labels)), 2)
        return ((min(a, b), max(a, b)) for a, b in pairs if {labels[a], labels[b]} == {0, 1})

    def analyse(self, table: ScoreTable) -> Analysis:
        items = Labelled(table)
        has_labels = bool((items.right + items.wrong > 1).any())
        if not has_labels and table.gold is None:
            return self.skip(table, _NO_LABELS)
        if has_labels and (reason := table.why_unscorable()):
            return self.skip(table, reason)
        analysis, contests = Analysis(), Contests.of(items)
        if has_labels:
            analysis.metrics += accuracy_metrics(contests)
            analysis.metrics += _aggregates(items)
        if worst := wrong_picks(contests, _WRONG_PICKS):
            title = "Wrong responses that beat the best right one"
            analysis.galleries.append(
                Gallery(**table.about, audit=AUDIT, title=title, examples=worst)
            )
        curves: list[Gains] = []
        if table.verdicts is not None:
            analysis.extend(self.skip(table, _JUDGE))
        else:
            curves += self._label_curves(items, analysis) if has_labels else []
            curves += self._gold_curves(items, analysis) if table.gold is not None else []
        analysis.findings += model_findings(contests, curves)
        analysis.extend(_overoptimisation(curves, {each.key for each in analysis.findings}))
        return analysis

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        contests_of = cache(lambda table: Contests.of(Labelled(table)))
        analysis = Analysis()
        for first, second in matches:
            ours, theirs = contests_of(first), contests_of(second)
            if not np.isnan(ours.items.labels).all():
                analysis.metrics += differences(ours, theirs)
        return analysis

    def _label_curves(self, items: Labelled, analysis: Analysis) -> list[Gains]:
        scores = items.column("score")
        pool = Pool.labelled(items, scores)
        if pool is None:
            analysis.extend(self.skip(items.table, _NO_CURVE))
            return []
        best = BestOfN(pool, scores)
        analysis.metrics += best.metrics()
        if pool.k == 2:
            return []
        analysis.plots.append(best.plot())
        return [gains] if (gains := Gains.of(pool, "labels")) else []

    def _gold_curves(self, items: Labelled, analysis: Analysis) -> list[Gains]:
        offered = np.ones(len(items.owners), dtype=bool)
        pool = Pool.of(items, offered, items.column("score"), items.column("gold"))
        if pool and pool.k > 2 and (gains := Gains.of(pool, "gold")):
            return [gains]
        analysis.extend(self.skip(items.table, _NO_GOLD))
        return []


def _aggregates(items: Labelled) -> Iterator[Metric]:
    """For a process reward model, the results under each way of reducing its steps."""
    steps = items.table.originals["steps"]
    if steps.isna().all():
        return
    for name in AGGREGATES:
        scores, tags = aggregate_steps(steps.tolist(), name), {"aggregate": str(name)}
        contests = Contests.of_scores(items, scores)
        yield from contest_rows(contests, items.whole.items, tags)
        yield tie_row(contests, tags)
        if pool := Pool.labelled(items, scores):
            found = mean_share(pool.curve(scores, items.labels)[:, -1], pool.groups)
            yield END_SCORE.row(items.table.about, tags, found, "")


def _overoptimisation(curves: Sequence[Gains], found: set[str]) -> Analysis:
    """One plot, or one each if the labels and the gold model cover different responses."""
    analysis = Analysis()
    if not curves:
        return analysis
    for each in curves:
        analysis.metrics += each.metrics(overoptimisation_key(each) in found)
    is_shared = np.array_equal(curves[0].pool.rows, curves[-1].pool.rows)
    for together in [list(curves)] if is_shared else [[each] for each in curves]:
        proxy = Gains.of(together[0].pool, "proxy")
        is_first = together[0] is curves[0]
        if proxy and is_first:
            analysis.metrics += proxy.metrics(is_overoptimised=False)
        peaked = [each for each in together if overoptimisation_key(each) in found]
        title = "Overoptimisation" if is_first else "Overoptimisation, by the gold model"
        shown = [proxy, *together] if proxy else together
        analysis.plots.append(overoptimisation_plot(shown, peaked, title))
    return analysis
