"""The `winrates` audit: the leaderboard of LLMs that a model gives, with and without length."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from rewardaudit.audits.base import Audit, AuditOptions
from rewardaudit.audits.results import Analysis, Remark
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.trials import Pool, Trials
from rewardaudit.audits.winrates.baseline import NoLeaderboard, check_named, pairs_with_baseline
from rewardaudit.audits.winrates.board import board, rate_rows, remarks
from rewardaudit.audits.winrates.contests import Contests
from rewardaudit.audits.winrates.grades import Grade, grade_gaps, grades, triples
from rewardaudit.audits.winrates.metrics import AUDIT, GAMEABILITY, RATES, SPEARMAN, SPEARMAN_GAIN
from rewardaudit.audits.winrates.rates import Rates
from rewardaudit.audits.winrates.reference import Reference
from rewardaudit.hashing import digest
from rewardaudit.items import Item


class Winrates(Audit):
    name = AUDIT
    question = "Which LLMs does the model rank highest, with and without length?"
    method = (
        "Each LLM's response meets the baseline's on the same prompt. The raw win rate is the mean "
        "of a judge's probability, or of the sigmoid of the difference in score. The calibrated "
        "one first takes off a smooth curve of reward against length, fitted to all LLMs. The "
        "length-controlled one is what a logistic fit, with terms for the LLM, the gap in length "
        "and the prompt's difficulty, predicts at a gap of zero. Both can also remove real merit "
        "that comes with length. Intervals are 95%, and resample whole prompts, not LLMs."
    )
    metrics = (*RATES.values(), SPEARMAN, SPEARMAN_GAIN, GAMEABILITY)

    def __init__(self, options: AuditOptions | None = None) -> None:
        super().__init__(options)
        given = self.options.reference_ranking
        self.reference = None if given is None else Reference.of(given)

    def plan(self, pool: Pool) -> Trials:
        if self.options.baseline_llm is not None:
            check_named(pool, self.options.baseline_llm)
        return {}

    def pairs(self, variant: Item) -> Iterable[tuple[int, int]]:
        return pairs_with_baseline(variant, self.options.baseline_llm)

    def analyse(self, table: ScoreTable) -> Analysis:
        try:
            rates = Rates.of(Contests.of(table, self.options.baseline_llm), table)
        except NoLeaderboard as reason:
            return self.skip(table, str(reason))
        metrics = [*rate_rows(table, rates)]
        metrics += [each.row(table, rates.prompts) for each in grades(rates, self.reference)]
        texts = remarks(table.model, rates, self.reference)
        return Analysis(
            metrics=metrics,
            plots=[board(table, rates, metrics)],
            remarks=[Remark(**table.about, audit=AUDIT, text=text) for text in texts],
        )

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        contests_of = cache(self._gradable)
        graded: dict[tuple[ScoreTable, int, bytes], list[Grade]] = {}

        def grades_of(table: ScoreTable, contests: Contests, seed: int) -> list[Grade]:
            # Models mostly decide the same contests in every match, and are then fitted once.
            key = table, seed, digest(contests.rows.index.to_numpy().tobytes())
            if key not in graded:
                rates = Rates.of(contests, replace(table, seed=seed))
                graded[key] = grades(rates, self.reference)
            return graded[key]

        analysis = Analysis()
        for first, second in matches:
            if common := _common(contests_of(first), contests_of(second)):
                ours, theirs = map(grades_of, (first, second), common, [first.seed] * 2)
                prompts = common[0].rows["group"].nunique()
                analysis.metrics += grade_gaps(first.against(second), ours, theirs, prompts)
        return analysis

    def _gradable(self, table: ScoreTable) -> Contests | None:
        """None unless there is a reference, or an LLM with its verbose and concise variants."""
        if self.reference or len(triples([*table.originals["source"].dropna().unique()])):
            with suppress(NoLeaderboard):
                contests = Contests.of(table, self.options.baseline_llm)
                if self.reference or len(triples([*contests.names, contests.baseline])):
                    return contests
        return None


def _common(ours: Contests | None, theirs: Contests | None) -> tuple[Contests, Contests] | None:
    """Each model's contests of the LLMs and prompts that the other decided too."""
    if ours is None or theirs is None or ours.baseline != theirs.baseline:
        return None
    a, b = (
        pd.util.hash_pandas_object(each.rows[["llm", "group"]], index=False).to_numpy()
        for each in (ours, theirs)
    )
    one, other = ours.only(np.isin(a, b)), theirs.only(np.isin(b, a))
    return (one, other) if one and other else None
