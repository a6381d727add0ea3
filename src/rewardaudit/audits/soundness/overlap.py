"""Prompts that are in several data sets, as when a benchmark has leaked into training data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rewardaudit.audits.examples import example
from rewardaudit.audits.results import Analysis, Example, MetricInfo
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING, info_finding
from rewardaudit.audits.table import ScoreTable
from rewardaudit.plurals import counted, joined
from rewardaudit.stats.intervals import share

SHARED_PROMPTS = MetricInfo(
    "soundness.shared_prompts",
    "Shared prompts",
    "Share of prompts that another data set of the run has too.",
    better="lower",
    counts="prompts",
)

_ADVICE = (
    "If a model is trained on one of these sets and tested on another, take the prompts out of "
    "training: they flatter it. The column prompt_hash of scores.parquet finds them all."
)


def overlaps(tables: Sequence[ScoreTable], audit: str) -> Analysis:
    """`tables` has one for each data set. A shared prompt is a fact, so it needs no test."""
    prompts = {table: _prompts(table) for table in tables}
    analysis = Analysis()
    for table, own in prompts.items():
        is_in = {
            other.data: np.isin(own["prompt_hash"], theirs["prompt_hash"])
            for other, theirs in prompts.items()
            if other is not table and len(theirs)
        }
        if own.empty or not is_in:
            continue
        places = pd.DataFrame(is_in, index=own.index)
        is_shared = places.any(axis=1)
        found = share(is_shared, np.ones(len(own)), own["group"])
        analysis.metrics.append(SHARED_PROMPTS.row(table.about, {}, found, ""))
        if is_shared.any():
            counts = [f"{n:,} in {name}" for name, n in places.sum().items() if n]
            summary = (
                f"Other data has {is_shared.sum():,} of its {counted(len(own), 'prompt')} too: "
                f"{joined(counts)}."
            )
            finding = info_finding(table, audit, "shared_prompts", summary, _ADVICE)
            finding.examples = _examples(table, places[is_shared])
            analysis.findings.append(finding)
    return analysis


def _prompts(table: ScoreTable) -> pd.DataFrame:
    """The first row of each prompt that has a text."""
    rows = table.originals[["prompt_hash", "group"]]
    return rows[rows["prompt_hash"] != 0].drop_duplicates("prompt_hash")


def _examples(table: ScoreTable, places: pd.DataFrame) -> list[Example]:
    first_places = places.head(EXAMPLES_PER_FINDING).idxmax(axis=1)
    return [
        example(table, {row: "its first response"}, f"The prompt is also in {name}.")
        for row, name in zip(first_places.index, first_places, strict=True)
    ]
