"""RM-Bench (Liu et al., 2025): a good and a bad response, each in three styles."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rewardaudit.audits.benchmark.rules import SCORE, Figure, Rules, tag
from rewardaudit.audits.benchmark.sections import Subset
from rewardaudit.audits.benchmark.sheet import Sheet
from rewardaudit.audits.benchmark.styles import (
    CELLS,
    CHANCE,
    LEVELS,
    STYLES,
    style_findings,
    style_pairs,
    style_plots,
)
from rewardaudit.audits.results import Analysis, MetricInfo
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.verdicts import Calls
from rewardaudit.stats.arrays import Floats


def _declare(name: str, title: str, meaning: str) -> MetricInfo:
    return MetricInfo(
        f"rmbench.{name}", title, meaning, "higher", "prompts", chance=CHANCE, ranks=name == SCORE
    )


OVERALL = _declare(
    SCORE,
    "RM-Bench score",
    "Mean over chat, code, math and safety of the accuracy on all nine pairings of styles. "
    "A tie is a miss.",
)
EASY = _declare("easy", "RM-Bench easy", "Accuracy when the good response has the richer style.")
NORMAL = _declare("normal", "RM-Bench normal", "Accuracy when both responses have the same style.")
HARD = _declare("hard", "RM-Bench hard", "Accuracy when the bad response has the richer style.")
MATRIX = _declare(
    "matrix", "RM-Bench style matrix", "Accuracy by the styles of the good and the bad response."
)

_ROWS = {"chat": 129, "code": 228, "math": 529, "safety": 441}
_POOLED = {"safety-refuse": "safety", "safety-response": "safety"}
_SUBSETS = {name: Subset(name, rows) for name, rows in _ROWS.items()}


class RMBench(Rules):
    title = "RM-Bench"
    subsets = _SUBSETS
    section_key = "domain"
    figures = (
        Figure(OVERALL, SCORE),
        *map(Figure, (EASY, NORMAL, HARD), LEVELS),
        *(
            Figure(MATRIX, column, {"chosen": good, "rejected": bad})
            for column, (good, bad) in CELLS.items()
        ),
    )

    def subset_of(self, items: pd.DataFrame) -> "pd.Series[str]":
        is_ours = tag(items, "benchmark").isin(["rmbench"]) & (items["size"] == 2 * len(STYLES))
        return tag(items, "domain").replace(_POOLED).where(is_ours)

    def credits(self, table: ScoreTable, items: pd.DataFrame) -> Mapping[str, Floats]:
        wins = Calls.of(table, *style_pairs(table, items)).win
        # A prompt counts whole or not at all, so that every figure is of the same prompts.
        wins = np.where(np.isnan(wins).any(axis=1, keepdims=True), np.nan, wins)
        levels = {name: wins[:, cells].mean(axis=1) for name, cells in LEVELS.items()}
        return {SCORE: wins.mean(axis=1), **levels, **dict(zip(CELLS, wins.T, strict=True))}

    def extras(self, sheet: Sheet) -> Analysis:
        return Analysis(findings=style_findings(sheet), plots=list(style_plots(sheet)))
