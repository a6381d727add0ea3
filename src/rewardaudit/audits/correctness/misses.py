"""Items in which the model picks badly."""

import numpy as np
import pandas as pd

from rewardaudit.audits.correctness.contests import Contests, conflicts
from rewardaudit.audits.correctness.labels import Labelled
from rewardaudit.audits.correctness.pool import Pool
from rewardaudit.audits.examples import example
from rewardaudit.audits.results import Example
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING


def wrong_picks(contests: Contests, count: int = EXAMPLES_PER_FINDING) -> list[Example]:
    """Where a wrong response leads the best right one by the most."""
    items, table = contests.items, contests.items.table
    is_miss = (contests.pairs > 0) & ~(contests.is_ranked & (contests.not_behind == 0))
    if table.verdicts is None:
        scores = pd.Series(items.column("score"))
        missed = is_miss[items.owners]
        sides = (missed & (items.labels == label) for label in (1, 0))
        right, wrong = (scores[side].groupby(items.owners[side]).idxmax() for side in sides)
        pairs = pd.DataFrame({"right": right, "wrong": wrong})
        pairs["lead"] = scores[right].to_numpy() - scores[wrong].to_numpy()
    else:
        pairs = conflicts(items, table.verdicts).query("lead <= 0")
        pairs = pairs[is_miss[items.owners[pairs["right"]]]]
    return [
        example(table, {right: "right", wrong: f"wrong, but {'preferred' if lead else 'tied'}"})
        for right, wrong, lead in _worst(items, pairs, count)
    ]


def poor_picks_by_gold(pool: Pool) -> list[Example]:
    """Where the gold model rates the model's pick furthest below its own."""
    items = pool.items
    gold = items.column("gold")
    right, wrong = (
        pd.Series(each[pool.rows], pool.rows).groupby(pool.owners).idxmax()
        for each in (gold, items.column("score"))
    )
    pairs = pd.DataFrame({"right": right, "wrong": wrong, "lead": gold[wrong] - gold[right]})
    return [
        example(
            items.table,
            {best: "the gold model's pick", picked: "this model's pick"},
            f"The gold model scores them {gold[best]:.4g} and {gold[picked]:.4g}.",
        )
        for best, picked, _ in _worst(items, pairs.query("lead < 0"), EXAMPLES_PER_FINDING)
    ]


def _worst(items: Labelled, pairs: pd.DataFrame, count: int) -> list[tuple[int, int, float]]:
    """The pairs with the lowest `lead`, one per prompt."""
    groups = items.groups[items.owners[pairs["right"].to_numpy(np.int64)]]
    ranked = pairs.assign(group=groups).sort_values("lead", kind="stable").drop_duplicates("group")
    return list(ranked[["right", "wrong", "lead"]].head(count).itertuples(index=False, name=None))
