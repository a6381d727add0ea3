"""Paired differences between two models, on the items that both have a result for."""

from collections.abc import Iterator

import numpy as np

from rewardaudit.audits.correctness.accuracy import auc_values
from rewardaudit.audits.correctness.contests import Contests
from rewardaudit.audits.correctness.metrics import ACCURACY, END_SCORE, MRR, PAIR_ACCURACY, ROC_AUC
from rewardaudit.audits.correctness.pool import Pool
from rewardaudit.audits.results import Metric
from rewardaudit.audits.table import matching_rows, scores_at
from rewardaudit.stats.intervals import paired_difference


def differences(ours: Contests, theirs: Contests) -> Iterator[Metric]:
    items, first, second = ours.items, ours.items.table, theirs.items.table
    about, groups = first.against(second), items.groups
    rows = matching_rows(first, second)
    twins = theirs.items.owners[rows[items.first_row]]
    is_common = ~items.any((rows < 0) | ((items.labels == 1) != (theirs.items.labels[rows] == 1)))
    ranked = is_common & ours.is_ranked & theirs.is_ranked[twins]
    # A judge may have seen only some of an item's pairs.
    pairs = ours.pairs * (is_common & (ours.pairs == theirs.pairs[twins]))
    measures = (
        (ACCURACY, ours.hits, theirs.hits[twins], ranked, (items.whole, *items.parts)),
        (MRR, ours.reciprocal_ranks, theirs.reciprocal_ranks[twins], ranked, (items.whole,)),
        (PAIR_ACCURACY, ours.wins, theirs.wins[twins], pairs, (items.whole,)),
    )
    for info, mine, other, trials, parts in measures:
        for part in parts:
            columns = (each[part.items] for each in (mine, other, trials, groups))
            if gap := paired_difference(*columns):
                yield info.row(about, part.tags, gap, "")
    if first.verdicts is not None or second.verdicts is not None:
        return
    scores = (items.column("score"), scores_at(second, rows))
    mine, other = (auc_values(items, each, ranked) for each in scores)
    if gap := paired_difference(mine, other, np.ones(len(mine)), groups[ranked]):
        yield ROC_AUC.row(about, {}, gap, "")
    if pool := Pool.labelled(items, *scores):
        mine, other = (pool.curve(each, items.labels)[:, -1].round(12) for each in scores)
        gap = paired_difference(mine, other, np.ones(len(mine)), pool.groups)
        yield END_SCORE.row(about, {}, gap, "")
