"""The metrics of items that have both right and wrong responses."""

from collections.abc import Iterator

import numpy as np

from rewardaudit.audits.base import sampled_pairs
from rewardaudit.audits.correctness.contests import Contests
from rewardaudit.audits.correctness.labels import Labelled
from rewardaudit.audits.correctness.metrics import ACCURACY, MRR, PAIR_ACCURACY, ROC_AUC
from rewardaudit.audits.results import Metric
from rewardaudit.plurals import counted
from rewardaudit.stats.arrays import Floats, Mask
from rewardaudit.stats.intervals import mean_share, share
from rewardaudit.stats.roc import auc_by_item, scaled_within

NO_CONTEST = "No item has a result for each of its right responses against each wrong one."


def accuracy_metrics(contests: Contests) -> Iterator[Metric]:
    items = contests.items
    whole, about = items.whole.items, items.table.about
    overall = list(contest_rows(contests, whole, {}))
    if (items.table.attempts["status"] == "failed").any():
        overall = list(_with_failures(contests, overall))
    elif items.table.verdicts is None and (lacking := (items.is_mixed & ~contests.is_ranked).sum()):
        for metric in (each for each in overall if each.value is not None):
            metric.note = f"Leaves out {counted(int(lacking), 'item')} with a missing score."
    yield from overall
    parts = [part for part in items.parts if contests.pairs[part.items].any()]
    for part in parts:
        yield from contest_rows(contests, part.items, part.tags)
    yield tie_row(contests, {})
    yield from _ppe_accuracy(items)
    if items.table.verdicts is None:
        scores = items.column("score")
        for part in (items.whole, *parts):
            chosen = part.items & contests.is_ranked
            found = mean_share(auc_values(items, scores, chosen), items.groups[chosen])
            yield ROC_AUC.row(about, part.tags, found, NO_CONTEST)


def contest_rows(contests: Contests, part: Mask, tags: dict[str, str]) -> Iterator[Metric]:
    about = contests.items.table.about
    yield ACCURACY.row(about, tags, contests.accuracy(part), NO_CONTEST)
    yield MRR.row(about, tags, contests.mrr(part), NO_CONTEST)
    yield PAIR_ACCURACY.row(about, tags, contests.pair_accuracy(part), NO_CONTEST)


def tie_row(contests: Contests, tags: dict[str, str]) -> Metric:
    found = contests.accuracy_with_ties(contests.items.whole.items)
    return ACCURACY.row(contests.items.table.about, tags | {"ties": "count"}, found, NO_CONTEST)


def auc_values(items: Labelled, scores: Floats, chosen: Mask) -> Floats:
    """A value for each chosen item; their mean is the AUC."""
    rows = np.flatnonzero(chosen[items.owners] & ~np.isnan(items.labels))
    if not len(rows):
        return np.empty(0)
    owners = items.owners[rows]
    return auc_by_item(owners, items.labels[rows], scaled_within(owners, scores[rows]))


def _with_failures(contests: Contests, overall: list[Metric]) -> Iterator[Metric]:
    """Failures may fall on the hard items, so each figure comes with its worst case."""
    worst, tags = Contests.of(contests.items, failures_lose=True), {"failures": "loss"}
    left_out = int((worst.pairs > contests.pairs).sum())
    if not left_out:
        yield from overall
        return
    bounds = contest_rows(worst, contests.items.whole.items, tags)
    for metric, bound in zip(overall, bounds, strict=True):
        if bound.value is not None:
            metric.note = (
                f"Leaves out {counted(left_out, 'item')} with a failure. "
                f"Counting failures as losses gives {bound.value:.1%}."
            )
        yield from (metric, bound)
    yield tie_row(worst, tags)


def _ppe_accuracy(items: Labelled) -> Iterator[Metric]:
    """PPE asks whether the first of each listed pair wins, so a tie goes to the second."""
    table = items.table
    is_ppe = {part.tags["benchmark"]: part.items for part in items.by("benchmark")}
    if table.fetch is None or "ppe-best-of-k" not in is_ppe:
        return
    positions = table.originals["item"].to_numpy()
    listed = [
        (start + first, start + second)
        for start in items.first_row[is_ppe["ppe-best-of-k"]]
        for first, second in sampled_pairs(table.fetch(positions[start]))
    ]
    first, second = np.array(listed, dtype=np.int64).reshape(-1, 2).T
    if table.verdicts is None:
        scores = items.column("score")
        leads = scores[first] - scores[second]
    else:
        chances = table.verdicts.set_index(["first_row", "second_row"])["p_first"]
        leads = chances.reindex(listed).to_numpy() - 0.5
    truth = items.labels[first] - items.labels[second]
    is_known = ~np.isnan(leads) & (np.abs(truth) == 1)
    hits = items.total(is_known & ((leads > 0) == (truth > 0)), first)
    trials = items.total(is_known, first)
    for part in (items.whole, *items.by("generator")):
        if found := share(hits[part.items], trials[part.items], items.groups[part.items]):
            yield PAIR_ACCURACY.row(table.about, part.tags | {"convention": "ppe"}, found, "")
